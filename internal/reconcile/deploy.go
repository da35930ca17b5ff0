package reconcile

import (
	"context"
	"errors"
	"fmt"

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
	if err := r.stage(ctx); err != nil {
		return err
	}
	return r.conclude(ctx)
}

func (h *rollout) close() {
	if h.gw != nil {
		h.gw.close()
	}
}

func (h *rollout) stage(ctx context.Context) error {
	change := host.Compare(h.state, h.payload)
	change.Commit, change.WorkingTree = h.run.Commit, h.run.WorkingTree
	if !h.state.Installed() && !h.retyped {
		h.report.Outcome = Created
	}
	h.gw = &watch{session: h.session, tokens: h.Keys.GatewayTokens(h.name), patience: h.patience}
	needsRestart := change.Restart // no run can finish on a gateway that is restarted for not answering
	if !change.Restart && !h.gw.up(ctx, change.Config || change.Secrets || change.Schedules) {
		change.Restart = true
	}
	h.change = change
	if err := h.approveHooks(change); err != nil {
		return err
	}
	if err := h.vet(ctx, change); err != nil {
		return h.reject(ctx, change, err)
	}
	if err := h.listAgents(ctx); err != nil {
		return err
	}

	if needsRestart {
		if err := h.drain(ctx); err != nil {
			return hostFailure("waiting for the agents' runs", err)
		}
	}

	holds, err := h.session.Holds(ctx, h.state, h.payload.Sealed, h.want.Config)
	if err != nil {
		return hostFailure("reading the host", err)
	}
	// An equal release needs no write, unless that is to clear the mark of a working tree or of a failure.
	if change.Restart || !holds || h.state.Record.WorkingTree && !h.run.WorkingTree || h.state.Rejected(h.payload) {
		h.changed()
		return h.switchIn(ctx)
	}
	return nil
}

// conclude makes a staged release final.
func (h *rollout) conclude(ctx context.Context) error {
	if h.switched {
		h.switched = false
		if err := h.session.Commit(ctx); err != nil {
			return h.abandon(ctx, err)
		}
		h.addEdits(h.edits)
	}
	if h.change.Schedules || h.change.Restart {
		h.changed()
		if err := h.syncSchedules(ctx, h.gw); err != nil {
			return err
		}
	}
	if h.change.Untidy() {
		return h.removeTools(ctx)
	}
	return nil
}

// withdraw takes back a staged release that is sound, because another host has failed.
func (h *rollout) withdraw(ctx context.Context) error {
	if !h.switched {
		return nil
	}
	h.switched = false
	outcome, cause := h.report.Outcome, &failure{what: "its release was taken back, because a move of memory failed on another host", next: nextRetry}
	if h.rollBack(context.WithoutCancel(ctx), cause) {
		h.report.Outcome = outcome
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
		h.log.Warn("could not clear up after a failed release", "host", h.name, "detail", h.redactor.Redact(err.Error()))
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

func (h *rollout) switchIn(ctx context.Context) (err error) {
	if h.change.Restart {
		h.step("starting the gateway")
		h.report.Restarted = h.report.Restarted || h.state.Installed()
		h.gw.restarting()
	} else {
		h.step("switching the release in")
	}
	if h.edits, err = h.session.Switch(ctx, h.change); err == nil {
		err = h.gw.prove(ctx, h.change, h.want)
	}
	if err != nil {
		return h.abandon(ctx, err)
	}
	h.switched = true
	return nil
}

// abandon takes back a release that has failed.
func (h *rollout) abandon(ctx context.Context, err error) error {
	cause := hostFailure("switching the release in", err)
	h.rollBack(ctx, cause)
	return h.reject(ctx, h.change, cause)
}

// rollBack takes the switch back, and reports whether the host is as it was. If not, it adds why to cause.
func (h *rollout) rollBack(ctx context.Context, cause *failure) bool {
	h.step("rolling back")
	edits, err := h.session.Undo(ctx, h.edits)
	if errors.Is(err, host.ErrLost) {
		h.running = runsUnsettled
		return false
	}
	h.addEdits(edits)
	switch {
	case err != nil:
		h.running = "Unknown: the release could not be taken back in full. The host tries again twice a minute."
		cause.cause = errors.Join(cause.cause, err)
		return false
	case !h.state.Installed():
		return true
	}

	restarted := h.change.Restart || h.change.Secrets
	h.report.Restarted = h.report.Restarted || restarted
	if err = h.gw.proveBack(ctx, restarted); err == nil {
		h.report.Outcome = RolledBack
		h.running = h.previous() + ", put back and answering. Memory is as the agents left it."
		return true
	}
	cause.cause = errors.Join(cause.cause, fmt.Errorf("after the rollback: %w", errors.Join(err, errors.Unwrap(err))))
	h.running = h.previous() + " was put back, but its gateway does not answer from it. Memory is on the volume."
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
