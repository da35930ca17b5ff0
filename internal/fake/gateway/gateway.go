// Package gateway is a stand-in for an OpenClaw gateway. It reads real config and secrets files,
// and answers the calls that clawup makes. It calls no model.
package gateway

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/coder/websocket"
)

// Version is the OpenClaw whose behaviour the stand-in follows.
const Version = "2026.9.6"

// Options says where the gateway's files are.
type Options struct {
	ConfigPath  string
	SecretsPath string // read in place of the path that the config gives for its file provider
	// ReloadDelay is how long a changed config file goes unnoticed, and then how long it takes to apply.
	ReloadDelay time.Duration
	// WriteWindow is the time in which a connection may call cron.add 30 times, and cron.remove too. The default is a minute.
	WriteWindow time.Duration
}

// Server is one gateway with its stored state. It is an http.Handler, and safe for concurrent use.
type Server struct {
	opts Options

	mu           sync.Mutex
	bootID       string // empty while stopped
	conns        map[*websocket.Conn]bool
	file         snapshot // the config file, as last noticed
	live         snapshot // the config being served
	changed      time.Time
	token        string
	secrets      []byte
	jobs         []job
	writes       []string
	reject       func(config []byte) error
	keepOld      bool
	brokenPlugin string
	answerer     func(Turn) (string, error)
	turns        []*turn // oldest first
	commands     []*command
	usage        usage
	silenced     []chatAccount
}

// New returns a stopped gateway. Call Start once its files are in place.
func New(opts Options) *Server {
	return &Server{
		opts:     opts,
		conns:    map[*websocket.Conn]bool{},
		reject:   func([]byte) error { return nil },
		answerer: func(t Turn) (string, error) { return t.Agent + " heard: " + t.Message, nil },
	}
}

// Start boots the gateway from its files, or restarts it. Where the real one would exit, it fails and stays
// stopped. Cron jobs and sessions outlive a restart, and a turn that it cut short is answered anew.
func (s *Server) Start() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stop()
	s.file, s.silenced = s.readConfig(), nil
	if len(s.file.issues) > 0 {
		return fmt.Errorf("invalid config: %v", s.file.issues)
	}
	if s.file.config.Gateway.Mode != "local" {
		return fmt.Errorf("gateway.mode is %q, not local", s.file.config.Gateway.Mode)
	}
	if _, err := s.activate(s.file); err != nil {
		return err
	}
	s.bootID = rand.Text()
	s.resume()
	return nil
}

// Stop drops every connection, and the gateway is not ready until the next Start.
func (s *Server) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stop()
}

func (s *Server) stop() {
	s.bootID = ""
	s.interrupt()
	for conn := range s.conns {
		delete(s.conns, conn)
		go conn.Close(websocket.StatusServiceRestart, "service restart")
	}
}

// Validate checks a config as `openclaw config validate` would, as far as the stand-in knows its rules.
// RejectConfig has no say in it.
func Validate(config []byte) error {
	if issues := parseConfig(config).issues; len(issues) > 0 {
		return fmt.Errorf("invalid config: %v", issues)
	}
	return nil
}

// RejectConfig makes any config for which check fails invalid, on a reload and at a start.
// check must not call the Server.
func (s *Server) RejectConfig(check func(config []byte) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reject = check
}

// KeepOldConfig makes the running gateway call a new config valid and yet not apply it.
func (s *Server) KeepOldConfig(keep bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keepOld = keep
}

// Answer sets how agents answer. An error stands for a failure of all their models. By default they echo.
// The turns of one session are answered one at a time. An answerer that stalls must return when Turn.Done is closed.
func (s *Server) Answer(answerer func(Turn) (string, error)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answerer = answerer
}

// Writes returns the method of each call so far that changes state: cron.add, cron.update, cron.remove and secrets.reload.
func (s *Server) Writes() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.writes)
}

// Live returns the config and secrets files as they were when the gateway took them in, or nils if it is stopped.
func (s *Server) Live() (config, secrets []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bootID == "" {
		return nil, nil
	}
	s.watch()
	return slices.Clone(s.live.raw), slices.Clone(s.secrets)
}

// Running reports whether the gateway has started and not stopped.
func (s *Server) Running() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.bootID != ""
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case !s.Running():
		http.Error(w, `{"ready":false,"failing":["startup"]}`, http.StatusServiceUnavailable)
	case r.URL.Path == "/readyz":
		fmt.Fprint(w, `{"ready":true,"failing":[]}`)
	case r.Header.Get("X-Forwarded-For") != "":
		http.Error(w, "untrusted proxy", http.StatusForbidden)
	default:
		s.serveSocket(w, r)
	}
}
