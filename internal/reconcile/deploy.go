package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/clawup/clawup/internal/gateway"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/release"
)

// rollout is one release on its way onto a host. After stage, call conclude or withdraw.
type rollout struct {
	*hostApply
	change   host.Change
	gw       *watch
	edits    []host.Edit
	switched bool // the release is live and proved, and can still be taken back
}

// deploy checks the release on the host, switches it in and proves it live, or else takes it back.
func (h *hostApply) deploy(ctx context.Context) error {
	r := &rollout{hostApply: h}
	defer r.close()
	onlyChange := h.report.Outcome == Unchanged
	if err := r.stage(ctx); err != nil {
		return err
	} else if err := r.conclude(ctx); err != nil {
		return err
	}
	if onlyChange {
		h.report.Untouched = slices.DeleteFunc(r.change.Untouched(), func(agent string) bool {
			return slices.ContainsFunc(r.edits, func(e host.Edit) bool { return e.Agent == agent })
		})
	}
	return nil
}

func (r *rollout) close() {
	if r.gw != nil {
		r.gw.close()
	}
}

func (r *rollout) stage(ctx context.Context) error {
	change := host.Compare(r.state, r.payload)
	change.Commit, change.WorkingTree = r.run.Commit, r.run.WorkingTree
	if !r.state.Installed() && !r.retyped {
		r.report.Outcome = Created
	}
	if r.state.Installed() && !r.state.Record.WorkingTree {
		r.report.Found = r.state.Record.Commit
	}
	r.gw = r.watchGateway()
	needsRestart := change.Restart // no run can finish on a gateway that is restarted for not answering
	if !change.Restart && !r.gw.up(ctx, change.Config || change.Secrets || change.Schedules) {
		change.Restart = true
	}
	r.change = change
	if err := r.approveHooks(change); err != nil {
		return err
	}
	if err := r.vet(ctx, change); err != nil {
		return r.reject(ctx, change, err)
	}
	if err := r.listAgents(ctx); err != nil {
		return err
	}

	if needsRestart {
		if err := r.drain(ctx); err != nil {
			return hostFailure("waiting for the agents' runs", err)
		}
	}

	holds, err := r.session.Holds(ctx, r.state, r.payload.Sealed, r.want.Config)
	if err != nil {
		return hostFailure("reading the host", err)
	}
	// An equal release needs no write, unless that is to clear the mark of a working tree or of a failure.
	if change.Restart || !holds || r.state.Record.WorkingTree && !r.run.WorkingTree || r.state.Rejected(r.payload) {
		r.changed()
		return r.switchIn(ctx)
	}
	return nil
}

// conclude makes a staged release final.
func (r *rollout) conclude(ctx context.Context) error {
	if r.switched {
		r.switched = false
		if err := r.session.Commit(ctx); err != nil {
			return r.abandon(ctx, err)
		}
		r.addEdits(r.edits)
	}
	if r.change.Schedules || r.change.Restart {
		r.changed()
		if err := r.syncSchedules(ctx, r.gw); err != nil {
			return err
		}
	}
	if r.change.Untidy() {
		return r.removeTools(ctx)
	}
	return nil
}

// withdraw takes back a staged release that is sound, because another host has failed.
func (r *rollout) withdraw(ctx context.Context) error {
	if !r.switched {
		return nil
	}
	r.switched = false
	outcome, cause := r.report.Outcome, &failure{what: "its release was taken back, because a move of memory failed on another host", next: nextRetry}
	if r.rollBack(context.WithoutCancel(ctx), cause) {
		r.report.Outcome = outcome
		return nil
	}
	return cause
}

// reject marks the release as one that failed here, and removes what was installed for it. It returns cause.
// An apply that was cut short has lost its session, and so leaves no mark.
func (h *hostApply) reject(ctx context.Context, change host.Change, cause error) error {
	err := h.session.Reject(ctx, h.payload)
	if err == nil && change.Untidy() {
		err = h.session.Tidy(ctx)
	}
	if err != nil && !errors.Is(err, host.ErrLost) {
		h.warn("could not clear up after a failed release", err)
	}
	return cause
}

