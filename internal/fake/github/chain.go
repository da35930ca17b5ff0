package github

import (
	"slices"
	"time"
)

// InARow is the length of the longest chain of calls, each begun after the one before had ended, that ends by a time.
func InARow(calls []Call, by time.Time) (length int) {
	var reached time.Time
	for _, c := range slices.SortedFunc(slices.Values(calls), func(a, b Call) int { return a.End.Compare(b.End) }) {
		if c.Start.After(reached) && !c.End.IsZero() && !c.End.After(by) {
			length, reached = length+1, c.End
		}
	}
	return length
}
