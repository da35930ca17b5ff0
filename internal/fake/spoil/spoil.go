// Package spoil keeps the faults that a stand-in has yet to cause.
package spoil

import "sync"

// Queue is safe for concurrent use. The zero value is empty.
type Queue[Fault any] struct {
	mu      sync.Mutex
	waiting []*entry[Fault]
}

type entry[Fault any] struct {
	fault       Fault
	skip, times int
}

// Add has a fault let skip matching calls through, and then spoil times of them, or one at least.
func (q *Queue[Fault]) Add(fault Fault, skip, times int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, &entry[Fault]{fault, skip, max(times, 1)})
}

// Clear removes the faults, and returns how many calls they had yet to spoil.
func (q *Queue[Fault]) Clear() (unused int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, e := range q.waiting {
		unused += e.times
	}
	q.waiting = nil
	return unused
}

// Take counts a call against the faults that match it, and returns the first that is due, or the zero one.
func (q *Queue[Fault]) Take(matches func(Fault) bool) (none Fault) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, e := range q.waiting {
		switch {
		case e.times == 0 || !matches(e.fault):
		case e.skip > 0:
			e.skip--
		default:
			e.times--
			return e.fault
		}
	}
	return none
}
