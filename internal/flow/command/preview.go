package command

import "github.com/clawup/clawup/internal/flow"

var preview = command{
	name:    "preview",
	usage:   "[agent]",
	anyWord: true,
	summary: "Runs the evals of the agents that this pull request changes, on both sides, as a check run.",
	live:    true,
	run:     startPreview,
}

// startPreview promises nothing, since a comment of clawup's would count as a change to the pull request.
var startPreview = atSeenHead(func(c *call, asked flow.Request) flow.Job {
	return flow.Preview{Command: c.job, Commit: asked.Commit, Agent: c.arg}
})
