package review

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/run"
)

// testEnd is a way for the check run to end with no verdict. None is neutral, which would satisfy a required check.
type testEnd struct {
	conclusion     github.Conclusion
	title, summary string
}

// Error makes it the reason why a test goes no further.
func (e *testEnd) Error() string { return e.title }

const testAgain = "To try again, use the re-run button or comment `/clawup test`."

var (
	testSuperseded = &testEnd{github.Cancelled, "Superseded", "A newer commit, base, description or request has taken this test's place."}
	testSetAside   = &testEnd{github.Cancelled, "Not tested", "The pull request was closed or made a draft. The test starts again when it is ready."}
	testStopped    = &testEnd{github.Cancelled, "Stopped", "This test was stopped. " + testAgain}

	testNeedsWriter = &testEnd{github.ActionRequired, "Waiting for someone with write access",
		"This pull request is from a fork, or its author has no write access, so no agent has seen it. " +
			"If you have write access, read the change and then comment `/clawup test`. That allows this commit only."}
	testNeedsTester = &testEnd{github.ActionRequired, "No tester but its author",
		"An agent does not test its own pull request, and the fleet has no other enabled agent with the role `tester`."}
	testsUsedUp = &testEnd{github.ActionRequired, "Tested too often",
		"The pull request keeps changing while its commit does not, so no further test starts by itself. " + testAgain}
)

func brokenTest(title, why string) *testEnd {
	return &testEnd{github.Failure, title, why + "\n\n" + testAgain}
}

func (e *testEnd) ended(check github.Check) bool {
	return check.Conclusion == e.conclusion && check.Title == e.title
}

func (e *testEnd) post(ctx context.Context, gh *github.Client, check github.Check) error {
	check.Conclusion, check.Title, check.Summary = e.conclusion, e.title, e.summary
	return gh.PostCheck(ctx, &check)
}

// close ends a check run, unless it has ended.
func (e *testEnd) close(ctx context.Context, gh *github.Client, id int64) error {
	check, err := gh.Check(ctx, id)
	if err != nil || check.Conclusion != github.InProgress {
		return err
	}
	return e.post(ctx, gh, check)
}

// testCheckOf picks a pull request's newest among a commit's check runs. Its ID is zero if there is none.
func testCheckOf(checks []github.Check, pull int) github.Check {
	if i := slices.IndexFunc(checks, func(c github.Check) bool { return flow.ParseTestTag(c.ExternalID).Pull == pull }); i >= 0 {
		return checks[i]
	}
	return github.Check{}
}

func testUnderWay(check github.Check) bool {
	return check.ID != 0 && check.Conclusion == github.InProgress
}

// How many of a pull request's commits are searched for a forgotten check run.
const mostSwept = 20

// closeForgottenTests closes what an Assign has left in progress if it died, and the head moved before its retry: no job or run knows of that.
// It looks back as far as the last test that has ended.
func closeForgottenTests(ctx context.Context, gh *github.Client, job flow.Test) error {
	commits, err := gh.PullCommits(ctx, job.Number)
	if err != nil {
		return err
	}
	end := max(0, slices.Index(commits, job.Commit))
	for _, commit := range slices.Backward(commits[max(0, end-mostSwept):end]) {
		checks, err := gh.Checks(ctx, flow.TestCheck, commit)
		check := testCheckOf(checks, job.Number)
		if err == nil && check.ID == 0 {
			continue
		} else if err != nil || !testUnderWay(check) || check.ID > job.Check {
			return err
		} else if err := testSuperseded.post(ctx, gh, check); err != nil {
			return err
		}
	}
	return nil
}

const testRunForm = "test-%d-%d" // the check run, and which of its runs this is

// checkOfRun is zero for a run that is no test.
func checkOfRun(info run.Info) (check int64) {
	_, _ = fmt.Sscanf(info.ID, testRunForm, &check, new(int))
	return check
}

// cancelTests ends the agents' tests of the pull request, but for those that spare is true for, and closes their check runs.
func (s *scene) cancelTests(ctx context.Context, spare func(check int64) bool, agents ...string) error {
	stopped, err := s.runs.Cancel(ctx, s.subject(), func(info run.Info) bool { return checkOfRun(info) == 0 || spare(checkOfRun(info)) }, agents...)
	for _, info := range stopped {
		if check := checkOfRun(info); check != 0 {
			err = errors.Join(err, testSuperseded.close(ctx, s.gh, check))
		}
	}
	return err
}
