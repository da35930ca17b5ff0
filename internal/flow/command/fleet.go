package command

import (
	"context"
	"errors"
	"slices"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/words"
)

const maxNames = 20

// atTip is the fleet that the default branch describes.
type atTip struct {
	*controller.Fleet
	commit string
}

// withFleet opens the fleet for a command, and answers an agent's name that it lacks.
func withFleet(run func(context.Context, *call, atTip) (reply, error)) func(context.Context, *call) (reply, error) {
	return func(ctx context.Context, c *call) (reply, error) {
		opened, err := c.Repos.OpenAt(ctx, c.gh, c.pull.Repo, c.tip)
		if err != nil {
			return reply{}, err
		}
		defer opened.Close()
		r, err := run(ctx, c, atTip{opened, c.tip})
		unknown, ok := errors.AsType[*controller.UnknownAgentError](err)
		if !ok {
			return r, err
		}
		if meant, ok := problem.Nearest(unknown.Name, unknown.Known); ok {
			return say("The fleet has no agent %s. Did you mean %s?", markdown.Code(unknown.Name), markdown.Code(meant))
		}
		return say("The fleet has no agent %s. It has %s.", markdown.Code(unknown.Name), names(unknown.Known))
	}
}

func names(list []string) string {
	if len(list) == 0 {
		return "none"
	}
	return words.Some(list, maxNames, func(name string) string { return markdown.Code(markdown.Cut(name, 200)) })
}

// mates are the others in an agent's squad.
func mates(squad []string, agent string) []string {
	return slices.DeleteFunc(slices.Clone(squad), func(name string) bool { return name == agent })
}
