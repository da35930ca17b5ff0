package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/riverqueue/river"

	"github.com/clawup/clawup/internal/nap"
)

const (
	// A replica looks this often for the jobs of dead ones, and, if it has lost the database, for the way back.
	lookEvery = time.Second
	// River's own rescue of jobs goes by their age, and so could take them from a live replica.
	never = 100 * 365 * 24 * time.Hour
)

// term is a stretch in which this process runs jobs under one name, and is known to be alive. Losing the database ends it.
// The next term has a new name, so nothing left over from this one can touch a job that another has taken.
type term struct {
	*Store
	id     int64
	lost   context.Context
	lose   context.CancelCauseFunc
	leave  func()
	client *river.Client[*sql.Tx]
}

type termKey struct{}

// Start runs jobs until Stop, among them those that a dead process left unfinished.
func (s *Store) Start(ctx context.Context, opts Options) error {
	t, err := s.begin(ctx, opts)
	if err != nil {
		return fmt.Errorf("starting jobs: %w", err)
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	s.stop = func() { cancel(); <-stopped }
	go func() {
		defer close(stopped)
		for ; t != nil; t = s.resume(ctx, opts, t) {
			t.serve(ctx)
		}
	}()
	return nil
}

// Stop starts no more jobs and waits for the running ones.
// Those that outlast the grace are cancelled, and run again on another replica or at the next Start.
func (s *Store) Stop() { s.stop() }

func (s *Store) begin(ctx context.Context, opts Options) (_ *term, err error) {
	t := &term{Store: s, id: rand.Int64()}
	t.lost, t.lose = context.WithCancelCause(context.Background())
	queues := map[string]river.QueueConfig{}
	for name, workers := range opts.Queues {
		queues[name] = river.QueueConfig{MaxWorkers: workers}
	}
	t.client, err = river.NewClient(driver{s.driver, t}, &river.Config{
		Queues:               queues,
		Workers:              s.workers,
		Logger:               s.riverLog(),
		FetchCooldown:        river.FetchCooldownMin,
		FetchPollInterval:    opts.Poll,
		JobTimeout:           JobTimeout,
		RescueStuckJobsAfter: never,
		SoftStopTimeout:      max(opts.Grace, time.Millisecond), // zero would mean no limit
	})
	if err != nil {
		return nil, err
	}
	joining, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if t.leave, err = s.engine.join(joining, t.id, t.lose); err != nil {
		return nil, err
	}
	if err = t.rescue(joining); err == nil {
		err = t.client.Start(context.WithValue(context.WithoutCancel(ctx), termKey{}, t))
	}
	if err != nil {
		t.leave()
		return nil, err
	}
	return t, nil
}

// serve returns when ctx has ended or the term is lost, and none of its jobs runs any more.
func (t *term) serve(ctx context.Context) {
	defer t.leave()
	defer t.client.Stop(context.WithoutCancel(ctx)) //nolint:errcheck // fails only if its context ends
	looking, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.lost, cancel)()
	for nap.For(looking, lookEvery) {
		if err := t.rescue(looking); err != nil && looking.Err() == nil {
			t.log.Warn("could not look for the jobs of dead replicas", "error", err)
		}
	}
	if err := context.Cause(t.lost); err != nil {
		t.log.Error("lost the database; the running jobs stop, and resume when it is back", "error", err)
	}
}

// resume frees the jobs of a term that is over, and begins the next. It returns nil once ctx has ended.
func (s *Store) resume(ctx context.Context, opts Options, last *term) *term {
	for ; ctx.Err() == nil; nap.For(ctx, lookEvery) {
		var next *term
		err := s.free(ctx, last.id)
		if err == nil {
			next, err = s.begin(ctx, opts)
		}
		if err == nil {
			s.log.Info("the database is back")
			return next
		}
		s.log.Warn("waiting for the database", "error", err)
	}
	return nil
}

func (t *term) rescue(ctx context.Context) error {
	dead, err := t.engine.dead(ctx, t.id)
	for _, replica := range dead {
		t.log.Info("resuming the jobs of a process that has died")
		err = errors.Join(err, t.free(ctx, replica))
	}
	return err
}

// change is transact for a write to turns. A commit that fails may have happened all the same,
// and then the term no longer knows which jobs are its own.
func (t *term) change(ctx context.Context, do func(context.Context, write) error) error {
	var done bool
	err := t.transact(ctx, func(ctx context.Context, tx write) error {
		err := do(ctx, tx)
		done = err == nil
		return err
	})
	if err != nil && done {
		t.lose(err)
	}
	return err
}
