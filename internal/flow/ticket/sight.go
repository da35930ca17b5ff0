package ticket

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/queue"
	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/tracker"
)

// The inbox takes tickets from this long before its ledger began, so that one can be written before the fleet is started.
const inboxReach = 24 * time.Hour

// sighting is a ticket as a listing or a read found it.
type sighting struct {
	tracker.Thread
	talk
	read    bool // it has its comments, blockers and parent
	gone    bool
	changed bool // it is known to have changed just now
}

// reading is a sighting that a ledger has taken in.
type reading struct {
	*sighting
	revision int // of the ledger, afterwards
	at       time.Time
}

func (o *office) read(ctx context.Context, ticket string) (*sighting, error) {
	thread, err := o.board.Read(ctx, ticket)
	if errors.Is(err, tracker.ErrNotFound) {
		thread.ID = ticket
		return &sighting{Thread: thread, read: true, gone: true}, nil
	} else if err != nil {
		return nil, err
	}
	return &sighting{Thread: thread, talk: o.talkOf(thread), read: true}, nil
}

// addressee is the agent whose ticket this is, if it may start one.
func (o *office) addressee(t tracker.Ticket) string {
	if t.Assignee == (tracker.Assignee{}) {
		return o.tasks.Inbox
	}
	return o.team.agent(t.Assignee.Agent)
}

// meantFor reports whether the ticket is the agent's, whoever wrote it.
func (p *post) meantFor(l *queue.Ledger, s *sighting) bool {
	switch {
	case p.addressee(s.Ticket) != p.agent.Name:
		return false
	case len(p.rules.Teams) > 0 && !slices.ContainsFunc(s.Team, func(team string) bool { return tracker.Has(p.rules.Teams, team) }):
		return false
	case s.Assignee.Agent != "":
		return l.Holding(s.ID) != nil || !p.dormant(l, s)
	case s.Parent != "" || s.Split: // each sub-ticket is nobody's for a moment
		return false
	case s.Created.IsZero():
		return s.changed || l.Holding(s.ID) != nil
	}
	return s.Created.After(l.Since.Add(-inboxReach))
}

// dormant is for a fleet that the Linear plugin may have served. That acted only on changes, and has had its turn on what lies still.
func (p *post) dormant(l *queue.Ledger, s *sighting) bool {
	return !s.Updated.IsZero() && s.Updated.Before(l.Since.Add(-inboxReach)) &&
		slices.ContainsFunc(p.agent.Plugins, func(plugin fleet.Plugin) bool { return plugin.Name == registry.LinearPlugin })
}

// see takes a sighting in. It reports false if the ledger may know better. asOf is its revision from before the sighting.
func (p *post) see(l *queue.Ledger, s *sighting, asOf int, now time.Time) bool {
	// A listing does not show who has vouched for a ticket. The read before its run does.
	trusted := !isOutside(s.Ticket) || s.vouches(p.agent.Name, l.VouchFrom(s.ID, now)) || !s.read && l.Holding(s.ID) != nil
	sight := queue.Sight{Ref: s.Ref, Priority: s.Priority, Mine: trusted && p.meantFor(l, s), Outside: isOutside(s.Ticket), Gone: s.gone, Whole: s.read, AsOf: asOf}
	for _, blocker := range s.BlockedBy {
		if !blocker.State.Type.Closed() {
			sight.Blockers = append(sight.Blockers, blocker.ID)
		}
	}
	current := l.See(p.rules, sight, now)
	unheard := p.hear(l, s, now)
	if listed := slices.Contains(l.Again, s.ID); !listed && (!current || unheard) {
		l.Again = append(l.Again, s.ID)
	} else if listed && s.read && current && !unheard {
		l.Again = slices.DeleteFunc(l.Again, func(id string) bool { return id == s.ID })
	}
	return current
}

// hear wakes the agent for the comments that call it. It reports whether a reply has to wait for the end of a run.
func (p *post) hear(l *queue.Ledger, s *sighting, now time.Time) (unheard bool) {
	held := l.Holding(s.ID)
	keeps, runs := held != nil && held.Phase == queue.Handled, held != nil && held.Active()
	answered := -1
	for i, r := range s.remarks {
		if r.by == p.agent.Name {
			answered = i
		}
	}
	for i, r := range s.remarks {
		// A file's comments have no time. Each turn on a ticket hears all that it has, so what is left after one is new.
		early := r.Created.Before(l.Since) && (!r.Created.IsZero() || held == nil || held.Round == 0)
		if early && i < answered || !l.Hears(s.ID, r.ID, r.Created, now) {
			continue
		}
		reply := r.by == "" && len(r.wakes) == 0
		if slices.Contains(r.wakes, p.agent.Name) || reply && keeps {
			l.Hear(s.Ref, r.ID, r.Created, now)
		} else if reply && runs {
			unheard = true
		}
	}
	return unheard
}

// look reads an item's ticket, and has the ledger take it in. It reports false if that may know better.
func (p *post) look(ctx context.Context, it *queue.Item) (s *sighting, current bool, err error) {
	asOf := p.ledger().Revision
	if s, err = p.read(ctx, it.Ticket); err != nil {
		return nil, false, err
	}
	err = p.update(ctx, func(l *queue.Ledger) error {
		current = l.Board == p.boardID && p.see(l, s, asOf, time.Now())
		return nil
	})
	return s, current, err
}
