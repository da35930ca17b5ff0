package action

import (
	"context"
	"fmt"
	"strconv"

	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
)

// wake starts the workflow of a pull request that has waited for an agent's budget. Only that has the App's key.
func (r *run) wake(ctx context.Context, _ string, pull flow.Pull) error {
	err := r.gh.StartWorkflow(ctx, workWorkflow, r.settings.DefaultBranch, map[string]string{"repo": pull.Repo, "number": strconv.Itoa(pull.Number)})
	if github.IsRefusal(err) {
		r.report.fail(fmt.Errorf("a pull request has waited for an agent's budget, and %s could not be started for it: give this job `actions: write`", workWorkflow))
	}
	return err
}
