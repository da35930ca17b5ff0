package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/nap"
	"github.com/clawup/clawup/internal/run"
)

var testPauses = []time.Duration{10 * time.Second, 20 * time.Second, 30 * time.Second, time.Minute}

// testTry is one try of a test.
type testTry struct {
	*scene
	flow     *Flow
	job      flow.Test
	check    github.Check
	brief    testBrief
	withheld string // why the brief lacks an issue that the pull request closes
}

// test makes its own retries, because the Action has no queue, and because the last one must close the check run.
func (f *Flow) test(ctx context.Context, gh *github.Client, job flow.Test) ([]flow.Job, error) {
	var sweeping sync.WaitGroup
	defer sweeping.Wait()
	sweeping.Go(func() {
		if err := closeForgottenTests(ctx, gh, job); err != nil && !github.IsRefusal(err) && ctx.Err() == nil {
			f.Log.Warn("the check runs of earlier commits could not be closed", "repo", job.Repo, "pull", job.Number, "error", err)
		}
	})
	pauses := f.Pauses
	if pauses == nil {
		pauses = testPauses
	}
	for ; ; pauses = pauses[1:] {
		next, err := f.tryTest(ctx, gh, job)
		if err == nil || github.IsRateLimit(err) || ctx.Err() != nil {
			return next, err
		}
		if end, ok := errors.AsType[*testEnd](err); ok {
			return endTest(ctx, gh, job, end)
		} else if why := whyPaused(err); why != "" {
			return nil, awaitBudget(ctx, gh, job, why)
		}
		f.Log.Warn("a test broke", "repo", job.Repo, "pull", job.Number, "agent", job.Agent, "triesLeft", len(pauses), "error", err)
		if len(pauses) == 0 {
			return endTest(ctx, gh, job, endOfBroken(err))
		}
		if !nap.For(ctx, pauses[0]) {
			return nil, context.Cause(ctx)
		}
	}
}

// endTest closes the check run. If the pull request has changed and no other job has seen to that, its event may be lost, so an Assign follows.
func endTest(ctx context.Context, gh *github.Client, job flow.Test, end *testEnd) (next []flow.Job, _ error) {
	check, err := gh.Check(ctx, job.Check)
	if err != nil || !testUnderWay(check) {
		return nil, err
	} else if end == testSuperseded || end == testSetAside {
		next = []flow.Job{flow.Assign{Pull: job.Pull}}
	}
	return next, end.post(ctx, gh, check)
}

// endOfBroken shows no error's text, which may hold an address.
func endOfBroken(err error) *testEnd {
	if fault, ok := errors.AsType[*run.HostError](err); ok {
		return brokenTest("The tester's host failed", "The commit was not judged: "+markdown.Text(fault.Reason)+". "+hostsFault)
	}
	return brokenTest("The test could not be run", "The commit was not judged, because of an error that is in clawup's log.")
}

const hostsFault = "That is the host's fault, and says nothing of the pull request."

// tryTest returns a testEnd as its error if the test is over with no verdict.
func (f *Flow) tryTest(ctx context.Context, gh *github.Client, job flow.Test) ([]flow.Job, error) {
	t := &testTry{flow: f, job: job}
	var reviews github.Reviews
	var issues []github.ClosedIssue
	var threads []github.ReviewThread
	var issuesErr error
	var reading errgroup.Group
	reading.Go(func() (err error) {
		t.check, err = gh.Check(ctx, job.Check)
		return err
	})
	reading.Go(func() (err error) {
		reviews, err = gh.Reviews(ctx, job.Number)
		return err
	})
	reading.Go(func() (err error) {
		threads, err = gh.ReviewThreads(ctx, job.Number)
		return err
	})
	reading.Go(func() error {
		if issues, issuesErr = gh.ClosedIssues(ctx, job.Number); github.IsRefusal(issuesErr) {
			return nil
		}
		return issuesErr
	})
	s, err := f.look(ctx, gh, job.Pull)
	defer s.close()
	if err = errors.Join(err, reading.Wait()); err != nil {
		return nil, err
	} else if t.scene = s; s == nil {
		return nil, &testEnd{github.Cancelled, "No longer a work repo", "The fleet's manifest no longer lists this repo."}
	}
	review, posted := reviewOfCheck(reviews, job.Check)
	if posted && t.check.Conclusion == outcomeOf(review).conclusion() { // all is done but for handing on
		return t.followers(review), nil
	} else if end := t.unwanted(s.facts, t.check); end != nil {
		return nil, cmp.Or(t.tidy(ctx, review), error(end))
	}
	if !posted {
		asked := flow.ParseTestTag(t.check.ExternalID).Request != 0
		if issues, t.withheld, err = s.issuesToJudge(ctx, issues, issuesErr, asked); err != nil {
			return nil, err
		}
		t.brief = briefOf(s.facts, issues, threads)
		v, err := t.judge(ctx)
		if err != nil {
			return nil, err
		} else if review, err = t.post(ctx, v); err != nil {
			return nil, err
		}
	}
	if err := t.conclude(ctx, review, reviews); err != nil {
		return nil, err
	}
	return t.followers(review), nil
}

