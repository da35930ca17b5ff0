package reconcile

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/release"
)

// Repair reads the fleet, starts each machine and gateway that has stopped, and rebuilds each machine that is gone on its volume.
// It creates, moves and retires no agent, and leaves alone a host that another controller is working on.
// The status is that before the repair, and the report has only the hosts that needed one.
//
// A new machine gets set's release only if its volume last held the same. run.Confirmed says that set has been applied in full,
// so that a difference is not a change that waits or was held back. run.Only limits what is mended, and not what is read.
func (r *Reconciler) Repair(ctx context.Context, set *release.Set, run Run) (Status, Report, error) {
	applied := run.Confirmed
	run.repair, run.Confirmed = true, false
	a, err := r.visit(ctx, set, run)
	if err != nil {
		return Status{}, Report{}, err
	}
	status := a.status(ctx)
	a.patience.Lock = time.Nanosecond
	mayRebuild := sync.OnceValue(func() error { return a.mayRebuild(ctx) })

	var ailing []int
	for i, h := range status.Hosts {
		if h.remedy != noRemedy && (run.Only == nil || slices.Contains(run.Only, h.Host)) {
			ailing = append(ailing, i)
		}
	}
	var report Report
	for _, h := range each(ailing, func(i int) *hostApply {
		h := a.newHost(a.view.sites[i])
		h.began = time.Now()
		h.report.Host, h.report.Agents = h.name, status.Hosts[i].Agents
		if status.Hosts[i].remedy == rebuild {
			h.rebuild(ctx, mayRebuild, applied)
		} else {
			h.do(ctx, h.powerOn, h.connect, h.startHeldRelease)
		}
		if h.waited && h.session != nil && h.state.Arch == "" { // it never got the lock
			h.disconnect()
			return nil
		}
		h.finish()
		return h
	}) {
		if h != nil {
			report.Hosts = append(report.Hosts, h.report)
		}
	}
	return status, report, ctx.Err()
}

// remedy is what a repair would try on a host.
type remedy int

const (
	noRemedy remedy = iota
	start           // what is on the machine, which takes no secret
	rebuild
)

// mayRebuild refuses to buy or deploy for a set that an apply would refuse, or wait with.
func (a *apply) mayRebuild(ctx context.Context) (err error) {
	if a.run.Vet != nil {
		err = a.run.Vet(ctx)
	}
	if err == nil {
		var all []*hostApply
		for _, s := range a.view.sites {
			if s.want != nil || s.machine != nil {
				all = append(all, a.newHost(s))
			}
		}
		err = a.guard(ctx, all)
	}
	if _, waits := errors.AsType[*ConfirmationError](err); waits {
		return notRebuilt("the repo holds a change that waits for a confirmation", "Confirm the apply, or revert the change.")
	} else if err != nil {
		return &failure{"the host was not rebuilt, because an apply would be refused", "Apply, to see why.", err}
	}
	return nil
}

func notRebuilt(why, next string) error {
	return &failure{what: "the host was not rebuilt, because " + why, next: next}
}

func (h *hostApply) rebuild(ctx context.Context, allowed func() error, applied bool) {
	h.do(ctx, h.checkSecrets, func(context.Context) error { return allowed() }, h.check, h.confirmTip,
		h.ensureMachine, h.openPort, h.connect, h.prepare, h.joinNetwork, h.checkOwnership)
	if h.state.Installed() {
		h.do(ctx, h.startHeldRelease)
		return
	}
	h.retyped = true // the agents are not new
	h.do(ctx, func(context.Context) error { return h.checkReleaseRanHere(applied) }, h.deploy)
}

func (h *hostApply) checkSecrets(context.Context) error {
	var missing []string
	for _, s := range h.want.Secrets {
		if _, ok := h.values[h.name][s.ID]; !ok && !s.Optional {
			missing = append(missing, s.Name)
		}
	}
	if missing != nil {
		return notRebuilt("there is no value for "+strings.Join(slices.Compact(missing), ", "), "Set each with `clawup secrets set NAME`.")
	}
	return nil
}

// checkReleaseRanHere can be asked only now: a volume's record is out of reach without a machine.
func (h *hostApply) checkReleaseRanHere(applied bool) error {
	const next = "Apply: the new machine is ready, and waits for a release."
	refuse := func(why string) error {
		return &failure{what: "the new machine got no release, because " + why, next: next}
	}
	record := h.state.Record
	switch {
	case record == nil:
		return refuse("its volume has never had one")
	case h.state.Rejected(h.payload):
		return &failure{what: "the new machine got no release, because the repo's has failed on this host before", next: nextFix}
	case record.WorkingTree && !h.run.WorkingTree:
		return refuse("its last one came from a working tree")
	case !applied && !record.Equals(h.payload):
		return refuse("the repo's differs from its last one, and has not been applied")
	}
	return nil
}

func (h *hostApply) powerOn(ctx context.Context) error {
	if h.machine.Running {
		return nil
	}
	return h.ensureMachine(ctx)
}

// startHeldRelease starts the gateway. One that runs gets the usual time to answer, and then one restart, as does a wedged one.
func (h *hostApply) startHeldRelease(ctx context.Context) error {
	if !h.state.Installed() || !h.view.holdsNewest(h.site, h.state.Agents()) {
		return &failure{what: "the gateway was not started, because an apply or a move of memory is unfinished", next: nextRetry}
	}
	h.running = h.previous() + " is on the host, but its gateway does not answer. Memory is on the volume."
	gw := h.watchGateway()
	defer gw.close()
	unit, err := h.session.Unit(ctx)
	if err == nil && unit.Running {
		if gw.proveBack(ctx, true) == nil && !isWedged(ctx, h.session, gw.client) {
			return nil
		}
		h.step("stopping a gateway that does not answer")
		err = h.session.Stop(ctx)
	}
	if err == nil {
		h.step("starting the gateway")
		h.changed()
		h.report.Restarted = true
		err = h.session.Start(ctx)
	}
	if err == nil {
		err = gw.proveBack(ctx, true)
	}
	if err != nil {
		return hostFailure("starting the gateway", err)
	}
	return nil
}
