// Package github is a stateful stand-in for GitHub: Git over smart HTTP, the REST API and webhooks.
//
// Its Go methods play the people. They panic on a mistake in the script, such as an unknown branch,
// and return an error only where GitHub could refuse.
package github

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"
)

// Server is one GitHub with one App. Set its fields before the first call.
type Server struct {
	URL           string // of the site, and of the API too unless this is an Enterprise Server
	AppID         int64
	AppSlug       string // the App writes as AppSlug + "[bot]"
	WebhookSecret string
	ClientSecret  string

	version  string // of an Enterprise Server
	mux      *http.ServeMux
	listener *http.Server
	client   *http.Client
	closed   chan struct{}
	closing  sync.Once

	mu            sync.Mutex // guards all below, and every Repo and Pull
	changed       chan struct{}
	skew          time.Duration
	lastID        int64
	repos         map[string]*Repo // by full name in lower case
	users         map[string]int64
	installations map[string]int64 // by owner
	tokens        map[string]*token
	latency       time.Duration
	rateLimit     rateLimit
	faults        []*Injected
	calls         []*Call
	webhooks      webhooks
	registration  registration
	userFlow      userFlow
}

// New returns a stand-in that the caller serves at url.
func New(url string) *Server {
	s := &Server{
		URL:           strings.TrimSuffix(url, "/"),
		AppID:         4242,
		AppSlug:       "clawup",
		WebhookSecret: rand.Text(),
		ClientSecret:  rand.Text(),
		mux:           http.NewServeMux(),
		client:        &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}, Timeout: webhookDeadline},
		closed:        make(chan struct{}),
		changed:       make(chan struct{}),
		lastID:        1000,
		repos:         map[string]*Repo{},
		users:         map[string]int64{},
		installations: map[string]int64{},
		tokens:        map[string]*token{},
		registration:  newRegistration(),
	}
	s.route()
	return s
}

// Start serves a new stand-in on a loopback port.
func Start() (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("starting the GitHub stand-in: %w", err)
	}
	s := New("http://" + listener.Addr().String())
	s.listener = &http.Server{Handler: s}
	go s.listener.Serve(listener) //nolint:errcheck // ends with Close
	return s, nil
}

// Close ends stalled calls and stops serving.
func (s *Server) Close() {
	s.closing.Do(func() {
		close(s.closed)
		if s.listener != nil {
			s.listener.Close()
		}
		s.client.CloseIdleConnections()
	})
}

// Advance moves the clock by which installation tokens expire. App JWTs stay on the real clock, as their signer does.
func (s *Server) Advance(d time.Duration) {
	defer s.write()()
	s.skew += d
}

// Wait returns once done does, which it asks again after every change and call.
func (s *Server) Wait(ctx context.Context, done func() bool) error {
	for {
		s.mu.Lock()
		changed := s.changed
		s.mu.Unlock()
		if done() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		case <-s.closed:
			return http.ErrServerClosed
		}
	}
}

// read locks the state until the result is called.
func (s *Server) read() (done func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

// write locks the state until the result is called, which wakes waiters and delivers the webhooks raised meanwhile.
func (s *Server) write() (done func()) {
	s.mu.Lock()
	return func() {
		due := s.webhooks.due
		s.webhooks.due = nil
		close(s.changed)
		s.changed = make(chan struct{})
		s.mu.Unlock()
		_ = s.Deliver(due...) // GitHub neither retries a delivery nor tells the person who caused it
	}
}

func (s *Server) now() time.Time { return time.Now().Add(s.skew).UTC().Truncate(time.Second) }

func (s *Server) nextID() int64 {
	s.lastID++
	return s.lastID
}

func (s *Server) bot() string { return s.AppSlug + "[bot]" }

func mistake(format string, args ...any) string {
	return "GitHub stand-in: " + fmt.Sprintf(format, args...)
}
