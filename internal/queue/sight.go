package queue

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/tracker"
)

// Rules are the settings of one agent's queue.
type Rules struct {
	fleet.Tasks
	fleet.Queue
	Agent  string
	Places int // how many items run at once; none for a disabled agent
	// ChecksTimeout is how long checks may take, during which a run shows no progress.
	ChecksTimeout time.Duration
}

// The values of stateActions.
const add, remove, ignore = "add", "remove", "ignore"

var usualActions = map[tracker.StateType]string{tracker.Backlog: add, tracker.Unstarted: add, tracker.Completed: remove, tracker.Cancelled: remove}

func (r Rules) action(state tracker.State) string {
	return cmp.Or(r.StateActions[strings.ToLower(state.Name)], r.StateActions[string(state.Type)], usualActions[state.Type], ignore)
}

// Takes reports whether a ticket in this state would enter the queue if it were assigned to the agent.
func (r Rules) Takes(state tracker.State) bool {
	action := r.action(state)
	return action == add || action == ignore && !state.Type.Closed()
}

// Sight is a ticket as it was read.
type Sight struct {
	tracker.Ref
	Priority tracker.Priority
	Mine     bool // it is assigned to the agent, and may start it
	Outside  bool // somebody without write access wrote it
	Gone     bool // only the ID is known
	// Whole says that Blockers is known. A listing does not tell.
	Whole    bool
	Blockers []string
	// AsOf is a revision that the ledger had before the read began.
	AsOf int
}

// See brings the queue up to date with a ticket. It reports false, and changes nothing, if the ledger
// may know better than the sight: read the ticket again, after the deeds that its items owe.
func (l *Ledger) See(rules Rules, s Sight, now time.Time) bool {
	it := l.Holding(s.ID)
	if it != nil && (s.AsOf < it.Seen && !it.agrees(s) || it.Phase == Handled && len(it.Owed) > 0) {
		return false
	}
	defer l.tidy(s.ID)
	if s.Gone {
		for _, it := range l.Tickets[s.ID] {
			it.leave(Deed{Act: Forget})
		}
		return true
	}
	switch action := rules.action(s.State); {
	case it == nil && (!s.Mine || !rules.Takes(s.State)):
		return true
	case it == nil:
		it = l.add(s.Ref, now)
	case s.State.Type.Closed() && action != add:
		if it.leave(Deed{Act: Forget}); s.Outside {
			l.Closed[s.ID] = now.UTC()
		}
		return true
	case it.Pull() == 0 && (!s.Mine || action == remove): // a pull request is its author's, whoever has the ticket
		it.leave()
		return true
	case it.Phase == Handled && action == add && !isState(it.State, s.State):
		it.Phase = Queued
	}
	if it.State != s.State.Name {
		it.State, it.Seen = s.State.Name, l.Revision+1
	}
	it.Key, it.Priority = s.Key, s.Priority
	if s.Whole {
		it.waitFor(s.Blockers)
	}
	return true
}

// agrees reports whether a listing says what the ledger has of a ticket that is yet to start.
// Two controllers that list a big board at once then need not read each of its tickets.
func (it *Item) agrees(s Sight) bool {
	return it.Round == 0 && s.Mine && !s.Whole && !s.Gone && it.State == s.State.Name && it.Priority == s.Priority
}

// isState takes a name or a type, as a Move does.
func isState(word string, state tracker.State) bool {
	kind, _ := tracker.ParseStateType(word)
	return strings.EqualFold(word, state.Name) || kind == state.Type
}

// leave ends an item. It owes last only if it has had a run.
func (it *Item) leave(last ...Deed) {
	if it.Active() {
		it.owe(Deed{Act: Cancel, Text: it.Run()})
	}
	if it.Phase != Left && it.Round > 0 {
		it.owe(last...)
	}
	it.Phase = Left
}

func (it *Item) waitFor(blockers []string) {
	if it.Build != nil && slices.ContainsFunc(it.Blockers, func(id string) bool { return !slices.Contains(blockers, id) }) {
		it.Build.Behind = true
	}
	it.Blockers = slices.Sorted(slices.Values(blockers))
	if it.Phase == Queued && len(blockers) > 0 {
		it.Phase = Blocked
	}
}

// Unblock tells all items of tickets that have closed or gone. The read before an item starts finds one that is open again.
func (l *Ledger) Unblock(closed map[string]bool) {
	for _, items := range l.Tickets {
		for _, it := range items {
			if len(it.Blockers) > 0 {
				it.waitFor(slices.DeleteFunc(slices.Clone(it.Blockers), func(id string) bool { return closed[id] }))
			}
		}
	}
}

// WakesFor is how long a comment can start an agent. It is remembered for longer.
const WakesFor, heardFor = 7 * 24 * time.Hour, 14 * 24 * time.Hour

// Hears reports whether Hear would act on a comment. written is zero if the board does not say.
func (l *Ledger) Hears(ticket, comment string, written, now time.Time) bool {
	_, heard := l.Heard[ticket+" "+comment]
	return !heard && (written.IsZero() || now.Sub(written) < WakesFor)
}

// Hear has the agent answer a comment, once.
func (l *Ledger) Hear(ticket tracker.Ref, comment string, written, now time.Time) {
	if !l.Hears(ticket.ID, comment, written, now) {
		return
	}
	l.Heard[ticket.ID+" "+comment] = written.UTC()
	it := l.find(ticket.ID, (*Item).waitingMention)
	if it == nil {
		it = l.add(ticket, now)
		it.Mention = true
	}
	it.Comments = append(it.Comments, comment)
	l.tidy(ticket.ID)
}

// VouchFrom is the earliest time of a writer's mention that lets an outsider's ticket into the queue, or keeps it there.
func (l *Ledger) VouchFrom(ticket string, now time.Time) time.Time {
	if l.Holding(ticket) != nil {
		return time.Time{}
	}
	return slices.MaxFunc([]time.Time{l.Closed[ticket], now.Add(-WakesFor)}, time.Time.Compare)
}

// Prune forgets what is too old to matter.
func (l *Ledger) Prune(now time.Time) {
	old := func(_ string, at time.Time) bool { return !at.IsZero() && now.Sub(at) > heardFor }
	maps.DeleteFunc(l.Heard, old)
	maps.DeleteFunc(l.Closed, old)
}
