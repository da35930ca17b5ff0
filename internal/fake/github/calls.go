package github

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// Call is one request.
type Call struct {
	Method, Path string // Path has no /api/v3 and no query
	Query        string
	Git          bool
	Body         string
	Token        string
	Status       int // 0 until answered, and for a reply that was dropped
	Start, End   time.Time
}

// Fault spoils the calls that it matches. Where several match, the oldest acts.
type Fault struct {
	Method string          // "" for any
	Path   string          // a regular expression, found anywhere in Call.Path
	Match  func(Call) bool // optional; it must not call the Server
	Times  int             // 0 for every call until Clear

	Status     int         // answer this and do nothing
	Header     http.Header // added to the answer, also without Status
	Message    string      // with Status; default: the status's name
	Body       []byte      // with Status, unless nil: the answer in place of Message
	Stall      bool        // wait for Clear before acting
	StallReply bool        // act at once, and keep the reply until Clear
	Drop       bool        // act, then close the connection with no reply
}

// Injected is a Fault in force.
type Injected struct {
	fault             Fault
	path              *regexp.Regexp
	hits              int
	hit, cleared      chan struct{}
	hitting, clearing sync.Once
}

// Hit is closed once a call has met the fault. With StallReply or Drop, that call has acted by then.
func (i *Injected) Hit() <-chan struct{} { return i.hit }

// Clear ends the fault and lets stalled calls go on.
func (i *Injected) Clear() { i.clearing.Do(func() { close(i.cleared) }) }

func (i *Injected) markHit() { i.hitting.Do(func() { close(i.hit) }) }

func (i *Injected) takes(c Call) bool {
	select {
	case <-i.cleared:
		return false
	default:
	}
	f := i.fault
	return (f.Times == 0 || i.hits < f.Times) && (f.Method == "" || f.Method == c.Method) &&
		i.path.MatchString(c.Path) && (f.Match == nil || f.Match(c))
}

// Inject puts a fault in force.
func (s *Server) Inject(f Fault) *Injected {
	defer s.write()()
	i := &Injected{fault: f, path: regexp.MustCompile(f.Path), hit: make(chan struct{}), cleared: make(chan struct{})}
	s.faults = append(s.faults, i)
	return i
}

// SetLatency has every call wait for d before it acts.
func (s *Server) SetLatency(d time.Duration) {
	defer s.write()()
	s.latency = d
}

// Calls lists the requests so far, in the order of their arrival.
func (s *Server) Calls() []Call {
	defer s.read()()
	return copies(s.calls)
}

// ResetCalls empties the list of requests.
func (s *Server) ResetCalls() {
	defer s.write()()
	s.calls = nil
}

func copies[T any](items []*T) []T {
	out := make([]T, len(items))
	for i, item := range items {
		out[i] = *item
	}
	return out
}

var gitPath = regexp.MustCompile(`^/([^/]+/[^/]+?)(?:\.git)?/(info/refs|git-upload-pack|git-receive-pack)$`)

// ServeHTTP serves Git, and the REST API at both / and /api/v3/.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r = r.Clone(r.Context())
	r.Body = io.NopCloser(bytes.NewReader(body))
	r.URL.Path, r.URL.RawPath = strings.TrimPrefix(r.URL.Path, "/api/v3"), ""
	call := &Call{
		Method: r.Method, Path: r.URL.Path, Query: r.URL.RawQuery, Git: gitPath.MatchString(r.URL.Path),
		Body: string(body), Token: credential(r), Start: time.Now(),
	}
	latency, injected := s.begin(call)
	if latency > 0 {
		elapsed := make(chan struct{})
		time.AfterFunc(latency, func() { close(elapsed) })
		s.await(r.Context(), elapsed)
	}
	reply := s.answer(r, call.Git, injected)
	s.end(call, reply.status)
	maps.Copy(w.Header(), reply.header)
	w.WriteHeader(reply.status)
	_, _ = reply.body.WriteTo(w) // the client may have left
}

func (s *Server) begin(call *Call) (time.Duration, *Injected) {
	defer s.write()()
	s.calls = append(s.calls, call)
	i := slices.IndexFunc(s.faults, func(i *Injected) bool { return i.takes(*call) })
	if i < 0 {
		return s.latency, nil
	}
	s.faults[i].hits++
	return s.latency, s.faults[i]
}

func (s *Server) end(call *Call, status int) {
	defer s.write()()
	call.Status, call.End = status, time.Now()
}

func (s *Server) answer(r *http.Request, git bool, injected *Injected) *recording {
	reply := &recording{header: http.Header{}, status: http.StatusOK}
	var fault Fault
	if injected != nil {
		fault = injected.fault
	}
	if fault.Stall {
		injected.markHit()
		s.await(r.Context(), injected.cleared)
	}
	for name, values := range fault.Header {
		reply.header[http.CanonicalHeaderKey(name)] = values
	}
	switch {
	case fault.Body != nil:
		reply.status = fault.Status
		reply.body.Write(fault.Body)
	case fault.Status != 0:
		refuse(fault.Status, fault.Message).send(reply)
	case git:
		s.serveGit(reply, r)
	case s.charge(reply, r):
	default:
		s.mux.ServeHTTP(reply, r)
	}
	if injected != nil {
		injected.markHit()
	}
	if fault.StallReply {
		s.await(r.Context(), injected.cleared)
	}
	if fault.Drop {
		panic(http.ErrAbortHandler)
	}
	return reply
}

// await abandons the call if its client leaves first.
func (s *Server) await(ctx context.Context, event <-chan struct{}) {
	select {
	case <-event:
		return
	case <-ctx.Done():
	case <-s.closed:
	}
	panic(http.ErrAbortHandler)
}

// recording is a reply that has not been sent yet.
type recording struct {
	header http.Header
	status int
	body   bytes.Buffer
}

func (r *recording) Header() http.Header         { return r.header }
func (r *recording) WriteHeader(status int)      { r.status = status }
func (r *recording) Write(p []byte) (int, error) { return r.body.Write(p) }
