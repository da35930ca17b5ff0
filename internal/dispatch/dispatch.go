// Package dispatch joins the flows: it says which jobs an event leads to, and hands each job to its flow.
// The App and the Action differ only in where the jobs wait.
package dispatch

import (
	"context"
	"slices"
	"time"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/flow/command"
	"github.com/clawup/clawup/internal/flow/drift"
	"github.com/clawup/clawup/internal/flow/gitops"
	"github.com/clawup/clawup/internal/flow/preview"
	"github.com/clawup/clawup/internal/flow/review"
	"github.com/clawup/clawup/internal/flow/ticket"
	"github.com/clawup/clawup/internal/github"
)

// Config is what the flows need.
type Config struct {
	gitops.Config
	// Tip says where a fleet repo stands. Each job of a work repo asks, so it should be quick.
	Tip func(ctx context.Context, fleetRepo string) (Tip, error)
	// Reach returns the client of a work repo, or of another repo that holds the tickets, if the fleet may work there.
	Reach func(ctx context.Context, fleetRepo, repo string) (*github.Client, error)
	// Drift gets its ways to open a fleet, and its Log, from New.
	Drift drift.Config
	// Stay is how long a ticket's job waits for an agent's run.
	Stay time.Duration
}

// Flows does the jobs. Keep one: it caches.
type Flows struct {
	Gitops   *gitops.Flow
	Drift    *drift.Flow
	commands *command.Flow
	previews *preview.Flow
	reviews  *review.Flow
	tickets  *ticket.Flow
	tip      func(context.Context, string) (Tip, error)
}

// New returns the flows.
func New(config Config) *Flows {
	f := &Flows{Gitops: gitops.New(config.Config), tip: config.Tip}
	config.Drift.Open, config.Drift.OpenRunning, config.Drift.Log = f.Gitops.OpenTip, f.open, config.Log
	f.Drift = &drift.Flow{Config: config.Drift}
	f.tickets = f.newTickets(config)
	f.Gitops.Applied = func(ctx context.Context, repo string, applied controller.Applied) {
		if f.tickets.Applied(repo); config.Applied != nil {
			config.Applied(ctx, repo, applied)
		}
	}
	f.previews = &preview.Flow{Repos: f.Gitops, Log: config.Log}
	f.commands = command.New(command.Config{Repos: f.Gitops, Open: f.open, Logins: f.logins, Queues: f.tickets.Queues, Controller: config.Controller, Log: config.Log})
	f.reviews = &review.Flow{Config: review.Config{Open: f.open, Logins: f.loginsByAgent, Log: config.Log}}
	return f
}

// JobsFor says what an event would lead to on a repo that is both a fleet repo and a work repo. Pass each job through Admit.
func JobsFor(event github.Event) []flow.Job {
	if e, ok := event.(github.PullReopened); ok { // closing it has held up the resolver
		return append(JobsFor(github.PullChanged(e)), JobsFor(github.Reviewed(e))...)
	}
	return slices.Concat(gitops.JobsFor(event), command.JobsFor(event), preview.JobsFor(event), workFor(event))
}

// Standing is what a repo is to this controller.
type Standing struct {
	IsFleet  bool   // it is a fleet repo that the controller deploys
	WorkedBy string // the fleet repo whose agents work on it, if any
}

// Admit returns a job as it must run on a repo of this standing, or false if it must not.
func (s Standing) Admit(job flow.Job) (flow.Job, bool) {
	job, forWork := flow.ForFleet(job, s.WorkedBy)
	if _, either := job.(flow.Command); either {
		return job, s.IsFleet || s.WorkedBy != ""
	}
	return job, forWork && s.WorkedBy != "" || !forWork && s.IsFleet
}

// Do runs a job with a client of its repo, and returns those that follow from it. A job that returns an error should be run again later.
func (f *Flows) Do(ctx context.Context, gh *github.Client, job flow.Job) ([]flow.Job, error) {
	switch j := job.(type) {
	case flow.Command:
		return f.commands.Do(ctx, gh, j)
	case flow.Preview:
		return nil, f.previews.Do(ctx, gh, j)
	case flow.Rerun:
		jobs, err := f.Gitops.Do(ctx, gh, j)
		if err != nil {
			return nil, err
		}
		previews, err := f.previews.Rerun(ctx, gh, j)
		return append(jobs, previews...), err
	case flow.Retest:
		return f.retest(ctx, gh, j)
	case flow.Route, flow.Work, flow.Resume, flow.Conclude:
		return f.tickets.Do(ctx, job)
	case flow.OnPull:
		return f.reviews.Do(ctx, gh, job)
	}
	return f.Gitops.Do(ctx, gh, job)
}
