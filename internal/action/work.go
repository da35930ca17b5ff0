package action

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/dispatch"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/nap"
)

const (
	maxTries = 3
	// A rate limit that lasts longer fails the step, since a runner is paid for by the minute.
	longestWait = 2 * time.Minute
)

// work runs jobs side by side, so that an apply delays no plan, and the followers of each in turn.
func (r *run) work(ctx context.Context, jobs []flow.Job) {
	var group sync.WaitGroup
	for _, job := range jobs {
		group.Go(func() { r.follow(ctx, job) })
	}
	group.Wait()
}

func (r *run) follow(ctx context.Context, job flow.Job) {
	next, err := r.do(ctx, r.gh, job)
	if !github.IsForbidden(err) { // that is GitHub's word on this repo, and has a mend
		err = r.discreet(err)
	}
	switch _, applies := job.(flow.Apply); {
	case err != nil && refreshes(job):
		r.console.say("warning", "The plan of an open pull request may be out of date: "+explain(err).Error())
	case applies:
		r.tellApply(ctx, err)
	default:
		r.report.fail(err)
	}
	for _, job := range next {
		r.follow(ctx, job)
	}
}

// refreshes reports whether a job is only a push's courtesy to open pull requests, on which its result does not depend.
func refreshes(job flow.Job) bool {
	plan, _ := job.(flow.PlanPull)
	_, lists := job.(flow.RefreshPlans)
	return lists || plan.Refresh
}

func (r *run) do(ctx context.Context, gh *github.Client, job flow.Job) (next []flow.Job, err error) {
	began := time.Now()
	err = r.retry(ctx, func() (err error) {
		next, err = r.flows.Do(ctx, gh, job)
		return err
	})
	if err != nil {
		return nil, err
	}
	r.log.Info("job done", "job", job.Kind(), "took", time.Since(began).Round(time.Millisecond))
	if r.part != ticketsPart { // only the tickets' workflow has their concurrency group
		next = slices.DeleteFunc(next, isOfPass)
	}
	return next, nil
}

func (r *run) retry(ctx context.Context, do func() error) error {
	for try, pause := 1, r.pause; ; try, pause = try+1, 4*pause {
		err, wait := do(), pause
		if until, limit := dispatch.Limited(err); limit != nil {
			wait = time.Until(until)
		}
		if err == nil || try == maxTries || wait > longestWait || github.IsForbidden(err) || ctx.Err() != nil {
			return err
		}
		r.log.Warn("trying again", "error", err)
		if !nap.For(ctx, wait) {
			return ctx.Err()
		}
	}
}

// explain adds the mend to an error that has one in the workflow.
func explain(err error) error {
	switch {
	case github.IsForbidden(err):
		return fmt.Errorf("%w\nThe job's token lacks a permission: compare its permissions with those of clawup's example workflows", err)
	case errors.Is(err, context.Canceled):
		return errors.New("the run was cancelled, and is safe to run again")
	}
	return err
}
