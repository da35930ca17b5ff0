package command

import (
	"context"
	"fmt"

	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/markdown"
)

var apply = command{
	name:    "apply",
	summary: "Deploys the default branch again. On a merged pull request, it also confirms an apply that waits.",
	doing:   "Deploying the tip of the default branch. What is not merged is never deployed.",
	live:    true,
	run: func(ctx context.Context, c *call) (_ reply, err error) {
		job, branch := flow.Apply{Origin: c.job.Origin, Answers: c.job}, c.pull.Repo.DefaultBranch
		if c.pull.MergedAs == "" || c.pull.BaseBranch != branch {
			// Whoever writes this here may mean this pull request, and so has agreed to nothing that waits.
			job.Note = fmt.Sprintf("**This pull request was not deployed,** because it is not merged into %s. "+
				"What follows is about the tip of that branch.\n\n", markdown.Code(markdown.Cut(branch, 200)))
		} else if c.person {
			job.Confirms, err = c.Repos.WaitingSince(ctx, c.gh, branch, c.job.At)
		}
		return reply{next: job}, later(err)
	},
}
