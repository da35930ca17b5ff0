package ticket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/nap"
	"github.com/clawup/clawup/internal/queue"
	"github.com/clawup/clawup/internal/run"
	"github.com/clawup/clawup/internal/tracker"
)

// building is one step of a round. It keeps nothing: the next step reads the answer and the commit back from the run's records.
type building struct {
	*post
	queue.Build
	item   *queue.Item
	thread tracker.Thread

	work    fleet.WorkRepo
	gh      *github.Client
	repo    github.Settings
	open    github.Pull // if the item has one
	job     *run.Run
	rebased run.Rebased
	pushing bool
}

func (p *post) build(ctx context.Context, it *queue.Item, thread tracker.Thread) (queue.Event, error) {
	b := &building{post: p, Build: *it.Build, item: it, thread: thread}
	event, err := b.step(ctx)
	if reason, faulty := buildFault(err); faulty {
		p.log.Warn("a round of a ticket broke", "agent", p.agent.Name, "ticket", it.Key, "error", err)
		return queue.Errored{Reason: reason}, nil
	}
	return event, err
}

func (b *building) step(ctx context.Context) (_ queue.Event, err error) {
	if b.work, b.gh, err = b.workRepo(ctx, b.Repo); err != nil {
		return nil, err
	}
	if b.Pull == 0 {
		b.repo, err = b.gh.Settings(ctx)
	} else if b.open, err = b.gh.Pull(ctx, b.Pull); err == nil && !b.open.Open {
		return queue.Concluded{Merged: b.open.MergedAs != ""}, nil
	} else {
		b.repo = b.open.Repo
	}
	if err != nil {
		return nil, err
	}
	b.job, err = b.runs.Open(ctx, run.Spec{
		Agent: b.agent.Name, Subject: subjectOf(b.item), ID: b.item.Run(),
		Repo: run.Repo{URL: b.gh.CloneURL(b.gh.Repo()), Token: b.token}, Head: b.Head, Base: b.Base,
	})
	if err != nil {
		return nil, err
	}
	defer b.job.Close()
	if b.rebased.Current = true; b.Head != b.Base {
		b.rebased, err = b.job.Rebase(ctx)
		if refused, ok := errors.AsType[*run.RefusedError](err); ok {
			return b.leaveRebase(refused.Reason), nil
		} else if err != nil {
			return nil, err
		}
	}
	phase := b.implement
	if b.item.Phase == queue.Checking {
		phase = b.verify
	}
	event, err := phase(ctx)
	if _, faulty := buildFault(err); faulty {
		err = cmp.Or(b.salvage(ctx), err)
	}
	return event, err
}

func (b *building) leaveRebase(reason string) queue.Event {
	text := fmt.Sprintf("clawup cannot rebase the branch %s, because %s. Rebase it by hand", markdown.Code(b.Branch), reason)
	if b.Pull == 0 {
		text += ", and then reply here"
	}
	return queue.Answered{Deeds: b.tell(text + ".")}
}

// salvage pushes what a broken round has made, for the next to go on from. Its error is one that a repeat may mend.
// An agent that was cut off has neither settled a conflict that has no markers, nor cleared away its notes on a private ticket.
func (b *building) salvage(ctx context.Context) error {
	if b.Pull != 0 || b.pushing || len(b.rebased.Conflicts) > 0 || !b.showsTicket() {
		return nil
	}
	commit, err := b.commit(ctx, b.Failures, nil)
	if err == nil && len(commit.Paths) > 0 {
		err = b.push(ctx, commit)
	}
	if _, faulty := buildFault(err); faulty {
		return nil
	}
	return err
}

func (b *building) token(ctx context.Context) (string, error) {
	if b.pushing {
		return b.gh.PushToken(ctx)
	}
	return b.gh.Token(ctx)
}

