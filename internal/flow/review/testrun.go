package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/run"
)

// A run repeats its results, so a missing tool or a lost working copy is tried again in a new one.
const runsPerTest = 2

// lacksToolError says that a command found no program of some name on the host.
type lacksToolError struct{ command run.Command }

func (e *lacksToolError) Error() string { return "the host lacks " + e.command.Tool }

// judge has the checks run and the agent give its verdict.
func (t *testTry) judge(ctx context.Context) (v testVerdict, err error) {
	if !slices.Contains(t.testers(), t.job.Agent) {
		return v, brokenTest("The tester is gone", markdown.Code(t.job.Agent)+" can no longer test this pull request.")
	}
	for number := 1; ; number++ {
		v, err = t.runOnce(ctx, fmt.Sprintf(testRunForm, t.job.Check, number))
		lack, lacks := errors.AsType[*lacksToolError](err)
		gone := errors.Is(err, run.ErrGone) || errors.Is(err, run.ErrFinished)
		failure, failed := errors.AsType[*run.TaskError](err)
		switch {
		case (lacks || gone) && number < runsPerTest:
			continue
		case lacks:
			err = brokenTest("The tester's host lacks a tool", fmt.Sprintf("The commit was not judged: %s needs %s, which the host of %s lacks. %s "+
				"Add the tool to the agent's `deps`, or install it under `work.setup`.", markdown.Code(markdown.Cut(lack.command.Command, 200)),
				markdown.Code(markdown.Cut(lack.command.Tool, 100)), markdown.Code(t.job.Agent), hostsFault))
		case gone:
			err = brokenTest("The tester's host failed", "The commit was not judged: the working copy was lost. "+hostsFault)
		case failed:
			t.flow.Log.Warn("a tester gave no verdict", "pull", t.subject(), "agent", t.job.Agent, "error", err)
			err = brokenTest("The tester gave no verdict", v.withoutVerdict(failure))
		case errors.Is(err, run.ErrLocal):
			err = brokenTest("The tester cannot run checks", "The commit was not judged: "+run.ErrLocal.Error()+".")
		case errors.Is(err, run.ErrCancelled):
			if err = t.stillWanted(ctx); err == nil {
				err = testStopped
			}
		}
		return v, err
	}
}

func (t *testTry) runOnce(ctx context.Context, id string) (v testVerdict, err error) {
	watched, stop := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer stop(nil)
	opened := make(chan struct{}, 1)
	watching.Go(func() { t.watch(watched, opened, stop) })

	r, err := t.openRun(watched, id)
	if err == nil {
		defer r.Close()
		opened <- struct{}{}
		if err = t.endWait(ctx); err == nil {
			v, err = t.ask(watched, r)
		}
	}
	if end, over := errors.AsType[*testEnd](context.Cause(watched)); over {
		return v, cmp.Or(t.tidy(ctx, github.Review{}), error(end))
	}
	_, lacks := errors.AsType[*lacksToolError](err)
	_, failed := errors.AsType[*run.TaskError](err)
	if r != nil && (err == nil || lacks || failed || errors.Is(err, run.ErrGone) || errors.Is(err, run.ErrLocal)) {
		// The run's results outlast this, and its place is free at once for the resolver.
		if err := r.FinishAfter(ctx, err); err != nil {
			t.flow.Log.Warn("a test's run could not be finished, and frees its place by itself", "pull", t.subject(), "error", err)
		}
	}
	return v, err
}

// watch also asks as soon as the run is open: a cancellation just before that has found no run.
func (t *testTry) watch(ctx context.Context, opened <-chan struct{}, stop context.CancelCauseFunc) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-opened:
		case <-time.After(cmp.Or(t.flow.WatchEvery, time.Minute)):
		}
		if end, over := errors.AsType[*testEnd](t.stillWanted(ctx)); over {
			stop(end)
		}
	}
}

func (t *testTry) openRun(ctx context.Context, id string) (*run.Run, error) {
	spec := t.spec(t.job.Agent, id)
	spec.NoWait = true
	r, err := t.runs.Open(ctx, spec)
	if !errors.Is(err, run.ErrBusy) {
		return r, err
	}
	// What is in the way may be an earlier test of this pull request.
	if err := t.cancelTests(ctx, func(check int64) bool { return check >= t.job.Check }, t.job.Agent); err != nil {
		return nil, err
	}
	spec.NoWait = false
	return t.runs.Open(ctx, spec)
}

func (t *testTry) ask(ctx context.Context, r *run.Run) (v testVerdict, err error) {
	v = testVerdict{job: t.job, public: !t.facts.Repo.Private, withheld: t.withheld}
	if v.report, err = r.Check(ctx, t.checks()); err != nil {
		return v, err
	} else if command, missing := v.report.MissingTool(); missing {
		return v, &lacksToolError{command}
	}
	_, err = r.Ask(ctx, testTask(t.brief.with(v.report), &v.testResult))
	v.tokens = r.Tokens()
	return v, err
}
