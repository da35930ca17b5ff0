package command

import (
	"context"
	"strings"

	"github.com/clawup/clawup/internal/flow"
)

func (c *call) where() flow.Pull {
	return flow.Pull{Origin: c.job.Origin, Number: c.job.Number, Fleet: c.job.Fleet}
}

func (c *call) request(commit string) flow.Request {
	return flow.Request{Commit: commit, At: c.job.At, Answers: c.job}
}

// atSeenHead is for a command that hands the pull request's code to an agent. A comment names no commit,
// so whoever has no write access could otherwise slip one in behind it.
func atSeenHead(next func(*call, flow.Request) flow.Job) func(context.Context, *call) (reply, error) {
	return func(ctx context.Context, c *call) (reply, error) {
		head := c.pull.Head
		trusted, err := c.trustsHead(ctx)
		if err == nil && !trusted {
			head, err = c.gh.HeadSince(ctx, c.job.Number, c.job.At)
		}
		switch {
		case err != nil:
			return reply{}, later(err)
		case head == "":
			return say("Nothing was run: this pull request has changed since your comment, so its head may not be the one that you saw. "+
				"Read %s, and write the command again.", c.pull.Head)
		}
		return reply{next: next(c, c.request(head))}, nil
	}
}

// trustsHead reports whether the branch is in the repo itself, and its author is a writer or clawup.
func (c *call) trustsHead(ctx context.Context) (bool, error) {
	if c.pull.Fork {
		return false, nil
	}
	own, err := c.gh.Login(ctx)
	if err != nil || strings.EqualFold(c.pull.Author, own) || strings.EqualFold(c.pull.Author, c.job.By) {
		return err == nil, err
	}
	return c.gh.CanWrite(ctx, c.pull.Author)
}
