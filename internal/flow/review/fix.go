package review

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/run"
	"github.com/clawup/clawup/internal/words"
)

// How often the agent gets its commit back to mend.
const mostMends = 2

// work takes a round as far as its push. Once that is made, it needs no host.
func (d *desk) work(ctx context.Context, r *round) (err error) {
	if r.Decided && r.Commit == "" {
		return nil
	} else if r.Decided {
		if pushed, err := d.isPushed(ctx, r); err != nil {
			return err
		} else if pushed {
			d.release(ctx, r)
			return nil
		}
	}
	if agent := d.fleet.Resolver(r.Agent); agent == nil || agent.Name != r.Agent {
		return run.ErrGone
	}
	if err := d.mayGoOn(r); err != nil {
		d.release(ctx, r)
		return err
	}
	spec, token := d.spec(r.Agent, r.Run), d.gh.Token
	spec.Repo.Token = func(ctx context.Context) (string, error) { return token(ctx) }
	job, err := d.runs.Open(ctx, spec)
	if err != nil {
		return err
	}
	defer job.Close()
	defer func() {
		// Without this, the place is free a few minutes later.
		if errors.Is(err, run.ErrMoved) || errors.Is(err, errHeld) {
			_ = job.Finish(ctx)
		} else if _, failed := d.setbackOf(err); err == nil || failed || errors.Is(err, run.ErrGone) {
			_ = job.FinishAfter(ctx, err)
		}
	}()
	if !r.Decided {
		if err := d.decide(ctx, job, r); err != nil {
			return err
		}
		if err := d.refresh(ctx); err != nil {
			return err
		}
		if err := d.mayGoOn(r); err != nil {
			return err
		}
		r.Decided = true
		d.ledger.fit()
		if err := d.post(ctx, r.underWay()); err != nil || r.Commit == "" {
			return err
		}
	}
	token = d.gh.PushToken
	if err = job.Push(ctx, run.Push{Commit: r.Commit, Branch: d.facts.HeadBranch}); errors.Is(err, run.ErrMoved) {
		// Someone may have pushed on top of a push whose reply was lost.
		if pushed, lookErr := d.isPushed(ctx, r); pushed || lookErr != nil {
			return lookErr
		}
	}
	return err
}

func (d *desk) isPushed(ctx context.Context, r *round) (bool, error) {
	if d.facts.Head == r.Commit { // the branch is often deleted after a merge
		return true, nil
	}
	return d.gh.BranchHolds(ctx, d.facts.HeadBranch, r.Commit)
}

// release ends what an earlier try has left of the round's run. If its host is down, the run's own deadlines hold.
func (d *desk) release(ctx context.Context, r *round) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	_, _ = d.runs.Cancel(ctx, d.subject(), func(i run.Info) bool { return i.ID != r.Run }, r.Agent)
}

func (d *desk) mayGoOn(r *round) error {
	switch {
	case d.heldBecause() != "":
		return errHeld
	case d.facts.Head != r.Head:
		return run.ErrMoved
	case !d.wanted():
		return errHeld
	}
	return nil
}

// decide gets a decision on each point, and a commit that agrees with them and fails no check that the head passes.
func (d *desk) decide(ctx context.Context, job *run.Run, r *round) error {
	for i, part := range slices.Collect(slices.Chunk(r.Points, pointsPerTask)) {
		if _, err := job.Ask(ctx, d.fixTask(i, part, len(r.Points))); err != nil {
			return err
		}
	}
	login, err := d.gh.Login(ctx)
	if err != nil {
		return err
	}
	draft := run.Draft{Message: "Address review comments", Name: r.Agent, Email: login + "@users.noreply.github.com"}
	for mends, last := 0, ""; ; mends++ {
		if !slices.ContainsFunc(r.Points, func(p point) bool { return p.Outcome != declined }) {
			return nil // whatever the agent has edited is left behind
		}
		draft.Step = fmt.Sprint("fix-", mends)
		commit, err := job.Commit(ctx, draft)
		if err != nil {
			return err
		}
		var failures []failedCheck
		if commit.ID != "" {
			if failures, err = d.failedChecks(ctx, job, commit.ID); err != nil {
				return err
			}
		}
		// An agent that got its commit back and changed nothing has had its say.
		if commit.ID != "" && len(failures) == 0 || mends == mostMends || mends > 0 && commit.ID == last {
			return r.accept(commit.ID, failures)
		}
		if _, err := job.Ask(ctx, mendTask(mends+1, r.Points, failures)); err != nil {
			return err
		}
		last = commit.ID
	}
}

// failedCheck is a command that the agent's commit does not pass.
type failedCheck struct {
	Command      string     `json:"command"`
	Status       run.Status `json:"status"`
	PassedBefore bool       `json:"passedBeforeYourChange"`
	Output       string     `json:"output,omitempty"`
}

// failedChecks checks the head too, but only if the commit fails.
func (d *desk) failedChecks(ctx context.Context, job *run.Run, commit string) (failures []failedCheck, _ error) {
	checks := d.checks()
	checks.Commit = commit
	now, err := job.Check(ctx, checks)
	if err != nil || now.Passed() {
		return nil, err
	}
	before, err := job.Check(ctx, d.checks())
	if err != nil {
		return nil, err
	}
	if missing, ok := before.MissingTool(); ok {
		return nil, setback(fmt.Sprintf("The checks cannot run, because the agent's host lacks %s.", markdown.Code(missing.Tool)))
	}
	for i, c := range now.Commands {
		if c.Status != run.Passed {
			failures = append(failures, failedCheck{c.Command, c.Status, before.Commands[i].Status == run.Passed, c.Output})
		}
	}
	return failures, nil
}

// accept takes the agent's last commit, unless that is empty or makes the checks worse.
func (r *round) accept(commit string, failures []failedCheck) error {
	var broken, still []string
	for _, f := range failures {
		if command := markdown.Cut(f.Command, 200); f.PassedBefore {
			broken = append(broken, command)
		} else {
			still = append(still, command)
		}
	}
	switch {
	case commit == "":
		return setback("The agent claimed a fix and changed no file.")
	case len(broken) > 0:
		return setback("The agent's commit fails checks that the head passes: " + words.Some(broken, 5, markdown.Code) + ".")
	case len(still) > 0:
		r.Note = "These checks did not pass before, and still do not: " + words.Some(still, 5, markdown.Code) + "."
	}
	r.Commit = commit
	return nil
}
