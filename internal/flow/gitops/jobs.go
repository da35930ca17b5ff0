package gitops

import (
	"context"
	"strings"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
)

// JobsFor says what an event leads to.
func JobsFor(event github.Event) []flow.Job {
	switch e := event.(type) {
	case github.PullChanged:
		return []flow.Job{flow.PlanPull{Origin: e.Origin, Number: e.Number}}
	case github.MergeQueued:
		return []flow.Job{flow.PlanMergeGroup(e)}
	case github.Pushed:
		if e.Branch == e.DefaultBranch {
			return []flow.Job{flow.Apply{Origin: e.Origin}, flow.RefreshPlans{Origin: e.Origin, Before: e.Before, After: e.Commit}}
		}
	case github.RerunAsked:
		if e.Check == "" || e.Check == PlanCheck || e.Check == ApplyCheck {
			return []flow.Job{flow.Rerun(e)}
		}
	}
	return nil
}

// Do runs a job, and returns those that follow from it.
func (f *Flow) Do(ctx context.Context, gh *github.Client, job flow.Job) ([]flow.Job, error) {
	switch j := job.(type) {
	case flow.PlanPull:
		return nil, f.planPull(ctx, gh, j)
	case flow.PlanMergeGroup:
		return nil, f.planMergeGroup(ctx, gh, j)
	case flow.Apply:
		return nil, f.apply(ctx, gh, j)
	case flow.RefreshPlans:
		if f.onlyTickets(ctx, gh, j) {
			return nil, nil
		}
		return refreshPlans(ctx, gh, j)
	case flow.Rerun:
		return f.rerun(ctx, gh, j)
	}
	panic("gitops: unknown job " + job.Kind())
}

func refreshPlans(ctx context.Context, gh *github.Client, job flow.RefreshPlans) ([]flow.Job, error) {
	numbers, err := gh.OpenPulls(ctx, job.DefaultBranch)
	var jobs []flow.Job
	for _, n := range numbers {
		jobs = append(jobs, flow.PlanPull{Origin: job.Origin, Number: n, Refresh: true})
	}
	return jobs, err
}

func (f *Flow) rerun(ctx context.Context, gh *github.Client, job flow.Rerun) ([]flow.Job, error) {
	if writer, err := gh.CanWrite(ctx, job.By); err != nil || !writer {
		return nil, err
	}
	agents, err := f.LoginsAtTip(ctx, gh)
	if err != nil && !controller.IsInvalid(err) { // a fleet that has never loaded has given no agent a token
		return nil, err
	} else if agents.Has(job.By) {
		f.Log.Warn("ignored a re-run, because an agent holds a token of this login", "repo", gh.Repo(), "by", job.By)
		return nil, nil
	}
	var jobs []flow.Job
	for _, name := range []string{PlanCheck, ApplyCheck} {
		if job.Check != "" && job.Check != name {
			continue
		}
		check, err := gh.LatestCheck(ctx, name, job.Commit)
		if err != nil {
			return nil, err
		}
		switch tag := parseTag(check.ExternalID); {
		case check.ID == 0:
		case name == ApplyCheck:
			apply := flow.Apply{Origin: job.Origin, RerunOf: check.ID}
			// Only this very check run has told the writer what a re-run confirms. That takes one who is surely no agent.
			if waits(check) && job.Run == check.ID && agents.OfTip && agents.Gap() == nil {
				apply.Confirms = job.Commit
			}
			jobs = append(jobs, apply)
		case tag.pull != 0:
			jobs = append(jobs, flow.PlanPull{Origin: job.Origin, Number: tag.pull, AskedFor: job.Commit})
		case tag.base != "":
			jobs = append(jobs, flow.PlanMergeGroup{Origin: job.Origin, Branch: job.DefaultBranch, Base: tag.base, Head: job.Commit})
		}
	}
	return jobs, nil
}

func repoKey(gh *github.Client) string { return strings.ToLower(gh.Repo()) }
