package tracker

import (
	"time"
)

// overlap covers the time that a call takes, and a change that a service shows late.
const overlap = time.Minute

// CursorAt is the cursor of a listing whose first reply came at this time on the service's clock.
func CursorAt(now time.Time) string { return now.Add(-overlap).UTC().Format(time.RFC3339) }

// Since undoes CursorAt. For what is no such cursor, as after a change of system, it is zero, which lists all.
func Since(cursor string) time.Time {
	since, _ := time.Parse(time.RFC3339, cursor)
	return since
}
