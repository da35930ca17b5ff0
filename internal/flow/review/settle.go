package review

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
)

// ruling is what a pull request's head calls for.
type ruling struct {
	last github.Check // the pull request's newest on the head
	void bool         // last was made for another base or description

	// At most one of these is set.
	starts bool
	goesOn bool     // last is under way, and still wanted
	waits  *testEnd // why none can start
}

// rule calls nobody.
func (a assignment) rule() ruling {
	r := ruling{last: testCheckOf(a.checks, a.job.Number)}
	r.void = a.facts.Open && outdated(r.last, a.facts) // a merged one keeps the approval that it was merged with
	switch asked := a.job.Asked; {
	case !a.ready():
	case !r.void && !needsTest(r.last, asked):
		r.goesOn = testUnderWay(r.last)
	case len(a.fleet.Testers()) == 0:
	case len(a.testers()) == 0:
		r.waits = testNeedsTester
	case !a.admits(asked):
		r.waits = testNeedsWriter
	case asked.ID() == 0 && testsUnasked(a.checks, a.job.Number) >= mostTestsUnasked:
		r.waits = testsUsedUp
	default:
		r.starts = true
	}
	return r
}

// needsTest decides, from the pull request's newest check run on its head, whether to start another.
func needsTest(last github.Check, asked flow.Request) bool {
	switch {
	case last.ID == 0:
		return true
	case asked.ID() != 0:
		return asked.ID() != flow.ParseTestTag(last.ExternalID).Request
	case asked.Commit != "":
		return last.Conclusion != github.InProgress
	}
	return slices.ContainsFunc([]*testEnd{testSuperseded, testSetAside, testNeedsWriter, testNeedsTester}, func(e *testEnd) bool { return e.ended(last) })
}

// settleTest makes GitHub and the hosts agree with the head. It returns the test that is to run, or else the zero one.
func (f *Flow) settleTest(ctx context.Context, a assignment) (test flow.Test, err error) {
	r := a.rule()
	test = flow.Test{Pull: a.job.Pull, Commit: a.facts.Head}
	if r.goesOn { // the job that made it may have died before it could hand the test on
		test.Check, test.Agent = r.last.ID, flow.ParseTestTag(r.last.ExternalID).Agent
	} else if r.starts {
		if test.Agent = a.job.Agent; test.Agent == "" {
			test.Agent = a.pickTester(ctx)
		}
	}

	var group errgroup.Group
	group.Go(func() error {
		return f.withdraw(ctx, a.scene, a.reviews, fmt.Sprintf("This approval was given before the current test of %.7s.", a.facts.Head),
			func(review github.Review) bool {
				return review.State == github.StateApproved && (r.starts || r.void || review.Commit != a.facts.Head)
			})
	})
	if !r.starts && !r.void && r.last.Conclusion == github.Success { // the branch was set back to a commit that has passed
		group.Go(func() error { return f.withdrawObjections(ctx, a.scene, a.reviews) })
	}
	if had, keep := a.formerTesters(), test.Check; len(had) > 0 {
		group.Go(func() error {
			short, cancel := context.WithTimeout(ctx, cancelPatience)
			defer cancel()
			if err := a.cancelTests(short, func(check int64) bool { return check == keep }, had...); err != nil {
				f.Log.Warn("an earlier test could not be cancelled yet", "pull", a.subject(), "error", err)
			}
			return nil
		})
	}
	if r.starts {
		group.Go(func() error { return f.labelTester(ctx, a.scene, test.Agent) })
	}
	if !r.goesOn {
		test.Check, err = a.postRuling(ctx, r, test.Agent)
	}
	return test, errors.Join(err, group.Wait())
}

// postRuling brings the head's check runs up to date, and returns that of the test which starts, or zero.
func (a assignment) postRuling(ctx context.Context, r ruling, tester string) (int64, error) {
	if (r.starts || r.void) && testUnderWay(r.last) {
		if err := testSuperseded.post(ctx, a.gh, r.last); err != nil {
			return 0, err
		}
	}
	tag := flow.TestTag{Pull: a.job.Number, Request: a.job.Asked.ID()}
	check := github.Check{Name: flow.TestCheck, Commit: a.facts.Head, ExternalID: tag.String()}
	if r.starts {
		tag.Agent, tag.Basis = tester, basisOf(a.facts)
		check.ExternalID = tag.String()
		check.Title, check.Summary = tester+" is testing", "The repo's checks run first. Then the agent judges the change against its acceptance criteria."
		err := a.gh.PostCheck(ctx, &check)
		return check.ID, err
	}
	// GitHub counts a commit's newest check run, so a guest could otherwise hide another pull request's verdict.
	if r.waits != nil && !r.waits.ended(r.last) && (len(a.checks) == 0 || a.checks[0].ID == r.last.ID) {
		return 0, r.waits.post(ctx, a.gh, check)
	}
	return 0, nil
}
