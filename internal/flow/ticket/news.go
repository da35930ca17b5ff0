package ticket

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clawup/clawup/internal/tracker"
)

// Not every board tells of a ticket that has left it, so all open ones are listed this often.
const sweepEvery = time.Hour

// A new ledger looks for unanswered mentions on this many of the newest tickets that have comments.
const lookBack = 50

// mark is how far this process has followed the board for an agent. That may be ahead of the ledger, if nothing since has concerned it.
type mark struct {
	cursor string
	at     time.Time
	epoch  int // of the ledger that it goes with
}

// news is what one Route has learnt from the board.
type news struct {
	tickets []*sighting
	byID    map[string]*sighting
	silent  map[string]bool
	unread  map[string]bool // those that must be read

	cursor string // empty if it must not move
	at     time.Time
	whole  bool // all open tickets are here
	moved  bool // some have changed since the cursor
}

func (n *news) add(s *sighting) *sighting {
	if known := n.byID[s.ID]; known != nil {
		s.changed = s.changed || known.changed
		*known = *s
		return known
	}
	n.tickets, n.byID[s.ID] = append(n.tickets, s), s
	return s
}

func (p *post) mark() mark {
	if k := p.seat.kept.Load(); p.seat.mark.epoch != k.epoch {
		p.seat.mark = mark{cursor: k.ledger.Cursor, at: k.ledger.Listed, epoch: k.epoch}
	}
	return p.seat.mark
}

// rulesID changes with whatever decides which tickets are the agent's.
func (p *post) rulesID() string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, p.rules.StateActions, p.rules.Teams, p.tasks.Inbox == p.agent.Name, p.agent.Name, " ", p.agent.DisplayName)))
}

// gather asks the board about one ticket, or else about all that have changed. With an error, the news is what it could learn.
func (o *office) gather(ctx context.Context, posts []*post, hint string) (*news, error) {
	n := &news{byID: map[string]*sighting{}, silent: map[string]bool{}, unread: map[string]bool{}, at: time.Now().UTC()}
	if hint != "" {
		s, err := o.read(ctx, hint)
		if err == nil {
			n.add(s).changed = true
		}
		return n, err
	}
	var oldest mark
	var sweep, anew, begins bool
	for _, p := range posts {
		m, l := p.mark(), p.ledger()
		if m.cursor != "" && (oldest.cursor == "" || m.at.Before(oldest.at)) {
			oldest = m
		}
		begins = begins || m.cursor == ""
		anew = anew || begins || l.Rules != p.rulesID()
		sweep = sweep || anew || n.at.Sub(l.Swept) > sweepEvery
	}
	var err error
	if oldest.cursor != "" {
		err = o.list(ctx, n, oldest.cursor)
	}
	if err == nil && sweep && !n.whole {
		err = o.list(ctx, n, "")
	}
	slices.SortStableFunc(n.tickets, func(a, b *sighting) int { return a.Created.Compare(b.Created) })
	for i, left := len(n.tickets)-1, lookBack; begins && i >= 0 && left > 0; i-- {
		if s := n.tickets[i]; !s.gone && !n.silent[s.ID] {
			n.unread[s.ID], left = true, left-1
		}
	}
	if err == nil {
		o.doubt(n, posts, anew)
		err = o.readAll(ctx, n)
	}
	if err != nil {
		n.cursor = ""
	}
	return n, err
}

func (o *office) list(ctx context.Context, n *news, cursor string) error {
	changes, err := o.board.List(ctx, cursor)
	if err != nil {
		return err
	}
	if len(changes.Problems) > 0 {
		o.log.Warn("some tickets cannot be read", "error", changes.Problems.Err())
	}
	n.cursor, n.whole = cmp.Or(n.cursor, changes.Cursor), changes.Whole
	n.moved = n.moved || cursor != "" && len(changes.Tickets)+len(changes.Gone) > 0
	for _, t := range changes.Tickets {
		n.add(&sighting{Thread: tracker.Thread{Ticket: t}, changed: !changes.Whole})
		if n.silent[t.ID] = changes.Silent[t.ID]; cursor != "" && !n.silent[t.ID] {
			n.unread[t.ID] = true // for its comments
		}
	}
	for _, id := range changes.Gone {
		n.add(&sighting{Thread: tracker.Thread{Ticket: tracker.Ticket{Ref: tracker.Ref{ID: id}}}, read: true, gone: true})
	}
	return nil
}

// doubt finds the tickets of which a listing says too little.
func (o *office) doubt(n *news, posts []*post, anew bool) {
	missing := func(id string) bool { return n.whole && n.byID[id] == nil }
	byAgent := map[string]*post{}
	for _, p := range posts {
		l := p.ledger()
		byAgent[p.agent.Name] = p
		for _, id := range l.Again {
			n.unread[id] = true
		}
		for id, items := range l.Tickets {
			for _, it := range items {
				changed := n.byID[id] != nil && n.byID[id].changed
				if missing(id) || len(it.Blockers) > 0 && (changed || slices.ContainsFunc(it.Blockers, missing)) {
					n.unread[id] = true
				}
			}
		}
	}
	for _, s := range n.tickets {
		// A writer may have vouched for it, or the listing has left out its author.
		if p := byAgent[o.addressee(s.Ticket)]; p != nil && !s.gone && (anew || s.changed) && isOutside(s.Ticket) && (!n.silent[s.ID] || s.Author.Name == "") {
			if l := p.ledger(); l.Holding(s.ID) == nil && p.rules.Takes(s.State) && p.meantFor(l, s) {
				n.unread[s.ID] = true
			}
		}
	}
}

// readAll stops at the first fault of the service, which would else be called again for each ticket.
func (o *office) readAll(ctx context.Context, n *news) error {
	type wanted struct {
		id    string
		found *sighting
	}
	var all []*wanted
	for id := range n.unread {
		all = append(all, &wanted{id: id})
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	_ = each(all, readsAtOnce, func(w *wanted) (err error) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if w.found, err = o.read(ctx, w.id); errors.Is(err, tracker.ErrRefused) {
			o.log.Warn("a ticket cannot be read", "error", err)
		} else if err != nil {
			stop(err)
		}
		return nil
	})
	for _, w := range all {
		if w.found != nil {
			n.add(w.found)
		}
	}
	return context.Cause(ctx)
}
