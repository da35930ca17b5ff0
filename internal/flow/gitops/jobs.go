package gitops

import (
	"context"
	"strings"

	"github.com/clawup/clawup/internal/github"
)

// Job is one of the types below. They are stored as JSON, so their kinds and keys must not change.
type Job interface {
	Kind() string
	From() github.Origin
}

// PlanPull plans a pull request as it is when the job runs.
type PlanPull struct {
	github.Origin
	Number int `json:"number"`
	// Refresh marks a plan that only a push to the base called for. Nobody is waiting for it.
	Refresh bool `json:"refresh,omitempty"`
	// AskedFor is the head for which a writer asked for this plan, and so allowed its remote sources.
	AskedFor string `json:"askedFor,omitempty"`
}

// PlanMergeGroup plans a commit of the merge queue.
type PlanMergeGroup struct {
	github.Origin
	Branch string `json:"branch"`
	Base   string `json:"base"`
	Head   string `json:"head"`
}

// RefreshPlans leads to a plan of each open pull request.
type RefreshPlans struct{ github.Origin }

// Apply makes the fleet equal to the default branch's tip. The caller runs one at a time for each repo.
type Apply struct {
	github.Origin
	// RerunOf is the check run on which a person asked for this apply. Only then is a commit that has failed tried again.
	RerunOf int64 `json:"rerunOf,omitempty"`
	// Confirms is the commit whose waiting apply a writer has confirmed. It counts only while that is the tip.
	Confirms string `json:"confirms,omitempty"`
}

// Rerun leads to the jobs behind a commit's check runs, if a writer asks.
type Rerun struct {
	github.Origin
	Check  string `json:"check,omitempty"` // empty for all
	Run    int64  `json:"run,omitempty"`
	Commit string `json:"commit"`
	By     string `json:"by"`
}

// Kind names the job.
func (PlanPull) Kind() string { return "plan" }

// Kind names the job.
func (PlanMergeGroup) Kind() string { return "plan_merge_group" }

// Kind names the job.
func (RefreshPlans) Kind() string { return "refresh_plans" }

// Kind names the job.
func (Apply) Kind() string { return "apply" }

// Kind names the job.
func (Rerun) Kind() string { return "rerun" }

// JobsFor says what an event leads to.
func JobsFor(event github.Event) []Job {
	switch e := event.(type) {
	case github.PullChanged:
		return []Job{PlanPull{Origin: e.Origin, Number: e.Number}}
	case github.MergeQueued:
		return []Job{PlanMergeGroup(e)}
	case github.Pushed:
		if e.Branch == e.DefaultBranch {
			return []Job{Apply{Origin: e.Origin}, RefreshPlans{e.Origin}}
		}
	case github.RerunAsked:
		if e.Check == "" || e.Check == PlanCheck || e.Check == ApplyCheck {
			return []Job{Rerun(e)}
		}
	}
	return nil
}

// Do runs a job, and returns those that follow from it.
func (f *Flow) Do(ctx context.Context, gh *github.Client, job Job) ([]Job, error) {
	switch j := job.(type) {
	case PlanPull:
		return nil, f.planPull(ctx, gh, j)
	case PlanMergeGroup:
		return nil, f.planMergeGroup(ctx, gh, j)
	case Apply:
		return nil, f.apply(ctx, gh, j)
	case RefreshPlans:
		return refreshPlans(ctx, gh, j)
	case Rerun:
		return rerun(ctx, gh, j)
	}
	panic("gitops: unknown job " + job.Kind())
}

func refreshPlans(ctx context.Context, gh *github.Client, job RefreshPlans) ([]Job, error) {
	numbers, err := gh.OpenPulls(ctx, job.DefaultBranch)
	var jobs []Job
	for _, n := range numbers {
		jobs = append(jobs, PlanPull{Origin: job.Origin, Number: n, Refresh: true})
	}
	return jobs, err
}

func rerun(ctx context.Context, gh *github.Client, job Rerun) ([]Job, error) {
	if writer, err := gh.CanWrite(ctx, job.By); err != nil || !writer {
		return nil, err
	}
	var jobs []Job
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
			apply := Apply{Origin: job.Origin, RerunOf: check.ID}
			// Only this very check run has told the writer what a re-run confirms.
			if waits(check) && job.Run == check.ID {
				apply.Confirms = job.Commit
			}
			jobs = append(jobs, apply)
		case tag.pull != 0:
			jobs = append(jobs, PlanPull{Origin: job.Origin, Number: tag.pull, AskedFor: job.Commit})
		case tag.base != "":
			jobs = append(jobs, PlanMergeGroup{Origin: job.Origin, Branch: job.DefaultBranch, Base: tag.base, Head: job.Commit})
		}
	}
	return jobs, nil
}

func repoKey(gh *github.Client) string { return strings.ToLower(gh.Repo()) }
