package ticket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/nap"
	"github.com/clawup/clawup/internal/queue"
	"github.com/clawup/clawup/internal/run"
	"github.com/clawup/clawup/internal/tracker"
)

const (
	// A ticket that a Route read no longer ago than this is not read again before its run.
	handedFor = 3 * time.Second
	// A Route cancels the run of a ticket that leaves, but finds none that is only about to be opened. So a Work looks too.
	firstWatch, watchEvery = 3 * time.Second, time.Minute
)

var (
	errStayOver = errors.New("the run goes on without this job")
	errLeft     = errors.New("the ticket has left the queue")
)

func (o *office) work(ctx context.Context, job flow.Work) (jobs []flow.Job, err error) {
	agent := o.team.byName[job.Agent]
	if agent == nil {
		return nil, nil
	}
	p, began := o.post(agent), time.Now()
	if err := errors.Join(o.openBoard(ctx), p.load(ctx)); err != nil {
		return nil, err
	}
	first := p.ledger()
	it := first.Item(job.Item)
	if it == nil || first.Board != o.boardID || p.lockedOut() {
		return nil, nil
	}
	ticket := it.Ticket
	var made []string
	var s *sighting // as it was read for the step that comes next
	if len(it.Owed) == 0 && !it.Active() {
		if s, err = p.start(ctx, it); err != nil {
			return nil, err
		}
	}
	for it = p.ledger().Item(job.Item); it != nil && err == nil; it = p.ledger().Item(job.Item) {
		if len(it.Owed) > 0 {
			if made, err = subTickets(it), p.pay(ctx, it); errors.Is(err, queue.ErrOutOfTurn) {
				return nil, nil
			} else if err != nil {
				p.release(ctx, it.ID)
			}
		} else if it.Active() && agent.Enabled {
			err, s = p.step(ctx, it, s, began), nil
		} else {
			break
		}
	}
	if _, paused := errors.AsType[*run.PausedError](err); paused || errors.Is(err, errStayOver) || err == nil && p.ledger().Revision == first.Revision {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, changed := range append(made, ticket) {
		jobs = append(jobs, o.routeTo(changed))
	}
	return jobs, nil
}

func (p *post) due(id string) *queue.Item {
	for _, it := range p.ledger().Due(p.rules, time.Now()) {
		if it.ID == id && len(it.Owed) == 0 && !it.Active() {
			return it
		}
	}
	return nil
}

// start begins an item's next round, if that is still its turn once the ticket has been read.
func (p *post) start(ctx context.Context, it *queue.Item) (s *sighting, err error) {
	current := false
	if r := p.seat.handed.Swap(nil); r != nil && r.ID == it.Ticket && r.revision == p.ledger().Revision && time.Since(r.at) < handedFor {
		s, current = r.sighting, true
	}
	for !current && p.ledger().Board == p.boardID && p.due(it.ID) != nil {
		if s, current, err = p.look(ctx, it); errors.Is(err, tracker.ErrRefused) {
			p.log.Warn("a ticket cannot be read, and lets the next go first", "agent", p.agent.Name, "ticket", it.Key, "error", err)
			return nil, inTurn(p.apply(ctx, it, queue.Started{Later: true}))
		} else if err != nil {
			return nil, err
		}
	}
	if it = p.due(it.ID); it == nil || !current {
		return nil, nil
	}
	var begin queue.Started
	deeds, spared := p.spared(it, s)
	if p.rules.Builds && !it.Mention && !spared {
		if begin, err = p.beginBuild(ctx, it, s.Thread); err != nil {
			return nil, err
		}
	}
	return s, inTurn(p.update(ctx, func(l *queue.Ledger) error {
		now := time.Now()
		for _, r := range s.remarks {
			// The turn shows these, so none of them is to wake the agent afterwards.
			if !it.Mention && it.Pull() == 0 && !begin.Later && (r.by == "" || slices.Contains(r.wakes, p.agent.Name)) {
				l.Hear(s.Ref, r.ID, r.Created, now)
			}
		}
		if err := l.Apply(p.rules, it.Position(), begin, now); err != nil || !spared {
			return err
		}
		return l.Apply(p.rules, l.Item(it.ID).Position(), queue.Answered{Deeds: deeds}, now)
	}))
}

// spared reports whether a round needs no turn, and what it owes then.
func (p *post) spared(it *queue.Item, s *sighting) ([]queue.Deed, bool) {
	if it.Pull() != 0 {
		return nil, false
	} else if p.agent.IsTester() && !it.Mention && s.announced && p.fleetRepo != "" {
		return nil, true // the review flow tests the pull request; a fleet that runs from a folder has none
	}
	calls, over := 0, 0
	for _, r := range s.remarks {
		if slices.ContainsFunc(p.ledger().Tickets[it.Ticket], func(waiting *queue.Item) bool { return slices.Contains(waiting.Comments, r.ID) }) {
			if calls++; r.over {
				over++
			}
		}
	}
	if over > 0 && over == calls && (it.Mention || it.Round > 0) {
		return p.ending(s.Thread, s.talk), true
	}
	return nil, false
}

// step takes an active item one event further. s is nil if its ticket is yet to be read.
func (p *post) step(ctx context.Context, it *queue.Item, s *sighting, began time.Time) (err error) {
	if s == nil {
		if s, _, err = p.look(ctx, it); err != nil || !p.stillRuns(it) {
			return err
		}
	}
	event, err := p.watched(ctx, it, began, func(ctx context.Context) (queue.Event, error) {
		if it.Build != nil {
			return p.build(ctx, it, s.Thread)
		}
		return p.turn(ctx, it, s.Thread)
	})
	if errors.Is(err, run.ErrCancelled) {
		// Unless the ticket has left, somebody else has cancelled the run, whose id cannot be used again.
		event, err = queue.Answered{Deeds: []queue.Deed{{Act: queue.Comment, Text: "The run was cancelled. To have it go on, mention " + p.agent.Name + "."}}}, nil
		if it.Phase == queue.Checking {
			event = queue.Errored{Reason: "The run was cancelled."}
		}
	}
	if err == nil {
		err = p.apply(ctx, it, event)
	}
	if !errors.Is(err, queue.ErrOutOfTurn) && !errors.Is(err, errLeft) {
		return err
	} else if !p.stillRuns(it) {
		return p.cancel(ctx, it, it.Run())
	} else if now := p.ledger().Item(it.ID); now.Position() == it.Position() && now.Phase == it.Phase {
		return fmt.Errorf("%s, %s: %T: %w", p.agent.Name, it.Key, event, err)
	}
	return nil
}

func (p *post) stillRuns(it *queue.Item) bool {
	now := p.ledger().Item(it.ID)
	return now != nil && now.Active() && now.Round == it.Round
}

// watched ends the wait for a run when the job's stay is over, or when the ticket has left.
func (p *post) watched(ctx context.Context, it *queue.Item, began time.Time, wait func(context.Context) (queue.Event, error)) (queue.Event, error) {
	waiting, stop := context.WithCancelCause(ctx)
	if p.flow.Stay > 0 {
		over := time.AfterFunc(p.flow.Stay-time.Since(began), func() { stop(errStayOver) })
		defer over.Stop()
	}
	var watching sync.WaitGroup
	defer watching.Wait()
	defer stop(nil)
	watching.Go(func() {
		for pause := firstWatch; nap.For(waiting, pause); pause = watchEvery {
			if p.load(waiting) == nil && !p.stillRuns(it) {
				stop(errLeft)
			}
		}
	})
	event, err := wait(waiting)
	if err != nil {
		err = cmp.Or(context.Cause(waiting), err)
	}
	return event, err
}

// turn has the agent answer a ticket that does not become a pull request.
func (p *post) turn(ctx context.Context, it *queue.Item, thread tracker.Thread) (queue.Event, error) {
	event, err := p.answerOf(ctx, it, thread)
	if errors.Is(err, run.ErrFinished) {
		// Another controller has taken the answer meanwhile, so that is now on record.
		event, err = p.answerOf(ctx, it, thread)
	}
	if reason, faulty := buildFault(err); faulty && !errors.Is(err, tracker.ErrRefused) { // the board's refusal is not the agent's fault
		p.log.Warn("an agent gave no result", "agent", p.agent.Name, "ticket", it.Key, "error", err)
		return queue.Errored{Reason: reason}, nil
	}
	return event, err
}

func (p *post) answerOf(ctx context.Context, it *queue.Item, thread tracker.Thread) (queue.Event, error) {
	r, err := p.runs.Open(ctx, run.Spec{Agent: p.agent.Name, Subject: subjectOf(it), ID: it.Run()})
	if err != nil {
		return nil, err
	}
	defer r.Close()
	var res result
	if _, err = r.Ask(ctx, p.task(it, thread, &res)); err != nil {
		return nil, err
	}
	// People may have written, or taken the ticket away, meanwhile.
	var s *sighting
	err = each([]func() error{
		func() (err error) { s, _, err = p.look(ctx, it); return err },
		func() error { return r.Finish(ctx) },
	}, 2, func(do func() error) error { return do() })
	if err != nil {
		return nil, err
	}
	return p.answered(it, s.Thread, res.since(thread, s.Thread)), nil
}

// since keeps a rewrite of the description from undoing an edit that was made during the turn.
func (r result) since(before, now tracker.Thread) result {
	if r.Description != "" && now.Description != before.Description {
		r.Description, r.Append = "", r.Description
	}
	return r
}
