package command

import (
	"context"
	"strings"
	"unicode"

	"github.com/clawup/clawup/internal/flow"
)

const askName = "ask"

var ask = command{
	name:    askName,
	usage:   "<agent> <question>",
	summary: "Answers twice, side by side: as the agent is deployed, and as this pull request would make it.",
	live:    true,
	run: func(ctx context.Context, c *call) (reply, error) {
		if c.job.Question == (flow.Question{}) {
			return say("Nothing was run. Write `%s ask <agent> <question>`. The question is the rest of the comment.", trigger)
		}
		return startPreview(ctx, c)
	},
}

// questionIn marks what follows the agent's name in a command that starts at an offset of the tidied comment.
func questionIn(body string, start int) flow.Question {
	whole := flow.Tidy(body)
	rest := whole[start:]
	for range 3 { // the trigger, ask and the agent
		rest = strings.TrimLeftFunc(strings.TrimLeftFunc(rest, func(r rune) bool { return !unicode.IsSpace(r) }), unicode.IsSpace)
	}
	if rest == "" {
		return flow.Question{}
	}
	return flow.QuestionAt(body, len(whole)-len(rest))
}
