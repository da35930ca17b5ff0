package server

import (
	"context"
	"time"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/flow"
)

// poll stores a look at each fleet's board when one is due, until ctx ends.
func (s *server) poll(ctx context.Context) {
	registered := map[string]registration{}
	for s.works() {
		tips, err := s.tips(context.WithoutCancel(ctx))
		if err != nil {
			s.Log.Error("could not tell which boards to poll", "error", err)
		}
		next := time.Now().Add(tick) // another replica may read the tip that brings a board
		for _, t := range tips {
			s.learnSigners(ctx, t)
			if !t.hasBoard() {
				continue
			}
			now := time.Now()
			if due := now.Truncate(t.Board.Poll).Add(t.Board.Poll); due.Before(next) {
				next = due
			}
			if err := s.pollIfDue(context.WithoutCancel(ctx), t, now); err != nil {
				s.Log.Error("could not store a poll", "repo", t.Repo, "error", err)
			}
			registered[t.Repo] = s.register(ctx, t, registered[t.Repo])
		}
		select {
		case <-time.After(time.Until(next)):
		case <-s.boards.changed:
		case <-ctx.Done():
			return
		}
	}
}

// pollIfDue goes by the database's record, so replicas poll no more often than one does.
func (s *server) pollIfDue(ctx context.Context, t tip, now time.Time) error {
	if due, err := s.store.Due(ctx, key("poll", t.Repo, ""), now, t.Board.Poll); !due {
		return err
	}
	return s.store.Enqueue(ctx, entry(flow.Route{Origin: t.Origin}))
}

// routeAfter gives the agents that an apply has brought up their tickets.
func (s *server) routeAfter(ctx context.Context, repo string, applied controller.Applied) {
	if !s.works() {
		return
	}
	t, err := s.knownTip(ctx, repo)
	switch {
	case err != nil:
	case t.Broken && applied.Err == nil && applied.Commit == t.Commit:
		err = s.store.Enqueue(ctx, entry(readTip{Origin: t.Origin}))
	case t.hasBoard():
		err = s.store.Enqueue(ctx, entry(flow.Route{Origin: t.Origin}))
	}
	if err != nil {
		s.Log.Error("could not store the look at the board after an apply", "repo", repo, "error", err)
	}
}
