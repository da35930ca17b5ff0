package action

import (
	"context"
	"fmt"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/flow"
)

// knowAgents fails if this job lacks a GitHub token that the deploy job gave an agent.
// The agent's login would pass for a person's: it could command, and have its own work approved.
func (r *run) knowAgents(ctx context.Context) error {
	var logins flow.Logins
	err := r.retry(ctx, func() error {
		tip, err := r.tip(ctx, r.repo)
		if err != nil {
			return err
		}
		logins, err = r.flows.Gitops.Logins(ctx, r.gh, r.settings, tip.Commit)
		if controller.IsInvalid(err) {
			return nil // then no flow reaches an agent, and a command's answer says why
		}
		return err
	})
	if gap := logins.Gap(); gap != nil {
		return fmt.Errorf("nothing was run, because %w", gap)
	}
	return r.discreet(err)
}
