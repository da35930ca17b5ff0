package controller

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/reconcile"
)

// How long an old gateway has to start again, also after an interrupt.
const resumeLimit = 3 * time.Minute

// Arrival is where an agent is after an import.
type Arrival struct {
	Newcomer
	Halted bool  // its old gateway was told to stop
	Moved  bool  // it runs on its new host
	Stuck  error // why it may run in neither place
}

// Import moves the agents that FindOriginals found memory for. It touches only their hosts, and deletes nothing.
func (f *Fleet) Import(ctx context.Context, run reconcile.Run, newcomers []Newcomer) ([]*Arrival, reconcile.Report, error) {
	var arrivals []*Arrival
	run.Only = []string{}
	for _, n := range newcomers {
		if n.Login == "" {
			continue
		}
		a := &Arrival{Newcomer: n}
		arrivals, run.Only = append(arrivals, a), append(run.Only, n.Host)
		run.Supplies = append(run.Supplies, reconcile.Supply{Name: "the old server " + n.Server, Agents: []string{n.Agent}, Write: a.write})
	}
	report, err := f.Apply(ctx, run)
	for _, a := range arrivals {
		succeeded := slices.ContainsFunc(report.Hosts, func(h reconcile.HostReport) bool { return h.Host == a.Host && h.Failure == nil })
		if a.Moved = succeeded; !succeeded && a.Halted {
			a.Stuck = f.takeBack(ctx, a)
		}
	}
	return arrivals, report, err
}

func (a *Arrival) write(ctx context.Context, archive io.Writer) (host.Cargo, error) {
	a.Halted = true // also if the reply is lost
	if err := a.original.Stop(ctx); err != nil {
		return host.Cargo{}, fmt.Errorf("stopping the old gateway: %w", err)
	}
	return a.original.Pack(ctx, a.Agent, archive)
}

// takeBack starts the old gateway again, once it is sure that no new one runs or will.
func (f *Fleet) takeBack(ctx context.Context, a *Arrival) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), resumeLimit)
	defer cancel()
	err := f.reconciler.Disown(ctx, f.releases, a.Agent)
	if a.Moved = errors.Is(err, reconcile.ErrAgentRuns); a.Moved {
		return nil
	} else if err != nil {
		return fmt.Errorf("its old gateway stays off, since the new host may run it: %w", err)
	}
	if err := a.original.Resume(ctx); err != nil {
		return fmt.Errorf("its old gateway did not start again: %w", err)
	}
	return nil
}