// vet does all that can fail while the previous release is still untouched.
func (h *hostApply) vet(ctx context.Context, change host.Change) error {
	version := h.want.Runtime.OpenClawVersion
	if change.Runtime {
		h.step("installing OpenClaw %s", version)
		if err := h.session.Install(ctx, h.want.Runtime); err != nil {
			return hostFailure("installing OpenClaw "+version, err)
		}
	}
	if change.Runtime || change.Config {
		h.step("checking the config")
		err := h.session.Validate(ctx, h.want)
		if rejection, ok := errors.AsType[*gateway.ConfigError](err); ok {
			return &failure{what: fmt.Sprintf("checked with OpenClaw %s, %v", version, rejection), next: nextFix}
		}
		if err != nil {
			return hostFailure("checking the config with OpenClaw "+version, err)
		}
	}
	return h.installTools(ctx, change)
}

func (r *rollout) switchIn(ctx context.Context) (err error) {
	if r.change.Restart {
		r.step("starting the gateway")
		r.report.Restarted = r.report.Restarted || r.state.Installed()
		r.gw.restarting()
	} else {
		r.step("switching the release in")
	}
	if r.edits, err = r.session.Switch(ctx, r.change); err == nil {
		err = r.gw.prove(ctx, r.change, r.want)
	}
	if err != nil {
		return r.abandon(ctx, err)
	}
	r.switched = true
	return nil
}

// abandon takes back a release that has failed.
func (r *rollout) abandon(ctx context.Context, err error) error {
	cause := hostFailure("switching the release in", err)
	r.rollBack(ctx, cause)
	return r.reject(ctx, r.change, cause)
}

// rollBack takes the switch back, and reports whether the host is as it was. If not, it adds why to cause.
func (r *rollout) rollBack(ctx context.Context, cause *failure) bool {
	r.step("rolling back")
	edits, err := r.session.Undo(ctx, r.edits)
	if errors.Is(err, host.ErrLost) {
		r.running = runsUnsettled
		return false
	}
	r.addEdits(edits)
	switch {
	case err != nil:
		r.running = "Unknown: the release could not be taken back in full. The host tries again twice a minute."
		cause.cause = errors.Join(cause.cause, err)
		return false
	case !r.state.Installed():
		return true
	}

	restarted := r.change.Restart || r.change.Secrets
	r.report.Restarted = r.report.Restarted || restarted
	if err = r.gw.proveBack(ctx, restarted); err == nil {
		r.report.Outcome = RolledBack
		r.running = r.previous() + ", put back and answering. Memory is as the agents left it."
		return true
	}
	cause.cause = errors.Join(cause.cause, fmt.Errorf("after the rollback: %w", errors.Join(err, errors.Unwrap(err))))
	r.running = r.previous() + " was put back, but its gateway does not answer from it. Memory is on the volume."
	return false
}

// syncSchedules follows the commit, because a host cannot take a schedule back by itself.
// Until it has succeeded, a mark on the volume makes each apply try again.
func (h *hostApply) syncSchedules(ctx context.Context, gw *watch) error {
	jobs := make([]gateway.Job, len(h.want.Schedules))
	for i, schedule := range h.want.Schedules {
		jobs[i] = gateway.Job(schedule)
	}
	held, err := h.heldAgents(ctx)
	if err == nil {
		err = gw.call(ctx, func(ctx context.Context, client *gateway.Client) error {
			_, err := client.SyncJobs(ctx, release.SchedulePrefix, jobs, held...)
			return err
		})
	}
	if err == nil {
		err = h.session.SchedulesDone(ctx)
	}
	if err != nil {
		h.running = "The new release, with some or all of the previous schedules."
		return hostFailure("setting the schedules", err)
	}
	return nil
}
