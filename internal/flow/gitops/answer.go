package gitops

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/markdown"
)

// WaitingSince returns the branch's tip if its apply waits for a confirmation, and said so before a time. Otherwise it returns "".
func (f *Flow) WaitingSince(ctx context.Context, gh *github.Client, branch string, at time.Time) (string, error) {
	tip, err := gh.Tip(ctx, branch)
	if err != nil {
		return "", err
	}
	check, err := gh.LatestCheck(ctx, ApplyCheck, tip)
	if err != nil || !waits(check) || !check.EndedBefore(at) {
		return "", err
	}
	return tip, nil
}

func (b *board) showAnswer(ctx context.Context, o *outcome) error {
	if !o.ended {
		return b.answer.Promise(ctx, b.note+o.postponed)
	}
	return b.answer.Give(ctx, b.note+o.markdown(flow.AnswerRoom-len(b.note)))
}

// allowedNow reports whether this job brings a writer's leave for the head's remote sources.
// A comment names no commit, so it counts only for a head whose plan was there to be read.
func (p *pullPlan) allowedNow() bool {
	asked := p.job.AskedFor == p.pull.Head
	if !asked || p.answer == nil {
		return asked
	}
	// An author can go back to an earlier head, whose check run is old. So the comment must have shown that plan too.
	shown := p.comment.Text == strings.TrimSpace(p.previous.Summary) && p.comment.Written.Before(p.job.Answers.At)
	return (shown || !p.comment.Exists()) && p.previous.EndedBefore(p.job.Answers.At)
}

// showAnswer points to the plan's comment, which later pushes keep up to date. err is why the job will run again.
func (p *pullPlan) showAnswer(ctx context.Context, v verdict, err error) error {
	switch {
	case err != nil:
		return p.answer.Promise(ctx, "clawup could not finish the plan"+p.audience(p.pull.Repo).retrying()+" See the `"+PlanCheck+"` check.")
	case !p.comment.Exists():
		return p.answer.Give(ctx, v.text)
	}
	return p.answer.Give(ctx, fmt.Sprintf("%s%s\n\nSee [the plan](%s), made anew for %s.", heading, markdown.Text(v.title), p.gh.Link(p.comment), p.pull.Head))
}
