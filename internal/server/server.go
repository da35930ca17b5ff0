// Package server is the GitHub App: it takes webhooks, stores their jobs and runs them.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/dashboard"
	"github.com/clawup/clawup/internal/dispatch"
	"github.com/clawup/clawup/internal/flow/drift"
	"github.com/clawup/clawup/internal/flow/gitops"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/store"
)

// HookPath is where GitHub sends webhooks.
const HookPath = "/api/github/hook"

// With the last words of an interrupted apply, this stays within the 30 s that container platforms allow.
const defaultGrace = 20 * time.Second

type server struct {
	Config
	app       *github.App
	store     *store.Store
	flows     *dispatch.Flows
	drift     *drift.Flow
	metrics   *metrics
	dashboard *dashboard.Dashboard
	redactor  secret.Redactor
	entitled  sync.Map // by fleet repo and work repo: an entitlement
	boards    boards
	large     chan struct{} // a place for each large payload that is being read
}

// Run serves until ctx ends. It then finishes the requests and jobs under way; those that outlast the grace resume at the next start.
func Run(ctx context.Context, config Config) (err error) {
	if config.Listener != nil {
		defer config.Listener.Close()
	}
	if config.WebhookSecret == "" || len(config.Repos) == 0 {
		return errors.New("the App needs a webhook secret and at least one repo")
	}
	s := &server{Config: config, large: make(chan struct{}, 2)}
	s.boards.changed = make(chan struct{}, 1)
	s.redactor = s.Controller.Redactor(s.WebhookSecret, string(s.PrivateKey), s.ClientSecret, s.MetricsToken)
	s.Log, s.Grace = s.redactor.Log(cmp.Or(s.Log, slog.Default())), cmp.Or(s.Grace, defaultGrace)
	if s.GitHub, err = github.NewEndpoints(s.GitHub.API, s.GitHub.Server); err != nil {
		return err
	}
	s.Controller.GitHubAPI, s.Controller.Log = s.GitHub.API, cmp.Or(s.Controller.Log, s.Log)
	if s.app, err = github.NewApp(s.GitHub, s.AppID, s.PrivateKey); err != nil {
		return fmt.Errorf("the App's private key: %w", err)
	}
	defer controller.StayOnTailnets()()
	if s.store, err = store.Open(ctx, s.DataDir, s.DatabaseURL, s.Log); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.store.Close()) }()
	if s.Listener == nil {
		if s.Listener, err = net.Listen("tcp", s.Listen); err != nil {
			return fmt.Errorf("%w: set CLAWUP_LISTEN to a free address", err)
		}
		defer s.Listener.Close()
	}
	s.metrics = newMetrics(s.store)
	s.makeFlows()
	s.makeDashboard()
	defer s.dashboard.Close()
	if err := s.readTips(ctx); err != nil {
		return err
	}
	if err := s.startJobs(ctx); err != nil {
		return err
	}
	return s.serve(ctx)
}

func (s *server) makeFlows() {
	watching := drift.Config{
		Client: s.app.ClientFor, Update: s.store.UpdateWatch,
		Getenv: s.Controller.Getenv, Redactor: s.redactor, Backups: s.Backups, Wake: s.wake,
	}
	s.flows = dispatch.New(dispatch.Config{Tip: s.currentTip, Reach: s.reach, Drift: watching, Stay: stay, Config: gitops.Config{
		CacheDir: filepath.Join(s.DataDir, "cache"), Controller: s.Controller, Log: s.Log, Claim: s.claim, Applied: s.applied,
	}})
	s.drift = s.flows.Drift
	if s.drift.Getenv == nil {
		s.drift.Getenv = func(string) string { return "" }
	}
	if s.sweeps() && !s.OnlyBudgets {
		s.flows.Gitops.Live = s.drift.Live
	}
}

func (s *server) serve(ctx context.Context) error {
	mux := http.NewServeMux()
	mux.HandleFunc("POST "+HookPath, s.answer(s.receive))
	mux.HandleFunc("POST "+LinearPath, s.answer(s.fromLinear))
	mux.HandleFunc("POST "+originalLinearPath, s.answer(s.fromLinear))
	mux.HandleFunc("POST "+TrelloPath, s.answer(s.fromTrello))
	mux.HandleFunc("HEAD "+TrelloPath, func(http.ResponseWriter, *http.Request) {}) // Trello tries the address before it takes it
	mux.HandleFunc("GET /healthz", s.health)
	mux.HandleFunc("GET /metrics", s.scrape)
	mux.Handle(dashboard.Path, s.dashboard)
	mux.Handle(dashboard.Path+"/", s.dashboard)
	mux.HandleFunc("GET /{$}", s.dashboard.Welcome)
	web := &http.Server{
		Handler:           mux,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second, // by then even an Enterprise Server has given up
		WriteTimeout:      40 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(s.Listener) }()
	s.Log.Info("serving", "address", s.Listener.Addr().String(), "repos", strings.Join(s.Repos, ","))

	watching, stopWatching := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() { s.watch(watching) })
	watcher.Go(func() { s.catchUp(watching) })
	watcher.Go(func() { s.poll(watching) })

	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
		s.Log.Info("shutting down")
	}
	stopWatching()
	watcher.Wait()
	// GitHub repeats no webhook, so they are still taken, and stored for the next start, while the jobs finish.
	ctx = context.WithoutCancel(ctx)
	s.store.Stop()
	closing, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if web.Shutdown(closing) != nil {
		return errors.Join(err, web.Close())
	}
	return err
}

func (s *server) health(w http.ResponseWriter, r *http.Request) {
	if err := s.store.Ping(r.Context()); err != nil {
		s.Log.Error("the database does not answer", "error", err)
		http.Error(w, "the database does not answer", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

func (s *server) serves(repo string) bool {
	return slices.ContainsFunc(s.Repos, func(served string) bool { return strings.EqualFold(served, repo) })
}

func (s *server) claim(ctx context.Context, fleetID, repo string) (bool, error) {
	err := s.store.ClaimFleet(ctx, fleetID, repo, s.Repos)
	if errors.Is(err, store.ErrFleetTaken) {
		return false, nil
	}
	return err == nil, err
}
