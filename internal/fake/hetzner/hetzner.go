// Package hetzner is a stand-in for the part of the Hetzner Cloud API that clawup uses.
package hetzner

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

	"github.com/clawup/clawup/internal/fake/spoil"
)

const requestBudget = 3600

// Options configures a Cloud. The zero value takes any token and keeps servers as records only.
type Options struct {
	Token         string // the Read & Write token; empty for any
	ReadOnlyToken string
	Backend       Backend
	ActionTime    time.Duration // that each action takes, besides the Backend's own
	MaxServers    int           // the account's quota; 0 for none
	// IgnoreShutdown makes servers deaf to the power button, as a hung system is.
	IgnoreShutdown bool
}

// Cloud is one project. It is an http.Handler, with or without /v1 in the path, and safe for concurrent use.
type Cloud struct {
	opts   Options
	mux    *http.ServeMux
	ctx    context.Context
	cancel context.CancelFunc
	work   sync.WaitGroup

	mu        sync.Mutex
	lastID    int64
	servers   map[int64]*server
	volumes   map[int64]*schema.Volume
	firewalls map[int64]*schema.Firewall
	keys      map[int64]*schema.SSHKey
	actions   map[int64]*schema.Action
	locked    map[int64]bool // resources with a running action
	soldOut   map[[2]string]bool
	faults    spoil.Queue[Fault]
	writes    []Write
	requests  int
	budget    float64
	refilled  time.Time
}

// New returns an empty project. Close it to end its running actions.
func New(opts Options) *Cloud {
	c := &Cloud{
		opts: opts, mux: http.NewServeMux(), lastID: 1000, budget: requestBudget, refilled: time.Now(),
		servers: map[int64]*server{}, volumes: map[int64]*schema.Volume{}, firewalls: map[int64]*schema.Firewall{},
		keys: map[int64]*schema.SSHKey{}, actions: map[int64]*schema.Action{}, locked: map[int64]bool{}, soldOut: map[[2]string]bool{},
	}
	if opts.Backend == nil {
		c.opts.Backend = NoBackend()
	}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	for route, handle := range map[string]handler{
		"GET /actions":      c.listActions,
		"GET /server_types": c.listServerTypes,
		"GET /images":       listImages,

		"GET /servers":                                 c.listServers,
		"POST /servers":                                withBody(c.createServer),
		"GET /servers/{id}":                            on(c.servers, c.getServer),
		"PUT /servers/{id}":                            on(c.servers, c.updateServer),
		"DELETE /servers/{id}":                         on(c.servers, c.deleteServer),
		"POST /servers/{id}/actions/poweron":           on(c.servers, c.powerOn),
		"POST /servers/{id}/actions/poweroff":          on(c.servers, c.powerOff),
		"POST /servers/{id}/actions/shutdown":          on(c.servers, c.shutDown),
		"POST /servers/{id}/actions/change_type":       on(c.servers, c.changeType),
		"POST /servers/{id}/actions/change_protection": on(c.servers, c.protectServer),

		"GET /volumes":                                 c.listVolumes,
		"POST /volumes":                                withBody(c.createVolume),
		"GET /volumes/{id}":                            on(c.volumes, getVolume),
		"PUT /volumes/{id}":                            on(c.volumes, c.updateVolume),
		"DELETE /volumes/{id}":                         on(c.volumes, c.deleteVolume),
		"POST /volumes/{id}/actions/attach":            on(c.volumes, c.attachVolume),
		"POST /volumes/{id}/actions/detach":            on(c.volumes, c.detachVolume),
		"POST /volumes/{id}/actions/resize":            on(c.volumes, c.resizeVolume),
		"POST /volumes/{id}/actions/change_protection": on(c.volumes, c.protectVolume),

		"GET /firewalls":                                     c.listFirewalls,
		"POST /firewalls":                                    withBody(c.createFirewall),
		"POST /firewalls/{id}/actions/set_rules":             on(c.firewalls, c.setRules),
		"POST /firewalls/{id}/actions/apply_to_resources":    on(c.firewalls, c.applyFirewall),
		"POST /firewalls/{id}/actions/remove_from_resources": on(c.firewalls, c.removeFirewall),

		"GET /ssh_keys":  c.listKeys,
		"POST /ssh_keys": withBody(c.createKey),
	} {
		c.mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) { c.serve(w, r, handle) })
	}
	return c
}

