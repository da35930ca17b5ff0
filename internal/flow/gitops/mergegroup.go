package gitops

import (
	"context"
	"errors"

	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
)

func (f *Flow) planMergeGroup(ctx context.Context, gh *github.Client, job flow.PlanMergeGroup) error {
	var v verdict
	settings, planErr := gh.Settings(ctx)
	if planErr == nil {
		v, planErr = f.mergeGroupVerdict(ctx, gh, settings, job)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	} else if planErr != nil {
		f.Log.Warn("could not plan a merge group", "repo", gh.Repo(), "commit", job.Head, "error", planErr)
		v = couldNotPlan(planErr, f.audience(settings))
	}
	f.tellOf(job.Head, false, v)
	check := v.check(job.Head, tag{base: job.Base})
	if err := gh.PostCheck(ctx, &check); err != nil {
		return errors.Join(planErr, err)
	}
	// A failed check takes the commit out of the queue, so there is nothing to try again.
	return f.keepWhole(ctx, gh.Repo(), job.Head, v)
}

// mergeGroupVerdict withholds no source: only a writer can queue a pull request.
func (f *Flow) mergeGroupVerdict(ctx context.Context, gh *github.Client, settings github.Settings, job flow.PlanMergeGroup) (verdict, error) {
	if job.Branch != settings.DefaultBranch {
		return otherBranch(job.Branch, settings.DefaultBranch), nil
	}
	clone, err := f.Clone(gh)
	if err != nil {
		return verdict{}, err
	}
	head, err := fetchTree(ctx, clone, job.Head)
	if err != nil {
		return verdict{}, err
	}
	base, err := fetchTree(ctx, clone, job.Base)
	if err != nil {
		return verdict{}, err
	}
	c := comparison{planner: &f.planner, outlook: f.outlook, remotes: f.remotes(gh, settings), base: base, head: head, commit: job.Head}
	c.whole = f.planAddress(gh.Repo(), job.Head)
	v, _, err := c.with(ctx, head, nil)
	return v, err
}
