package review

import (
	"context"
	"errors"

	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/run"
)

const testIsPaused = "Waiting: the tester has used up its daily budget"

// whyPaused is empty for any other error.
func whyPaused(err error) string {
	paused, ok := errors.AsType[*run.PausedError](err)
	if !ok {
		return ""
	}
	return markdown.Text(paused.Error()) + ". The work then goes on by itself. `/clawup resume` ends the pause."
}

// awaitBudget leaves the check run in progress. The sweep that finds the pause over starts the test again.
func awaitBudget(ctx context.Context, gh *github.Client, job flow.Test, why string) error {
	check, err := gh.Check(ctx, job.Check)
	if err != nil || !testUnderWay(check) || check.Summary == why {
		return err
	}
	check.Title, check.Summary = testIsPaused, why
	return gh.PostCheck(ctx, &check)
}

// endWait says that a test which has waited is under way again.
func (t *testTry) endWait(ctx context.Context) error {
	if t.check.Title != testIsPaused {
		return nil
	}
	t.check.Title, t.check.Summary = t.job.Agent+" is testing", "The pause is over."
	return t.gh.PostCheck(ctx, &t.check)
}
