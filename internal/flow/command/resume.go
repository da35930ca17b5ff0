package command

import (
	"context"

	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
)

var resume = command{
	name:    "resume",
	usage:   "[agent]",
	anyWord: true,
	summary: "Ends the agent's pause for its budget and closes its circuit breaker, or those of all agents.",
	doing:   "Resuming.",
	live:    true,
	run: func(ctx context.Context, c *call) (reply, error) {
		job := flow.Resume{Origin: github.Origin{Repo: c.job.Fleet}, Agent: c.arg, Answers: c.job}
		if !c.job.OnFleetRepo() {
			return reply{next: job}, nil
		}
		// The job could give no answer for a fleet that does not open, as in an App with no key.
		job.Origin = c.job.Origin
		return withFleet(func(context.Context, *call, atTip) (reply, error) { return reply{next: job}, nil })(ctx, c)
	},
}
