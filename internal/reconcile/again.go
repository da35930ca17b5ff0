package reconcile

import (
	"context"
	"errors"
	"slices"

	"github.com/clawup/clawup/internal/host"
)

// cutOff is the hosts that a round of an apply has left to the next, each with what was done there so far.
type cutOff map[place]HostReport

// findCutOff returns the hosts that failed, if that is only because connections broke. Otherwise it returns nil:
// a host that was held back for a bad release must not become the next to try it.
func findCutOff(hosts []*hostApply) cutOff {
	failed := slices.DeleteFunc(slices.Clone(hosts), func(h *hostApply) bool { return h.err == nil })
	again := cutOff{}
	for _, h := range failed {
		if _, held := errors.AsType[heldBack](h.err); !held && !brokeOff(h.err) {
			return nil
		}
		again[h.at] = h.soFar
	}
	if !slices.ContainsFunc(failed, func(h *hostApply) bool { return brokeOff(h.err) }) {
		return nil
	}
	return again
}

// brokeOff leaves out a host that has had its time already: one that cannot be reached, or whose step hangs.
func brokeOff(err error) bool {
	return errors.Is(err, host.ErrLost) && !errors.Is(err, errOutOfReach) && !errors.Is(err, context.DeadlineExceeded)
}

// includes is true of every host in a first round.
func (c cutOff) includes(h *hostApply) bool {
	_, found := c[h.at]
	return c == nil || found
}
