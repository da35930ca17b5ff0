package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// group is the hosts between which memory moves, or else one host.
type group []*hostApply

func (g group) apply(ctx context.Context) (succeeded bool) {
	t := &trial{host: g[0].report.Host, done: make(chan struct{})}
	for _, h := range g {
		h.began, h.trial = time.Now(), t
	}
	if len(g) == 1 && g[0].incoming == nil {
		g[0].applyAlone(ctx)
	} else {
		g.applyMoves(ctx)
	}
	t.failed = g.failed() != nil
	for _, h := range g {
		h.finish()
	}
	close(t.done)
	return !t.failed
}

func (g group) failed() *hostApply {
	if i := slices.IndexFunc(g, func(h *hostApply) bool { return h.err != nil }); i >= 0 {
		return g[i]
	}
	return nil
}

// together runs work on all hosts at once, unless one has failed already.
func (g group) together(work func(*hostApply)) {
	if g.failed() == nil {
		g.all(work)
	}
}

func (g group) all(work func(*hostApply)) {
	each(g, func(h *hostApply) bool { work(h); return true })
}

// applyMoves keeps one owner for each agent at all times: stop, copy, verify, label, start, retire.
// All that is slow or likely to fail comes before any agent stops.
func (g group) applyMoves(ctx context.Context) {
	g.together(func(h *hostApply) { h.do(ctx, h.check) })
	if g.failed() == nil {
		g[0].err = g[0].canaries.await(ctx, g[0].trial, g.destinations())
	}
	g.together(func(h *hostApply) {
		h.do(ctx, h.ensureMachine, h.openPort, h.connect)
		if h.want != nil {
			h.do(ctx, h.ensureType, h.ensureVolumeSize)
		}
		h.do(ctx, h.prepare, h.joinNetwork, h.preinstall)
		h.disconnect()
	})
	if g.failed() == nil {
		g[0].err = g[0].canaries.await(ctx, g[0].trial, g.novelties())
	}
	// Locks are taken in one order, or two controllers could each wait for the other.
	for _, h := range g {
		if g.failed() == nil {
			h.do(ctx, h.enter, h.probe, h.prepare)
		}
	}
	g.together(func(h *hostApply) {
		if h.mustHalt() {
			h.do(ctx, h.awaitRuns)
		}
	})
	g.together(func(h *hostApply) { h.do(ctx, h.checkOwnership, h.confirmTip) })
	g.together(func(h *hostApply) { h.do(ctx, h.halt) })
	for _, h := range g {
		if g.failed() == nil {
			if h.do(ctx, h.receive); h.err != nil {
				g.blameConnections(ctx, h)
			}
		}
	}
	g.handOver(ctx)
	if culprit := g.failed(); culprit != nil {
		g.giveUp(ctx, culprit)
		return
	}
	g.all(func(h *hostApply) {
		if h.want == nil {
			h.do(ctx, h.retire)
		} else if !h.inHandOver() {
			h.do(ctx, h.probe, h.deploy)
		}
		h.do(ctx, h.leaveNetwork)
	})
}

// destinations names a change of region, provider or stack, which many hosts may share.
func (g group) destinations() (changes []string) {
	for _, h := range g {
		for _, m := range h.incoming {
			if m.from != nil && (m.from.at.where() != h.at.where() || m.from.at.Stack != h.at.Stack) {
				changes = append(changes, "the place "+h.at.where())
			}
		}
	}
	return changes
}

// novelties names the changes that come with the move, which other hosts may get too.
func (g group) novelties() (changes []string) {
	for _, h := range g {
		if h.want != nil {
			changes = append(changes, h.state.Novelties(h.payload)...)
		}
	}
	return changes
}

// giveUp ends a move that has failed. Each agent that has not started on its new host goes on at its old one.
func (g group) giveUp(ctx context.Context, culprit *hostApply) {
	_, wasHeld := errors.AsType[heldBack](culprit.err)
	cause := culprit.err
	for _, h := range g {
		for _, m := range h.incoming {
			m.handBack(ctx)
		}
	}
	g.all(func(h *hostApply) {
		resumed := h.resume(ctx)
		switch {
		case h.err != nil:
		case wasHeld:
			h.err = cause
		case h.want != nil && (h.incoming != nil || h.halted && !resumed) && !slices.ContainsFunc(h.incoming, func(m *move) bool { return !m.owned }):
			h.do(ctx, h.probe, h.deploy) // the agents that stay here need not wait for the others
		default:
			h.err = heldBack{failure: &failure{
				what: fmt.Sprintf("a move of memory that involves this host stopped at %s", culprit.report.Host),
				next: fmt.Sprintf("Fix what failed on %s or revert the change, and apply again. No memory was deleted.", culprit.report.Host),
			}}
		}
	})
}