// followers exist because clawup's own review starts nothing by its webhook.
func (t *testTry) followers(review github.Review) []flow.Job {
	if outcomeOf(review) == testFailed {
		return []flow.Job{flow.Triage{Pull: t.job.Pull}}
	}
	return nil
}

// unwanted says why the test must go no further, if so.
func (t *testTry) unwanted(facts github.Pull, check github.Check) *testEnd {
	switch {
	case facts.Head != t.job.Commit || outdated(check, facts):
		return testSuperseded
	case !facts.Open || facts.Draft:
		return testSetAside
	case check.Conclusion != github.InProgress:
		return testStopped
	}
	return nil
}

// stillWanted asks GitHub again. Its error is a testEnd if the answer is no.
func (t *testTry) stillWanted(ctx context.Context) error {
	var check github.Check
	var reading errgroup.Group
	reading.Go(func() (err error) {
		check, err = t.gh.Check(ctx, t.job.Check)
		return err
	})
	facts, err := t.gh.Pull(ctx, t.job.Number)
	if err = errors.Join(err, reading.Wait()); err != nil {
		return err
	} else if end := t.unwanted(facts, check); end != nil {
		return end
	}
	return nil
}

// tidy ends what an earlier try of a test that is no longer wanted may have left: its run, and its approval.
func (t *testTry) tidy(ctx context.Context, review github.Review) error {
	short, cancel := context.WithTimeout(ctx, cancelPatience)
	defer cancel()
	_, err := t.runs.Cancel(short, t.subject(), func(info run.Info) bool { return checkOfRun(info) != t.job.Check }, t.job.Agent)
	if err != nil {
		t.flow.Log.Warn("a test's run could not be cancelled, and ends at its time limit", "pull", t.subject(), "error", err)
	}
	return t.withdrawApproval(ctx, review)
}

func (t *testTry) withdrawApproval(ctx context.Context, review github.Review) error {
	return t.flow.withdraw(ctx, t.scene, github.Reviews{review}, fmt.Sprintf("The test of %.7s was overtaken.", t.job.Commit),
		func(r github.Review) bool { return r.State == github.StateApproved })
}

// conclude gives the check run the review's outcome. It comes last, so a test that is killed before it is taken up again.
func (t *testTry) conclude(ctx context.Context, review github.Review, earlier github.Reviews) error {
	if review.State == github.StateApproved { // a push just now would have found no approval to dismiss
		err := t.stillWanted(ctx)
		if _, over := errors.AsType[*testEnd](err); over {
			err = cmp.Or(t.withdrawApproval(ctx, review), err)
		}
		if err != nil {
			return err
		}
	}
	outcome := outcomeOf(review)
	if outcome != testFailed {
		if err := t.flow.withdrawObjections(ctx, t.scene, earlier); err != nil {
			return err
		}
	}
	t.check.Conclusion, t.check.Title, t.check.Summary = outcome.conclusion(), outcome.title(), review.Text
	return t.gh.PostCheck(ctx, &t.check)
}
