package reconcile

import (
	"context"
	"errors"
	"fmt"

	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/release"
)

// visit prepares work on hosts that deploys nothing, and so needs no secret.
func (r *Reconciler) visit(ctx context.Context, set *release.Set, run Run) (*apply, error) {
	secrets, err := r.resolve(set)
	if err != nil {
		return nil, err
	}
	a := r.newApply(secrets, run)
	a.view, err = r.observe(ctx, secrets.set)
	return a, err
}

// visitAgent finds the machine that has an agent's newest memory.
func (r *Reconciler) visitAgent(ctx context.Context, set *release.Set, agent string) (*apply, *site, error) {
	a, err := r.visit(ctx, set, Run{})
	if err != nil {
		return nil, nil, err
	}
	s := a.view.owner(agent).site
	if s == nil || s.machine == nil {
		return nil, nil, notLive(agent)
	}
	return a, s, nil
}

func notLive(agent string) error {
	return fmt.Errorf("%s does not run on any machine that this controller can see", agent)
}

// look hands read a session that holds no lock, and the host's state.
// A machine that still has its boot key holds nothing, and read gets no session for it.
func (r *Reconciler) look(ctx context.Context, s *site, read func(*host.Session, host.State) error) error {
	switch {
	case s.unread != nil:
		return s.unread
	case !s.machine.Running:
		return errors.New("the machine is off")
	case s.machine.BootNonce != "":
		return read(nil, host.State{})
	}
	session, err := r.open(ctx, s, host.Look)
	if err != nil {
		return err
	}
	defer session.Close()
	state, err := session.Probe(ctx)
	if err != nil {
		return err
	}
	return read(session, state)
}

// enterAsItIs locks a host, and starts or sets up nothing.
func (h *hostApply) enterAsItIs(ctx context.Context) error {
	if h.unread != nil {
		return unreachable(h.unread)
	}
	notReady := &failure{what: "the host's volume is not on a running machine", next: "Apply, and try again."}
	if h.machine == nil || !h.machine.Running || h.machine.BootNonce != "" {
		return notReady
	}
	if h.do(ctx, h.enter, h.probe); h.err == nil && (!h.state.Mounted || h.state.Pending) {
		return notReady
	}
	return h.err
}