// implement is the phase AGENT_RUNNING.
func (b *building) implement(ctx context.Context) (queue.Event, error) {
	if b.Pull != 0 && b.rebased.Current {
		return queue.Answered{}, nil
	}
	var setback setback
	if b.Failures > 0 {
		var err error
		if setback, err = b.lastSetback(ctx); err != nil {
			return nil, err
		}
	}
	result, err := b.ask(ctx, setback)
	if err != nil {
		return nil, err
	}
	commit, err := b.commit(ctx, b.Failures, result.Pull)
	refused, isRefused := errors.AsType[*run.RefusedError](err)
	var note string
	switch finished := result.Pull != nil; {
	case err != nil && !isRefused:
		return nil, err
	case isRefused && !finished && b.Pull != 0: // it has left a conflict, and its comment says why
	case isRefused && (!finished || b.Failures+1 >= b.rules.Attempts):
		// No draft can be pushed, and the other tickets are not at fault, so this is not for the breaker.
		note = "Nothing was pushed, because " + refused.Reason + "."
	case isRefused || finished && b.differs(commit):
		return queue.Built{}, nil
	case finished && b.Pull != 0:
		note = "The pull request's base has all that it changes, so it can be closed."
	case finished:
		note = "The agent changed no file, so there is no pull request. To have it try again, say here what to change."
	}
	keeps := b.Pull == 0 && b.differs(commit) && !isRefused // for the next round
	if keeps {
		if err := b.push(ctx, commit); err != nil {
			return nil, err
		}
	}
	now, _, err := b.look(ctx, b.item)
	if err != nil {
		return nil, err
	}
	answered := b.answered(b.item, now.Thread, result.since(b.thread, now.Thread))
	if keeps && result.Assign != "" { // the ledger forgets the branch of a ticket that leaves
		where := queue.Deed{Act: queue.Comment, Text: fmt.Sprintf("The work so far is on the branch %s.", markdown.Code(b.Branch))}
		answered.Deeds = slices.Insert(answered.Deeds, 0, where)
	}
	if answered.Pushed = keeps; note != "" {
		answered.Deeds = append(answered.Deeds, b.tell(note)...)
	}
	return answered, nil
}

func (b *building) tell(text string) []queue.Deed {
	return []queue.Deed{{Act: queue.Comment, Text: safe(text, mostText)}, b.alert(b.thread, text)}
}

// verify is the phase BUILD_CHECK. It calls no model.
func (b *building) verify(ctx context.Context) (queue.Event, error) {
	result, err := b.ask(ctx, setback{})
	if err != nil {
		return nil, err
	}
	commit, err := b.commit(ctx, b.Failures, result.Pull)
	if _, refused := errors.AsType[*run.RefusedError](err); refused && !b.Draft {
		return queue.Failed{}, nil
	} else if err != nil {
		return nil, err
	}
	report, err := b.runChecks(ctx, commit)
	if err != nil {
		return nil, err
	} else if !report.Passed() && !b.Draft {
		return queue.Failed{}, nil
	}
	if err := b.push(ctx, commit); err != nil {
		return nil, err
	}
	published, err := b.propose(ctx, cmp.Or(commit.ID, b.Head), result.Pull, report)
	published.Deeds = b.answered(b.item, b.thread, result.result).Deeds
	return published, err
}

// commit makes an attempt's commit, or returns the one that it made.
func (b *building) commit(ctx context.Context, attempt int, pull *pullText) (run.Commit, error) {
	login, err := b.gh.Login(ctx)
	if err != nil {
		return run.Commit{}, err
	}
	return b.job.Commit(ctx, run.Draft{Step: attemptName(attempt), Message: b.title(pull), Name: b.agent.Name, Email: login + "@users.noreply.github.com"})
}

func attemptName(failures int) string { return fmt.Sprint("attempt-", failures+1) }

// differs reports whether the branch, with the commit, changes anything. An empty commit stands for the head.
func (b *building) differs(commit run.Commit) bool {
	return len(commit.Paths) > 0 || b.rebased.Current && b.Head != b.Base
}

// runChecks blames the host for a missing tool only if the head lacks one too.
func (b *building) runChecks(ctx context.Context, commit run.Commit) (run.Report, error) {
	checks := run.Checks{Commit: commit.ID, Setup: b.work.Setup, Checks: b.work.Checks}
	report, err := b.job.Check(ctx, checks)
	if _, lacks := report.MissingTool(); !lacks {
		return report, err
	}
	checks.Commit = ""
	before, err := b.job.Check(ctx, checks)
	if missing, lacks := before.MissingTool(); lacks {
		err = fault(fmt.Sprintf("The checks cannot run, because the agent's host lacks %s. Add it to the agent's `deps`.", markdown.Code(missing.Tool)))
	}
	return report, err
}

// lastSetback reads back why the attempt before this one failed.
func (b *building) lastSetback(ctx context.Context) (setback, error) {
	commit, err := b.commit(ctx, b.Failures-1, nil)
	if refused, ok := errors.AsType[*run.RefusedError](err); ok {
		return setback{Refusal: refused.Reason}, nil
	} else if err != nil {
		return setback{}, err
	}
	report, err := b.runChecks(ctx, commit)
	return setback{Checks: failuresIn(report, mostCheckOutput)}, err
}

// push lets a resolver that has begun meanwhile go first, since its work is a model's and costs more to repeat.
func (b *building) push(ctx context.Context, commit run.Commit) error {
	if commit.ID == "" {
		return nil
	}
	for {
		if busy, err := b.resolving(ctx, b.Repo, b.Pull); err != nil {
			return err
		} else if !busy {
			break
		}
		if !nap.For(ctx, time.Second) {
			return context.Cause(ctx)
		}
	}
	b.pushing = true
	return b.job.Push(ctx, run.Push{Commit: commit.ID, Branch: b.Branch, Create: b.Head == b.Base})
}
