package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/nap"
	"github.com/clawup/clawup/internal/run"
	"github.com/clawup/clawup/internal/words"
)

// How often a round starts again because its branch moved or its working copy was lost.
const mostRestarts = 2

// setback ends a round for good. It is Markdown that is fit to publish.
type setback string

func (s setback) Error() string { return string(s) }

// errHeld means that the pull request was closed, made a draft, stopped or no longer wanted during a round.
var errHeld = errors.New("the round may not go on")

func (f *Flow) resolve(ctx context.Context, gh *github.Client, job flow.Resolve) ([]flow.Job, error) {
	answer, err := flow.FindAnswer(ctx, gh, job.Asked.Answers)
	if err != nil {
		return nil, err
	}
	d, err := f.sit(ctx, gh, job.Pull)
	switch {
	case errors.Is(err, errLedger):
		f.Log.Warn("cannot resolve review threads", "repo", gh.Repo(), "pull", job.Number, "error", err)
		return nil, answer.Give(ctx, "Nothing was done, because "+err.Error()+".")
	case isInvalid(err) && answer != nil:
		return nil, answer.Give(ctx, "Nothing was done, because "+fleetIsInvalid)
	case err != nil:
		return nil, err
	case d == nil:
		return nil, answer.Give(ctx, "This repo is not under `work.repos` in the fleet's manifest, so no agent works on it.")
	}
	defer d.close()
	if answer.Given() {
		answer, job.Asked = nil, flow.Request{}
	}
	d.ledger.grant(job.Asked)
	status, err := d.play(ctx)
	if whyPaused(err) != "" {
		return nil, d.reportDelay(ctx, job.Asked, answer, err)
	} else if err != nil {
		return nil, errors.Join(err, d.reportDelay(ctx, job.Asked, answer, err))
	}
	if answer != nil {
		if err := d.post(ctx, status); err != nil { // the command counts also if there was nothing to do yet
			return nil, err
		}
		if err := answer.Give(ctx, fmt.Sprintf("%s\n\nSee the [summary](%s).", status, gh.Link(d.summary))); err != nil {
			return nil, err
		}
	}
	var next []flow.Job
	if d.ledger.Pushed == d.facts.Head && d.heldBecause() == "" { // a push with a workflow's token raises no event
		next = append(next, flow.Assign{Pull: job.Pull})
	}
	if d.due() {
		next = append(next, flow.Triage{Pull: job.Pull})
	}
	return next, nil
}

// play sees one round to its end, from wherever it stands, and returns how things are then.
func (d *desk) play(ctx context.Context) (string, error) {
	for restarts := 0; ; {
		if d.ledger.Round == nil {
			if status, err := d.begin(ctx, restarts); d.ledger.Round == nil || err != nil {
				return status, err
			}
		}
		r := d.ledger.Round
		err := d.work(ctx, r)
		if err == nil {
			return d.deliver(ctx, r)
		}
		failure, failed := d.setbackOf(err)
		lost := errors.Is(err, run.ErrMoved) || errors.Is(err, run.ErrGone) || errors.Is(err, run.ErrFinished)
		cancelled := errors.Is(err, run.ErrCancelled)
		if !failed && !lost && !cancelled && !errors.Is(err, errHeld) {
			return "", err
		}
		if errors.Is(err, run.ErrMoved) {
			d.awaitPush(ctx, r.Head)
		}
		if err := d.refresh(ctx); err != nil {
			return "", err
		}
		if lost && r.Restarts >= mostRestarts {
			failure, failed = "The branch kept moving, or the agent's working copy kept being lost.", true
		}
		// Closing the pull request or making it a draft cancels too, and a command since then has lifted the stop.
		d.ledger.Round, d.ledger.Stopped = nil, cancelled && d.ready() && d.ledger.Asked == r.Asked
		if failed {
			return d.fail(ctx, r.Points, failure)
		}
		d.ledger.Rounds = max(0, d.ledger.Rounds-1)
		if d.trusted && d.ledger.Allowed == r.Head && lost { // the command's work is not done yet
			d.ledger.Allowed = d.facts.Head
		}
		restarts = r.Restarts + 1
	}
}

// begin starts a round, or says why not.
func (d *desk) begin(ctx context.Context, restarts int) (string, error) {
	l, points := &d.ledger, d.waiting(d.facts.Head, d.ledger.Reviews)
	if status := d.idleBecause(points); status != "" {
		if restarts == 0 && !d.owesWordOfStop(points) {
			return status, nil
		}
		if d.heldBecause() == "" {
			status = "Nothing was pushed, since the pull request changed during the run."
		}
		return status, d.post(ctx, status)
	}
	if d.roundsAreUsed() {
		status := fmt.Sprintf("**A person is needed.** After %s of test and fix, review comments are still open, so the resolver has stopped. "+
			"A review or a review comment from someone with write access, or `/clawup resolve`, starts it again.", words.Count(l.Rounds, "round"))
		if d.runsAreUsed() {
			status = fmt.Sprintf("**A person is needed.** The resolver has had %s unasked, and has stopped. Only `/clawup resolve` starts it again.",
				words.Count(l.Runs-l.RunsWhenAsked, "run"))
		}
		if err := d.post(ctx, status); err != nil {
			return "", err
		}
		return status, d.gh.Write(ctx, d.plea(), status)
	}
	if heard := d.lastHeard(); heard.after(l.Heard) {
		l.Heard, l.Rounds = heard, 0
	}
	if bar, err := d.barToPush(ctx); err != nil {
		return "", err
	} else if bar != "" {
		return d.fail(ctx, points, bar)
	}
	agent := d.fleet.Resolver(cmp.Or(d.authors...))
	if agent == nil {
		return d.fail(ctx, points, "The fleet has no enabled agent with the role `eng` or the skill `pr-review-resolver`.")
	}
	l.Runs, l.Rounds, l.Failed = l.Runs+1, l.Rounds+1, ""
	l.Round = &round{
		Run: fmt.Sprintf("%s%d-%s", flow.ResolverRun, l.Runs, digestOf(d.facts.Head, points)), Agent: agent.Name, Head: d.facts.Head,
		Points: points, Asked: l.Asked, Restarts: restarts,
	}
	return "", d.post(ctx, l.Round.underWay())
}

