package server

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/flow/drift"
	"github.com/clawup/clawup/internal/store"
)

// The clock is read this often, which is the finest that a cron schedule gets. An alert that could not be sent is tried as often.
const tick = time.Minute

// watch stores each repo's sweeps, backups and unsent alerts as jobs when they are due, until ctx ends.
func (s *server) watch(ctx context.Context) {
	pace := tick
	if s.sweeps() {
		pace = min(pace, s.SweepEvery)
	}
	ticker := time.NewTicker(pace)
	defer ticker.Stop()
	for first := true; ; first = false {
		for _, repo := range s.Repos {
			s.enqueueDue(ctx, repo, !first && s.sweepIsDue(ctx, repo)) // at the start, the jobs that were left go first
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

// sweeps is false for an App that only plans.
func (s *server) sweeps() bool { return s.SweepEvery > 0 && s.Controller.Key != nil }

// sweepIsDue goes by the database's record, so neither replicas nor restarts change how often a fleet is swept.
func (s *server) sweepIsDue(ctx context.Context, repo string) bool {
	if !s.sweeps() {
		return false
	}
	due, err := s.store.Due(context.WithoutCancel(ctx), key("sweep", repo, ""), time.Now(), s.SweepEvery)
	if err != nil {
		s.Log.Error("could not tell whether a sweep is due", "repo", repo, "error", err)
	}
	return due
}

// loadLive gives a plan the facts of the last sweep, which may have been another replica's.
func (s *server) loadLive(ctx context.Context, repo string) {
	if s.DatabaseURL == "" || !s.sweeps() || s.OnlyBudgets {
		return
	}
	if _, _, err := s.drift.Due(ctx, repo, time.Now()); err != nil {
		s.Log.Warn("planning with the facts of an earlier sweep", "repo", repo, "error", err)
	}
}

func (s *server) enqueueDue(ctx context.Context, repo string, sweep bool) {
	ctx, repo = context.WithoutCancel(ctx), strings.ToLower(repo)
	alert, backup, err := s.drift.Due(ctx, repo, time.Now())
	var due []store.Entry
	if alert {
		due = append(due, store.Entry{Queue: alertQueue, Key: key("alert", repo, ""), Job: drift.Alert{Repo: repo}})
	}
	if sweep {
		due = append(due, store.Entry{Queue: fleetQueue, Key: fleetKey(repo), Job: drift.Sweep{Repo: repo}})
	}
	if backup {
		due = append(due, store.Entry{Queue: fleetQueue, Key: fleetKey(repo), Job: drift.Backup{Repo: repo}})
	}
	if due != nil {
		err = errors.Join(err, s.store.Enqueue(ctx, due...))
	}
	if err != nil {
		s.Log.Error("could not store the jobs that are due", "repo", repo, "error", err)
	}
}

func (s *server) handleWatch() {
	store.Handle(s.store, func(ctx context.Context, job drift.Alert) error {
		return s.chore(ctx, job, job.Repo, s.drift.Alert)
	})
	store.Handle(s.store, func(ctx context.Context, job drift.Backup) error {
		defer s.enqueueDue(ctx, job.Repo, false)
		return s.chore(ctx, job, job.Repo, s.drift.Backup)
	})
	store.Handle(s.store, func(ctx context.Context, job drift.Sweep) error {
		if behind, err := s.store.Waiting(ctx, fleetKey(job.Repo), flow.Apply{}.Kind()); err != nil || behind || !s.sweeps() {
			return err
		}
		defer s.enqueueDue(ctx, job.Repo, false)
		sweep := s.drift.Sweep
		if s.OnlyBudgets {
			sweep = s.drift.Enforce
		}
		return s.chore(s.store.Overtaken(ctx), job, job.Repo, sweep)
	})
}

// chore never asks for a retry: the clock brings the job back for as long as it is due.
func (s *server) chore(ctx context.Context, job store.Job, repo string, do func(context.Context, string) error) error {
	if !s.serves(repo) {
		return s.store.Pass(ctx)
	}
	began := time.Now()
	err := do(ctx, repo)
	if err != nil && errors.Is(ctx.Err(), context.Canceled) {
		s.Log.Info("job interrupted", "job", job.Kind(), "repo", repo)
		return nil
	}
	s.metrics.observe(job.Kind(), err, time.Since(began))
	if err != nil {
		s.Log.Warn("job failed", "job", job.Kind(), "repo", repo, "error", err)
	}
	return nil
}

// applied keeps a failure to alert from failing the apply.
func (s *server) applied(ctx context.Context, repo string, applied controller.Applied) {
	if err := s.drift.Applied(ctx, repo, applied); err != nil {
		s.Log.Error("could not note an apply's outcome for alerts", "repo", repo, "error", err)
	}
	s.enqueueDue(ctx, repo, false)
	s.routeAfter(ctx, repo, applied)
}