// Close ends the running actions and waits for them. It destroys no server.
func (c *Cloud) Close() {
	c.mu.Lock()
	c.cancel()
	c.mu.Unlock()
	c.work.Wait()
}

// Write is a change that the API accepted.
type Write struct {
	Route string // such as "POST /servers/{id}/actions/shutdown"
	Path  string
}

// Writes returns the accepted changes, oldest first, also those whose reply was dropped.
func (c *Cloud) Writes() []Write {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.writes)
}

// Requests returns the number of calls so far, refused ones too.
func (c *Cloud) Requests() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.requests
}

// Servers returns copies of the project's servers, oldest first.
func (c *Cloud) Servers() []schema.Server {
	c.mu.Lock()
	defer c.mu.Unlock()
	return clone[[]schema.Server](byID(c.servers))
}

// Volumes returns copies of the project's volumes, oldest first.
func (c *Cloud) Volumes() []schema.Volume {
	c.mu.Lock()
	defer c.mu.Unlock()
	return clone[[]schema.Volume](byID(c.volumes))
}

// Firewalls returns copies of the project's firewalls, oldest first.
func (c *Cloud) Firewalls() []schema.Firewall {
	c.mu.Lock()
	defer c.mu.Unlock()
	return clone[[]schema.Firewall](byID(c.firewalls))
}

// SetBudget sets how many requests are left. One comes back each second, up to 3,600.
func (c *Cloud) SetBudget(requests int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.budget, c.refilled = float64(requests), time.Now()
}

func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.URL.Path, "/v1/") {
		http.StripPrefix("/v1", c.mux).ServeHTTP(w, r)
		return
	}
	c.mux.ServeHTTP(w, r)
}

func (c *Cloud) serve(w http.ResponseWriter, r *http.Request, handle handler) {
	req, err := readCall(r)
	if err != nil {
		return // the client has gone
	}
	req.fault = c.takeFault(r)
	if req.fault.Stall != nil {
		select {
		case <-req.fault.Stall:
		case <-r.Context().Done():
			return
		case <-c.ctx.Done():
		}
	}
	status, body := c.answer(w.Header(), req, handle)
	if req.fault.DropReply {
		panic(http.ErrAbortHandler)
	}
	if req.fault.Empty {
		body = nil
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(body) // the client may have gone
}

func (c *Cloud) answer(header http.Header, req call, handle handler) (status int, body []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var reply object
	failure := c.admit(header, req)
	if failure == nil {
		reply, failure = handle(req)
	}
	if failure != nil {
		return cmp.Or(statusOf[failure.Code], http.StatusUnprocessableEntity), encode(object{"error": failure})
	}
	if req.Method != http.MethodGet {
		c.writes = append(c.writes, Write{req.Pattern, req.URL.Path})
	}
	switch {
	case reply == nil:
		return http.StatusNoContent, nil
	case req.Method == http.MethodPost:
		return http.StatusCreated, encode(reply)
	}
	return http.StatusOK, encode(reply)
}

func (c *Cloud) admit(header http.Header, req call) *apiError {
	c.requests++
	token, _ := strings.CutPrefix(req.Header.Get("Authorization"), "Bearer ")
	readOnly := token == c.opts.ReadOnlyToken
	if token == "" || !readOnly && c.opts.Token != "" && token != c.opts.Token {
		return fail("unauthorized", "unable to authenticate")
	}
	now := time.Now()
	c.budget, c.refilled = min(requestBudget, c.budget+now.Sub(c.refilled).Seconds()), now
	header.Set("RateLimit-Limit", strconv.Itoa(requestBudget))
	header.Set("RateLimit-Remaining", strconv.Itoa(max(0, int(c.budget)-1)))
	header.Set("RateLimit-Reset", strconv.FormatInt(now.Unix()+requestBudget-int64(c.budget), 10))
	if c.budget < 1 {
		return fail("rate_limit_exceeded", "limit of 3600 requests per hour reached")
	}
	c.budget--
	switch {
	case c.ctx.Err() != nil:
		return fail("maintenance", "the stand-in is closed")
	case readOnly && req.Method != http.MethodGet:
		return fail("forbidden", "not allowed because token is readonly")
	case req.fault.Code != "":
		return fail(req.fault.Code, "injected failure")
	}
	return nil
}

func (c *Cloud) newID() int64 {
	c.lastID++
	return c.lastID
}

func encode(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

func clone[T any](from any) (to T) {
	if err := json.Unmarshal(encode(from), &to); err != nil {
		panic(err)
	}
	return to
}