func (r *round) underWay() string {
	return fmt.Sprintf("⏳ %s is working on %s at %.7s.", markdown.Code(r.Agent), words.Count(len(r.Points), "review comment"), r.Head)
}

// longLived are the usual names of branches that others build on or deploy from.
var longLived = regexp.MustCompile(`(?i)^(?:main|master|trunk|dev|develop|development|next|staging|stable|prod|production|gh-pages|releases?(?:[/-].*)?)$`)

// barToPush says why no agent's commit may go to the pull request's branch, or nothing.
func (d *desk) barToPush(ctx context.Context) (setback, error) {
	branch := d.facts.HeadBranch
	switch {
	case d.facts.Fork:
		return "The branch is in a fork, where clawup cannot push. Open the pull request from a branch of this repo.", nil
	case strings.EqualFold(d.gh.Repo(), d.pull.Fleet):
		return "This is the fleet repo, where a merge deploys, so no agent's commit is pushed to it.", nil
	case strings.EqualFold(branch, d.facts.Repo.DefaultBranch) || longLived.MatchString(branch):
		return setback(markdown.Code(branch) + " is a long-lived branch, and no agent's commit is pushed to one."), nil
	}
	guarded, err := d.gh.Guarded(ctx, branch)
	if guarded {
		return setback(markdown.Code(branch) + " is protected, and no agent's commit is pushed to such a branch."), nil
	}
	return "", err
}

func (d *desk) fail(ctx context.Context, points []point, why setback) (string, error) {
	d.ledger.Failed = digestOf(d.facts.Head, points)
	status := "❌ **Nothing was pushed.** " + string(why) + "\n\nThe threads stay open. `/clawup resolve` tries again."
	return status, d.post(ctx, status)
}

// setbackOf puts into words an error that no retry would mend.
func (d *desk) setbackOf(err error) (setback, bool) {
	if s, ok := errors.AsType[setback](err); ok {
		return s, true
	}
	if refused, ok := errors.AsType[*run.RefusedError](err); ok {
		return setback("The agent's commit was refused: " + markdown.Text(markdown.Cut(refused.Reason, 500)) + "."), true
	}
	if errors.Is(err, run.ErrLocal) || errors.Is(err, github.ErrReadOnly) {
		return setback("The run cannot go on, because " + err.Error() + "."), true
	}
	task, ok := errors.AsType[*run.TaskError](err)
	if !ok {
		return "", false
	}
	text := task.Why()
	if task.Detail != "" && d.facts.Repo.Private { // it may quote the model's provider
		text += " " + markdown.Code(markdown.Cut(task.Detail, 500))
	}
	return setback(text), true
}

// reportDelay tells of an error after which the job is run again. The error's own text may hold addresses.
func (d *desk) reportDelay(ctx context.Context, asked flow.Request, answer *flow.Answer, cause error) error {
	if github.IsRateLimit(cause) || ctx.Err() != nil {
		return nil //nolint:nilerr // the caller returns the cause
	}
	reason := "clawup met an error, which is in its log"
	if host, ok := errors.AsType[*run.HostError](cause); ok {
		reason = markdown.Text(host.Reason)
	}
	// A write that failed may have been made all the same, so only what GitHub has now can be trusted.
	var err error
	if d.summary, err = d.gh.Comment(ctx, d.pull.Number, summaryKind); err != nil {
		return err
	}
	if d.ledger, err = readLedger(d.summary.Text); err != nil || d.ledger.Round == nil {
		return err
	}
	d.ledger.grant(asked)
	status := "⚠️ The resolver is held up: " + reason + ". It goes on from here at the next try, or after `/clawup resolve`."
	if why := whyPaused(cause); why != "" {
		status = "⏸️ The resolver waits: " + why
	}
	return errors.Join(d.post(ctx, status), answer.Give(ctx, status))
}

// awaitPush gives GitHub a few seconds to show on the pull request that its branch has left a commit.
func (d *desk) awaitPush(ctx context.Context, old string) {
	for range 10 {
		if facts, err := d.gh.Pull(ctx, d.pull.Number); err != nil || facts.Head != old || !facts.Open {
			return
		}
		nap.For(ctx, time.Second)
	}
}
