package ec2

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/clawup/clawup/internal/fake/spoil"
)

// AnyWrite is the Action of a Fault that counts every call but a Describe.
const AnyWrite = "any write"

// Fault spoils a chosen call.
type Fault struct {
	Action string // such as "RunInstances", or AnyWrite
	Region string // empty for any
	Skip   int    // matching calls to let through first
	Times  int    // calls to spoil; 0 means one

	Before    func() // run this first, with nothing locked
	Code      string // refuse the call with this error code, such as "RequestLimitExceeded"
	DropReply bool   // do it, and cut the connection in place of the reply
	Empty     bool   // do it, and answer with no body
}

// Write is a change that the API accepted.
type Write struct {
	Action string
	Region string
	Params url.Values
}

// Front stands before an EC2 API, and adds client tokens, faults and a list of writes. It is safe for concurrent use.
type Front struct {
	next   http.Handler
	faults spoil.Queue[Fault]

	mu      sync.Mutex // held across a call, so that two with one token make one resource
	writes  []Write
	actions map[string]int
	tokens  map[string]*tokenUse
}

type tokenUse struct {
	params string
	id     string
	reply  []byte
	gone   bool
}

// NewFront returns a Front for next.
func NewFront(next http.Handler) *Front {
	return &Front{next: next, actions: map[string]int{}, tokens: map[string]*tokenUse{}}
}

// Inject adds a fault.
func (f *Front) Inject(fault Fault) { f.faults.Add(fault, fault.Skip, fault.Times) }

// ClearFaults removes the faults, and returns how many calls they had yet to spoil.
func (f *Front) ClearFaults() (unused int) { return f.faults.Clear() }

// Writes returns the accepted changes, oldest first, also those whose reply was dropped. A repeated token is none.
func (f *Front) Writes() []Write {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.writes)
}

// Calls counts the calls so far by action, refused ones too.
func (f *Front) Calls() map[string]int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return maps.Clone(f.actions)
}

func (f *Front) takeFault(req call) Fault {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.actions[req.action()]++
	return f.faults.Take(func(fault Fault) bool {
		return (fault.Action == req.action() || fault.Action == AnyWrite && req.writes()) && cmp.Or(fault.Region, req.region) == req.region
	})
}

func (f *Front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	req, err := readCall(r)
	if err != nil {
		return // the client has gone
	}
	fault, reply := f.takeFault(req), httptest.NewRecorder()
	if fault.Before != nil {
		fault.Before()
	}
	if fault.Code != "" {
		fail(fault.Code, "injected failure").send(reply)
	} else {
		f.answer(reply, r, req)
	}
	if fault.DropReply {
		panic(http.ErrAbortHandler)
	}
	if fault.Empty {
		reply.Body.Reset()
		w.Header().Set("Content-Length", "0")
	}
	w.Header().Set("Content-Type", "text/xml")
	w.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(w) // the client may have gone
}

func (f *Front) answer(reply *httptest.ResponseRecorder, r *http.Request, req call) {
	f.mu.Lock()
	defer f.mu.Unlock()
	token, params := req.Get("ClientToken"), req.Encode()
	// A token holds only within its zone.
	key := strings.Join([]string{req.action(), req.region, req.Get("AvailabilityZone"), req.Get("NetworkInterface.1.SubnetId"), token}, " ")
	switch used := f.tokens[key]; {
	case len(token) > 64:
		fail("InvalidParameterValue", "a client token has at most 64 characters").send(reply)
	case used == nil:
		f.forward(reply, r, req, key)
	case used.gone && req.action() == "CreateVolume":
		fail("IdempotentParameterMismatch", "the token's volume is already deleted").send(reply)
	case used.params != params:
		fail("IdempotentParameterMismatch", "the token was used with other parameters").send(reply)
	case used.gone:
		fail("IdempotentInstanceTerminated", "the token's instance is terminated").send(reply)
	default:
		reply.Body.Write(used.reply)
	}
}

func (f *Front) forward(reply *httptest.ResponseRecorder, r *http.Request, req call, key string) {
	r.Body = io.NopCloser(bytes.NewReader(req.body))
	if f.next.ServeHTTP(reply, r); reply.Code != http.StatusOK || !req.writes() {
		return
	}
	f.writes = append(f.writes, Write{req.action(), req.region, req.Values})
	var made struct {
		Volume   string `xml:"volumeId"`
		Instance string `xml:"instancesSet>item>instanceId"`
	}
	if req.Has("ClientToken") && xml.Unmarshal(reply.Body.Bytes(), &made) == nil {
		f.tokens[key] = &tokenUse{params: req.Encode(), id: cmp.Or(made.Volume, made.Instance), reply: bytes.Clone(reply.Body.Bytes())}
	}
	if req.action() == "DeleteVolume" || req.action() == "TerminateInstances" {
		for _, used := range f.tokens {
			used.gone = used.gone || used.id == req.Get("VolumeId") && used.id != "" || slices.Contains(req.list("InstanceId"), used.id)
		}
	}
}
