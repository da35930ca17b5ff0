package reconcile

import (
	"context"
	"fmt"
	"strings"

	"github.com/clawup/clawup/internal/host"
)

// approveHooks asks before anything is changed, as a hook on this computer has its user's own rights.
func (h *hostApply) approveHooks(change host.Change) error {
	if !h.want.Local() {
		return nil
	}
	for _, hook := range change.Hooks() {
		var approved bool
		var err error
		if h.run.ApproveHook != nil {
			approved, err = h.run.ApproveHook(h.name, hook.Name, hook.Script)
		}
		if err != nil || !approved {
			return &failure{
				what:  fmt.Sprintf("the %s hook of %s was not approved to run on this computer", hook.Name, hook.Agent),
				next:  "Run `clawup apply` in a terminal and approve it there, or remove the hook.",
				cause: err,
			}
		}
	}
	return nil
}

// installTools leaves out plugins, which live in OpenClaw's state and so wait for the gateway to stop.
func (h *hostApply) installTools(ctx context.Context, change host.Change) error {
	if tools := h.want.Tools; len(tools.Packages) > 0 && (change.Tools || change.Restart) {
		h.step("installing system packages")
		if err := h.session.InstallPackages(ctx, tools); err != nil {
			return hostFailure("installing system packages", err)
		}
	}
	for _, p := range change.Programs {
		activity := strings.TrimSpace("installing " + p.Name + " " + p.Version)
		h.step("%s", activity)
		if err := h.session.InstallProgram(ctx, p, h.want.Runtime); err != nil {
			return hostFailure(activity, err)
		}
	}
	return nil
}

// removeTools follows the commit, because a rollback needs what it removes. A mark makes each apply try until it succeeds.
func (h *hostApply) removeTools(ctx context.Context) error {
	if err := h.session.Tidy(ctx); err != nil {
		h.running = "The new release, with programs that it no longer names."
		return hostFailure("removing programs", err)
	}
	return nil
}
