package review

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/markdown"
)

// How long an assignment waits for earlier tests to end. What is left of them, the next test ends.
const cancelPatience = 5 * time.Second

// assignment is what is known when a pull request's head may need a tester.
type assignment struct {
	*scene
	job     flow.Assign // without a request that does not count
	checks  []github.Check
	reviews github.Reviews
	stopped int64 // a /clawup stop that was written after the request, and handled before it
}

func (f *Flow) assign(ctx context.Context, gh *github.Client, job flow.Assign) ([]flow.Job, error) {
	a := assignment{job: job}
	var answer *flow.Answer
	var reading errgroup.Group
	var comments github.Thread
	if command := job.Asked.Answers; command.Comment != 0 {
		reading.Go(func() (err error) {
			if comments, err = gh.Thread(ctx, job.Number); err != nil {
				return err
			}
			if answer = flow.AnswerIn(comments, gh, command); answer.Begun() {
				return nil
			}
			if err := answer.Promise(ctx, "Looking for a tester."); !github.IsRefusal(err) {
				return err
			}
			return nil
		})
	}
	s, err := f.look(ctx, gh, job.Pull, func(s *scene) (err error) {
		a.checks, err = gh.Checks(ctx, flow.TestCheck, s.facts.Head)
		return err
	}, func(*scene) (err error) {
		a.reviews, err = gh.Reviews(ctx, job.Number)
		return err
	})
	defer s.close()
	if err := reading.Wait(); err != nil {
		return nil, err
	} else if answer.Given() {
		answer, a.job = nil, flow.Assign{Pull: job.Pull}
	}
	if isInvalid(err) && answer != nil {
		return nil, answer.Give(ctx, "No test was started, because "+fleetIsInvalid)
	} else if err != nil {
		return nil, err
	} else if s == nil {
		return nil, answer.Give(ctx, "No agent tests this repo. Add it to `work.repos` in the fleet's manifest.")
	}
	a.scene = s
	if a.stopped, err = s.lastStop(ctx, comments, job.Asked.Answers.Comment); err != nil {
		return nil, err
	}
	refusal := a.refusal()
	if refusal != "" {
		a.job = flow.Assign{Pull: job.Pull}
	}
	test, err := f.settleTest(ctx, a)
	if err != nil {
		return nil, err
	} else if test.Check == 0 {
		return nil, answer.Give(ctx, cmp.Or(refusal, fmt.Sprintf("The test of %.7s has ended. Its result is in the check `%s`.", s.facts.Head, flow.TestCheck)))
	}
	return []flow.Job{test}, answer.Give(ctx, cmp.Or(refusal, fmt.Sprintf("%s is testing %.7s. The verdict will be a review, and the check `%s`.",
		markdown.Code(test.Agent), test.Commit, flow.TestCheck)))
}

// refusal says why the request, if there is one, cannot be granted.
func (a assignment) refusal() string {
	switch named := a.job.Agent; {
	case a.job.Asked.Commit == "":
	case a.stopped != 0:
		return "No test was started, because a `/clawup stop` came after this command."
	case !a.facts.Open:
		return "This pull request is closed, so it is not tested."
	case a.facts.Draft:
		return "This pull request is a draft. Mark it as ready for review first."
	case a.job.Asked.Commit != a.facts.Head:
		return fmt.Sprintf("The head has moved from %.7s to %.7s since you asked. Read the new commit, and ask again.", a.job.Asked.Commit, a.facts.Head)
	case len(a.fleet.Testers()) == 0:
		return "The fleet has no enabled agent with the role `tester`."
	case len(a.testers()) == 0:
		return testNeedsTester.summary
	case named != "" && !slices.Contains(a.testers(), named):
		return markdown.Code(markdown.Cut(named, 100)) + " cannot test this pull request. It takes an enabled agent with the role `tester` that did not write it."
	}
	return ""
}
