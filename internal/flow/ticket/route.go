package ticket

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/queue"
	"github.com/clawup/clawup/internal/tracker"
)

// keepCursorEvery bounds how much a new process lists again for an agent that no change has concerned.
const keepCursorEvery = 10 * time.Minute

func (o *office) route(ctx context.Context, hint string) (jobs []flow.Job, err error) {
	o.desk.routing.Lock()
	defer o.desk.routing.Unlock()
	o.desk.mu.Lock()
	o.desk.origin = o.origin
	o.desk.mu.Unlock()
	if err := o.openBoard(ctx); err != nil {
		return nil, err
	}
	posts := o.attend(ctx, hint == "")
	if len(posts) == 0 {
		return nil, ctx.Err()
	}
	// The board may take the user of an agent that is locked out for a person. Its queue stays as it is, and catches up later.
	admitted := slices.DeleteFunc(slices.Clone(posts), (*post).lockedOut)
	if len(admitted) > 0 {
		err = o.pass(ctx, admitted, hint)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	} else if errors.Is(err, tracker.ErrRefused) {
		_, _ = o.board.Lockouts(ctx, true) // another agent's credential may serve the next Route
	}
	if o.learnPauses(ctx, posts); hint == "" {
		o.tend(ctx, posts)
	}
	for _, p := range up(admitted) {
		for _, it := range p.ledger().Due(p.rules, time.Now()) {
			if p.agent.Enabled && !p.pause.Holds(subjectOf(it)) || len(it.Owed) > 0 {
				jobs = append(jobs, flow.Work{Origin: o.origin, Agent: p.agent.Name, Item: it.ID})
			}
		}
	}
	if err != nil && len(jobs) > 0 {
		// The cursor has stayed, so the next poll makes up for it. The work that is known should not wait for that.
		o.log.Warn("the board could not be read", "error", err)
		return jobs, nil
	}
	return jobs, err
}

// share is the part of the news that concerns one agent.
type share struct {
	tickets []*sighting
	closed  map[string]bool // that its items wait for
	asOf    int
	mark    mark
	current bool // the ledger has taken in all of it
}

// pass brings the ledgers up to date with the board.
func (o *office) pass(ctx context.Context, posts []*post, hint string) error {
	shares := map[string]*share{}
	for _, p := range posts {
		shares[p.agent.Name] = &share{closed: map[string]bool{}, asOf: p.ledger().Revision, mark: p.mark()}
	}
	n, err := o.gather(ctx, posts, hint)
	o.deal(n, posts, shares)
	changes := map[*post]func(*queue.Ledger) error{}
	for _, p := range posts {
		changes[p] = p.taking(n, shares[p.agent.Name])
	}
	update := updater(posts, changes)
	visit(ctx, posts, func(ctx context.Context, p *post) error {
		mine, err := shares[p.agent.Name], update(ctx, p)
		if err == nil && n.cursor != "" {
			p.seat.mark = mine.mark
			p.seat.mark.cursor, p.seat.mark.at = n.cursor, n.at
		}
		if err == nil && hint != "" && len(mine.tickets) > 0 {
			err = p.handOn(ctx, n, mine)
		}
		if err == nil {
			p.cancelRuns(ctx)
		}
		return err
	})
	return err
}

// deal takes time in proportion to the tickets and the items, however many agents there are.
func (o *office) deal(n *news, posts []*post, shares map[string]*share) {
	give := func(agent string, s *sighting) {
		if to := shares[agent]; to != nil && (len(to.tickets) == 0 || to.tickets[len(to.tickets)-1] != s) {
			to.tickets = append(to.tickets, s)
		}
	}
	holders := map[string][]string{}
	for _, p := range posts {
		l := p.ledger()
		for _, id := range l.Again {
			holders[id] = append(holders[id], p.agent.Name)
		}
		for id, items := range l.Tickets {
			if n.byID[id] != nil {
				holders[id] = append(holders[id], p.agent.Name)
			}
			for _, it := range items {
				for _, blocker := range it.Blockers {
					if s := n.byID[blocker]; s != nil && (s.gone || s.State.Type.Closed()) {
						shares[p.agent.Name].closed[blocker] = true
					}
				}
			}
		}
	}
	for _, s := range n.tickets {
		give(o.addressee(s.Ticket), s)
		for _, agent := range holders[s.ID] {
			give(agent, s)
		}
		for _, r := range s.remarks {
			give(r.by, s) // another controller may have run it, and so freed a place
			for _, agent := range r.wakes {
				give(agent, s)
			}
		}
	}
}

// taking is the change that takes in an agent's share together with the cursor. It is nil if there is nothing to store.
func (p *post) taking(n *news, mine *share) func(*queue.Ledger) error {
	keep := n.cursor != "" && (n.whole || n.moved && n.at.Sub(p.ledger().Listed) > keepCursorEvery)
	if !keep && len(mine.tickets)+len(mine.closed) == 0 {
		return nil
	}
	return func(l *queue.Ledger) error {
		if mine.current = l.Board == p.boardID; !mine.current {
			return nil
		}
		before, now := l.Encode(), time.Now()
		for _, s := range mine.tickets {
			mine.current = p.see(l, s, mine.asOf, now) && mine.current
		}
		if l.Unblock(mine.closed); n.cursor == "" || !keep && bytes.Equal(before, l.Encode()) {
			return nil
		}
		if l.Cursor, l.Listed = n.cursor, n.at; n.whole {
			l.Swept, l.Rules = n.at, p.rulesID()
			l.Prune(now)
		}
		return nil
	}
}

// handOn makes sure of the ledger, which another controller may have moved on, and leaves a hint's ticket for the Work that follows.
func (p *post) handOn(ctx context.Context, n *news, mine *share) (err error) {
	if p.ledger().Revision == mine.asOf {
		if err = p.load(ctx); err == nil && p.ledger().Revision != mine.asOf {
			err = p.update(ctx, p.taking(n, mine))
		}
	}
	if err == nil && mine.current {
		p.seat.handed.Store(&reading{mine.tickets[0], p.ledger().Revision, n.at})
	} else if err == nil {
		// A board that fails here leaves the ticket in Again.
		_, _, _ = p.look(ctx, &queue.Item{Ticket: mine.tickets[0].ID})
	}
	return err
}
