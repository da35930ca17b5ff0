package reconcile

import (
	"context"
	"errors"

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

// MachineOf tells apart the machines that Enter would log in to, of which two may have one name. It is empty for none.
func (d *Directory) MachineOf(agent string) string {
	if s := d.view.owner(agent).site; d.view.holds(agent) && s.machine != nil {
		return s.at.String() + " " + s.machine.ID
	}
	return ""
}

// ErrNotDeployed means that an agent has no machine.
var ErrNotDeployed = errors.New("the agent is not deployed")
