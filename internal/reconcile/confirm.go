package reconcile

import (
	"errors"
	"slices"
)

// AwaitsConfirmation reports whether an apply that ended in this way would go further with Run.Confirmed.
func AwaitsConfirmation(report Report, err error) bool {
	_, waits := errors.AsType[*ConfirmationError](err)
	return waits || slices.ContainsFunc(report.Hosts, func(h HostReport) bool { return h.Failure != nil && h.Failure.Confirmable })
}

// ConfirmationError stops an apply, before it has changed anything, until Run.Confirmed is set.
type ConfirmationError struct{ Deed string }

func (e *ConfirmationError) Error() string {
	return "this apply waits for a confirmation, because it would " + e.Deed
}

// confirmable is a failure that Run.Confirmed overrides.
type confirmable struct{ *failure }

func (c confirmable) Unwrap() error { return c.failure }
