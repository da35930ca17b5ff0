package review

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/run"
)

func (f *Flow) stop(ctx context.Context, gh *github.Client, job flow.Stop) error {
	asked := job.Asked != flow.Request{}
	var facts github.Pull
	var checks []github.Check
	var checksErr error
	var reading errgroup.Group
	reading.Go(func() (err error) {
		facts, err = gh.Pull(ctx, job.Number)
		return err
	})
	if job.Asked.Commit != "" { // which is nearly always still the head
		reading.Go(func() error {
			checks, checksErr = gh.Checks(ctx, flow.TestCheck, job.Asked.Commit)
			return nil
		})
	}
	answer, err := flow.FindAnswer(ctx, gh, job.Asked.Answers)
	readErr := reading.Wait()
	if err != nil || answer.Given() {
		return err
	} else if readErr != nil || !asked && facts.Open && !facts.Draft {
		return readErr
	}
	// A later try leaves alone what was started after the command.
	again := answer.Begun()
	var stopped []string
	// The check run comes first, and needs neither fleet nor host: with that closed, a test posts nothing and ends its own run.
	if !again {
		if facts.Head != job.Asked.Commit || checksErr != nil {
			if checks, err = gh.Checks(ctx, flow.TestCheck, facts.Head); err != nil {
				return err
			}
		}
		if stopped, err = stopTest(ctx, gh, testCheckOf(checks, facts.Number), asked); err != nil {
			return err
		}
		// The resolver reads the stop from this answer, so it must not wait for a host.
		if err := answer.Promise(ctx, "Stopping."); err != nil && !github.IsRefusal(err) {
			return err
		}
	}
	runs, err := f.stopRuns(ctx, gh, job, func(info run.Info) bool { return again && info.Began.After(job.Asked.At) })
	if err != nil {
		return errors.Join(err, answer.Promise(ctx, "A test that was under way will post nothing, but clawup could not reach every agent, so a run may go on. "+
			"If this comment does not change, ask again."))
	}
	for _, info := range runs {
		stopped = append(stopped, info.Agent)
	}
	return answer.Give(ctx, answerToStop(stopped, again))
}

// stopTest closes the head's check run if it is in progress, and returns its agent.
func stopTest(ctx context.Context, gh *github.Client, check github.Check, asked bool) (agents []string, _ error) {
	end := testSetAside
	if !testUnderWay(check) {
		return nil, nil
	} else if asked {
		end = testStopped
	}
	return []string{flow.ParseTestTag(check.ExternalID).Agent}, end.post(ctx, gh, check)
}

func (f *Flow) stopRuns(ctx context.Context, gh *github.Client, job flow.Stop, spare func(run.Info) bool) ([]run.Info, error) {
	s, err := f.look(ctx, gh, job.Pull)
	defer s.close()
	if s == nil {
		return nil, err
	}
	// Only these can have a run on it, and a large fleet has many other hosts.
	agents := slices.Concat(s.authors, s.formerTesters())
	for _, a := range slices.Concat(s.fleet.Testers(), s.fleet.Resolvers()) {
		agents = append(agents, a.Name)
	}
	if len(agents) == 0 {
		return nil, nil
	}
	stopped, err := s.runs.Cancel(ctx, s.subject(), spare, agents...)
	for _, info := range stopped {
		if check := checkOfRun(info); check != 0 && info.Head != s.facts.Head {
			err = errors.Join(err, testSuperseded.close(ctx, gh, check))
		}
	}
	if err == nil && !s.facts.Open {
		err = s.runs.Forget(ctx, s.subject(), agents...)
	}
	return stopped, errors.Join(err, s.forestallTest(ctx, job.Asked))
}

// forestallTest marks a head that has no check run yet as stopped, since the event of its push may come after the command.
func (s *scene) forestallTest(ctx context.Context, asked flow.Request) error {
	if asked.Commit != s.facts.Head || !s.ready() || len(s.fleet.Testers()) == 0 {
		return nil
	}
	checks, err := s.gh.Checks(ctx, flow.TestCheck, s.facts.Head)
	if err != nil || len(checks) > 0 {
		return err
	}
	return testStopped.post(ctx, s.gh, github.Check{Name: flow.TestCheck, Commit: s.facts.Head, ExternalID: flow.TestTag{Pull: s.pull.Number}.String()})
}

// lastStop is the newest /clawup stop of a person with write access that follows a comment, or zero.
func (s *scene) lastStop(ctx context.Context, comments github.Thread, after int64) (int64, error) {
	stops, seen := flow.Stops(comments), map[string]bool{}
	for _, comment := range slices.Backward(slices.Sorted(maps.Keys(stops))) {
		by := stops[comment]
		if comment <= after || seen[by] || s.isAgent(by) {
			continue
		}
		seen[by] = true
		if writes, err := s.gh.CanWrite(ctx, by); err != nil || writes {
			return comment, err
		}
	}
	return 0, nil
}

func answerToStop(agents []string, again bool) string {
	const next = " A push or `/clawup test` starts the tester again. The resolver waits for `/clawup resolve`."
	if len(agents) == 0 && again {
		return "Stopped." + next
	} else if len(agents) == 0 {
		return "No agent is working on this pull request." + next
	}
	slices.Sort(agents)
	agents = slices.Compact(agents)
	for i, agent := range agents {
		agents[i] = markdown.Code(agent)
	}
	return "Stopped the work of " + strings.Join(agents, " and ") + "." + next
}
