package server

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/nap"
	"github.com/clawup/clawup/internal/source"
	"github.com/clawup/clawup/internal/store"
)

const (
	catchUpEvery = 5 * time.Minute
	// So many rounds follow early on one that an outage has cut short: after a second, and then after twice as long each.
	earlyRounds = 8
)

// catcher finds the work that no webhook has brought. What it has done is noted in the store, so replicas do not repeat it.
type catcher struct {
	*server
	cache    *source.Cache
	failures map[string]int // by delivery: the rounds in which it could not be read
	nextPage map[string]int // by purpose and repo: the page of pull requests whose turn it is
	early    bool           // this round is one of those
}

// catchUp makes a round at once and then regularly, until ctx ends.
func (s *server) catchUp(ctx context.Context) {
	if s.CatchUpEvery <= 0 {
		return
	}
	go func() { _, _ = s.app.Login(ctx) }() // so that the first event need not ask
	c := &catcher{
		server: s, cache: source.NewCache(filepath.Join(s.DataDir, "cache"), source.CacheOptions{}),
		failures: map[string]int{}, nextPage: map[string]int{},
	}
	for inARow := 0; ; {
		cutShort := c.report(ctx, c.replayMissed(ctx))
		for _, repo := range s.Repos {
			cutShort = c.report(ctx, c.survey(ctx, repo), "repo", repo) || cutShort
		}
		if inARow++; !cutShort {
			inARow = 0
		}
		wait := s.CatchUpEvery
		if c.early = inARow > 0 && inARow <= earlyRounds; c.early {
			wait = min(wait, time.Second<<(inARow-1))
		}
		s.Log.Debug("caught up")
		if !nap.For(ctx, wait) {
			return
		}
	}
}

// report says whether the error is an outage's.
func (c *catcher) report(ctx context.Context, err error, about ...any) bool {
	if err != nil && ctx.Err() == nil {
		c.Log.With(about...).Warn("could not catch up; the next round tries again", "error", err)
	}
	return github.IsOutage(err)
}

// once stores a note together with any jobs, and reports false if the note was there. Notes last a week, as deliveries do.
func (c *catcher) once(ctx context.Context, note string, jobs ...flow.Job) (bool, error) {
	err := c.store.Deliver(ctx, note, entries(jobs)...)
	if errors.Is(err, store.ErrDuplicate) {
		return false, nil
	}
	return err == nil, err
}

// noted reports whether any of the notes is there.
func (c *catcher) noted(ctx context.Context, notes ...string) (bool, error) {
	for _, note := range notes {
		if noted, err := c.store.Delivered(ctx, note); err != nil || noted {
			return noted, err
		}
	}
	return false, nil
}
