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
	summary: "Closes the agent's circuit breaker, or all that are open, so that work on tickets goes on.",
	live:    true,
	run: func(_ context.Context, c *call) (reply, error) {
		fleetRepo := github.Origin{Repo: c.job.Fleet}
		if c.job.OnFleetRepo() {
			fleetRepo = c.job.Origin
		}
		return reply{next: flow.Resume{Origin: fleetRepo, Agent: c.arg, Answers: c.job}}, nil
	},
}
