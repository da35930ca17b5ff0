package reconcile

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/release"
)

// Directory tells where agents are, as one look at the clouds found them.
type Directory struct {
	reconciler *Reconciler
	view       *view
}

// Directory asks each provider once, and calls no host that a provider does not.
func (r *Reconciler) Directory(ctx context.Context, set *release.Set) (*Directory, error) {
	v, err := r.observe(ctx, set)
	return &Directory{r, v}, err
}

// Enter starts a session, which holds no lock, on the machine that has the agent's newest memory.
// It also returns the name of that host.
func (d *Directory) Enter(ctx context.Context, agent string) (*host.Session, string, error) {
	s := d.view.owner(agent).site
	switch {
	case s == nil && len(d.view.unseen) > 0:
		return nil, "", errors.New("the host could not be read")
	case !d.view.holds(agent) || s.machine == nil || s.machine.BootNonce != "":
		return nil, "", ErrNotDeployed
	case !s.machine.Running:
		return nil, "", errors.New("the machine is off")
	}
	session, err := d.reconciler.open(ctx, s, host.Look)
	return session, s.name, err
}

// HostOf is the host that Enter would log in to, or empty if it would try none.
func (d *Directory) HostOf(agent string) string {
	if s := d.view.owner(agent).site; s != nil && d.view.holds(agent) {
		return s.name
	}
	return ""
}

// ErrNotDeployed means that an agent has no machine.
var ErrNotDeployed = errors.New("the agent is not deployed")

// awaitRuns is drain for work that goes ahead on a host that cannot tell of its runs.
func (h *hostApply) awaitRuns(ctx context.Context) error {
	err := h.drain(ctx)
	if err != nil && ctx.Err() == nil {
		h.log.Warn("could not wait for the agents' runs", "host", h.name, "detail", h.redactor.Redact(err.Error()))
	}
	return ctx.Err()
}

// drain lets the runs under way finish before the gateway stops, and keeps new ones waiting until the host's lock is given up.
func (h *hostApply) drain(ctx context.Context) error {
	if !h.state.Installed() {
		return nil
	}
	deadline := time.Now().Add(h.patience.Runs)
	for attempt := 0; ; attempt++ {
		places, err := h.session.Drain(ctx)
		if err != nil || len(places) == 0 {
			return err
		}
		if unit, err := h.session.Unit(ctx); err != nil || !unit.Running {
			return err // the runs wait for the gateway
		}
		if attempt == 0 {
			h.step("waiting for the agents' runs to finish")
		}
		if time.Now().After(deadline) {
			h.log.Warn("stopping the gateway under runs that have not finished", "host", h.name, "runs", len(places))
			return nil
		}
		if !pause(ctx, attempt, time.Second) {
			return fmt.Errorf("waiting for runs: %w", ctx.Err())
		}
	}
}
