package drift

import (
	"context"
	"errors"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/run"
)

// Enforce is a sweep that holds the agents to their budgets and passes on their heartbeats, and does nothing else.
func (f *Flow) Enforce(ctx context.Context, repo string) error {
	opened, err := f.openNewest(ctx, repo)
	if err != nil {
		return err
	}
	defer opened.Close()
	metered := false
	err = f.update(ctx, repo, func(s *state) { metered, s.Notify = s.Metered, opened.Files.Notify })
	if err != nil || !metered && len(opened.Files.Budgeted())+len(opened.Chatless()) == 0 {
		return err
	}
	status, err := opened.Status(ctx)
	if err != nil {
		return err
	}
	defer f.relay(ctx, repo, opened, status)
	return f.enforce(ctx, repo, opened, status, metered)
}

// enforce holds the agents on the hosts that are well to their budgets. It costs a fleet that has had none nothing.
func (f *Flow) enforce(ctx context.Context, repo string, opened *controller.Fleet, status reconcile.Status, metered bool) error {
	budgets := len(opened.Files.Budgeted()) > 0
	if !budgets && !metered {
		return nil
	}
	agents := agentsUp(status)
	var err error
	if len(agents) > 0 {
		err = opened.Runs().Enforce(ctx, run.Hearer{
			Paused: func(paused *run.PausedError) error {
				return f.update(ctx, repo, func(s *state) { s.Outbox = append(s.Outbox, waiting+markdown.Line(paused.Alert())) })
			},
			Wake: func(subject string) error {
				if pull, ok := flow.PullOf(subject); ok { // a ticket is found by the next poll
					return f.Wake(ctx, repo, pull)
				}
				return nil
			},
		}, agents...)
	}
	left := err != nil || len(agents) < len(opened.Files.AllAgents())
	return errors.Join(err, f.update(ctx, repo, func(s *state) { s.Metered = budgets || left }))
}

func agentsUp(status reconcile.Status) (agents []string) {
	for _, h := range status.Hosts {
		if h.Healthy {
			agents = append(agents, h.Agents...)
		}
	}
	return agents
}
