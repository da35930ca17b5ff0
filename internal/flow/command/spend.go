package command

import (
	"context"
	"strings"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/spend"
)

const spendDays, mostSpenders = 7, 200

var spending = command{
	name:    "spend",
	summary: "Shows the tokens that the agents have used.",
	doing:   "Counting the tokens.",
	live:    true,
	run: func(ctx context.Context, c *call) (reply, error) {
		if c.job.OnFleetRepo() {
			return withFleet(func(ctx context.Context, c *call, f atTip) (reply, error) { return c.spent(ctx, f.Fleet) })(ctx, c)
		}
		opened, err := c.Open(ctx, c.job.Fleet)
		if err != nil {
			return reply{}, err
		}
		defer opened.Close()
		return c.spent(ctx, opened)
	},
}

// spent tells a work repo nothing of the fleet's other work, and a public repo names no other repo's.
func (c *call) spent(ctx context.Context, f *controller.Fleet) (reply, error) {
	var text string
	var report spend.Report
	var failure error
	subject := flow.PullSubject(c.job.Repo, c.job.Number)
	if c.job.Fleet != "" {
		report, failure = f.Spend(ctx, spend.MostDays)
		text = "### Tokens for this pull request\n\n"
		if table := report.On(subject).Markdown(mostSpenders); table != "" {
			text += table
		} else {
			text += "No agent's turn on it is on record.\n\n"
		}
	}
	if c.job.OnFleetRepo() {
		report, failure = f.Spend(ctx, spendDays)
		if table := report.On(subject).Markdown(mostSpenders); table != "" && text == "" {
			text = "### Tokens for this pull request's previews\n\n" + table
		}
		text += "### The fleet's tokens\n\n" + report.ByAgent().Markdown(mostSpenders) + report.ByDay().Markdown(spendDays)
		if c.pull.Repo.Private {
			text += report.BySubject(maxNames, func(subject string) string { return subject }).Markdown(maxNames + 1)
		}
		text += "Days are those of " + markdown.Text(report.Zone) + ".\n\n"
	}
	if ctx.Err() != nil {
		return reply{}, later(ctx.Err())
	} else if failure != nil {
		c.Log.Warn("not all tokens could be counted", "repo", c.job.Repo, "error", failure)
	}
	return reply{text: text + strings.Join(append(report.Gaps(markdown.Code), "<sub>"+spend.Unseen+"</sub>"), "\n\n")}, nil
}
