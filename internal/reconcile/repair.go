package reconcile

import (
	"context"
	"slices"

	"github.com/clawup/clawup/internal/release"
)

// Repair reads the fleet, rebuilds each machine that is gone on its volume, and starts each gateway that has stopped.
// It changes no release that a host holds, and creates, moves and retires no agent. The status is that before the repair.
func (r *Reconciler) Repair(ctx context.Context, set *release.Set, run Run) (Status, Report, error) {
	status, err := r.Status(ctx, set)
	if err != nil {
		return status, Report{}, err
	}
	run.repair, run.Only = true, nil
	for _, h := range status.Hosts {
		if h.repairable {
			run.Only = append(run.Only, h.Host)
		}
	}
	if run.Only == nil {
		return status, Report{}, nil
	}
	report, err := r.Apply(ctx, set, run)
	return status, report, err
}

// isHome reports whether the site is wanted, and has the newest memory of all agents that it should run.
func (v *view) isHome(s *site) bool {
	return s.want != nil && !slices.ContainsFunc(s.want.Agents, func(a release.Agent) bool {
		own := v.owner(a.Name)
		return own.site != s || own.generation < v.latest[a.Name]
	})
}

func (h *hostApply) deployOrRepair(ctx context.Context) error {
	switch {
	case !h.run.repair:
		return h.deploy(ctx)
	case h.state.Installed():
		return h.startHeldRelease(ctx)
	}
	return h.deploy(ctx)
}

func (h *hostApply) startHeldRelease(ctx context.Context) error {
	unit, err := h.session.Unit(ctx)
	if err == nil && !unit.Running {
		h.step("starting the gateway")
		h.changed()
		h.report.Restarted = true
		err = h.session.Start(ctx)
	}
	if err == nil {
		gw := &watch{session: h.session, token: h.Keys.GatewayToken(h.name), patience: h.patience}
		defer gw.close()
		err = gw.proveBack(ctx, true)
	}
	if err != nil {
		return hostFailure("starting the gateway", err)
	}
	return nil
}
