package reconcile

import (
	"context"
	"errors"
	"slices"

	"github.com/clawup/clawup/internal/host"
)

// cutOff is the hosts that a round of an apply has left to the next.
type cutOff map[place]unfinished

type unfinished struct {
	soFar HostReport
	err   error
}

// findCutOff returns the hosts that failed, if that is only because connections broke. Otherwise it returns nil:
// a host that was held back for a bad release must not become the next to try it.
func findCutOff(hosts []*hostApply) cutOff {
	failed := slices.DeleteFunc(slices.Clone(hosts), func(h *hostApply) bool { return h.err == nil })
	again := cutOff{}
	for _, h := range failed {
		if _, held := errors.AsType[heldBack](h.err); !held && !brokeOff(h.err) {
			return nil
		}
		again[h.at] = unfinished{h.soFar, h.err}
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

// apply has the hosts that were held back go last, and only if their canaries have got through.
// It may be the release that cuts a host off, and each round would otherwise try it on another.
func (c cutOff) apply(ctx context.Context, groups []group) {
	var first, waiting []group
	awaited := map[string]bool{}
	for _, g := range groups {
		if held, ok := errors.AsType[heldBack](c[g[0].at].err); ok && held.canary != "" {
			waiting, awaited[held.canary] = append(waiting, g), true
		} else {
			first = append(first, g)
		}
	}
	canaryFailed := slices.Contains(each(first, func(g group) bool { return !g.apply(ctx) && awaited[g[0].trial.host] }), true)
	each(waiting, func(g group) bool {
		if canaryFailed {
			g[0].err = c[g[0].at].err
		}
		return g.apply(ctx)
	})
}

// blameConnections is for a failed copy of memory, which shows at one end as a failed script when the other end is cut off.
func (g group) blameConnections(ctx context.Context, culprit *hostApply) {
	for _, h := range g {
		if h.session == nil || ctx.Err() != nil || errors.Is(culprit.err, host.ErrLost) {
			continue
		}
		if _, err := h.session.Unit(ctx); errors.Is(err, host.ErrLost) {
			culprit.err = hostFailure("copying memory", err)
		}
	}
}
