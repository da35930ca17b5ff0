package queue

import (
	"cmp"
	"slices"
	"time"
)

// Items lists all items in the order of the queue: mentions, then by priority, then the oldest.
func (l *Ledger) Items() (all []*Item) {
	for _, items := range l.Tickets {
		all = append(all, items...)
	}
	slices.SortFunc(all, func(a, b *Item) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), a.Added.Compare(b.Added), cmp.Compare(len(a.ID), len(b.ID)), cmp.Compare(a.ID, b.ID))
	})
	return all
}

func (it *Item) rank() int {
	if it.Mention {
		return -1
	}
	return it.Priority.Rank()
}

// Due lists the items that have something to do: deeds, a run under way, or their turn to start.
func (l *Ledger) Due(rules Rules, now time.Time) (due []*Item) {
	free := l.free(rules)
	starting := map[string]bool{}
	for _, it := range l.Items() {
		if len(it.Owed) > 0 || it.Active() {
			due = append(due, it)
			continue
		}
		if !l.ready(it, now) || free <= 0 || starting[it.Ticket] {
			continue
		}
		// One turn serves a ticket and the comments on it.
		if held := l.Holding(it.Ticket); held != nil && held.Pull() == 0 && l.ready(held, now) {
			it = held
		}
		due, free, starting[it.Ticket] = append(due, it), free-1, true
	}
	return due
}

func (l *Ledger) free(rules Rules) int {
	if l.Breaker != nil {
		return 0
	}
	free := rules.Places
	for _, items := range l.Tickets {
		if slices.ContainsFunc(items, (*Item).Active) {
			free--
		}
	}
	return free
}

// ready reports whether an item lacks only a place.
func (l *Ledger) ready(it *Item, now time.Time) bool {
	waits := it.Phase == Queued || it.Phase == Blocked && len(it.Blockers) == 0 || it.Phase == Awaiting && it.Build.Behind
	return waits && !now.Before(it.NotBefore) && l.find(it.Ticket, func(other *Item) bool { return other.Active() || len(other.Owed) > 0 }) == nil
}
