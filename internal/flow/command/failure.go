package command

import (
	"errors"
	"time"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/markdown"
)

const (
	maxError = 3000
	// Whoever wrote a command would rather hear of an outage than wait for longer than this.
	retryFor = 5 * time.Minute
)

type passing struct{ error }

func (p passing) Unwrap() error { return p.error }

// later marks an error in talking to GitHub, which a retry may mend unless it is a refusal.
func later(err error) error {
	if err == nil || github.IsRefusal(err) {
		return err
	}
	return passing{err}
}

func (c *call) worthRetrying(err error) bool {
	limited := github.IsRateLimit(err)
	_, passes := errors.AsType[passing](err)
	return limited || passes && time.Since(c.job.At) < retryFor
}

// failed answers with an error. That may hold an address or a host's output, so a public repo and a work repo get only what.
func (c *call) failed(what string, err error) (reply, error) {
	cause := c.Controller.Redactor().Redact(err.Error())
	c.Log.Warn("a command failed", "repo", c.gh.Repo(), "pull", c.job.Number, "command", c.job.Words, "error", cause)
	if !c.job.OnFleetRepo() {
		return reply{text: "❌ " + what + ". Whoever runs the fleet can look into the cause."}, nil
	} else if !c.pull.Repo.Private && !controller.IsInvalid(err) { // the problems of a public repo's files are in its plans too
		return reply{text: "❌ " + what + ". This repo is public, so the raw cause is left out. " +
			"It is in the App's log, and with the Action, `clawup status` in a clone may show it."}, nil
	}
	return reply{text: "❌ " + what + ".\n\n" + markdown.Fence("text", markdown.Cut(cause, maxError))}, nil
}
