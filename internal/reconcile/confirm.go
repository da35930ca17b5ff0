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
