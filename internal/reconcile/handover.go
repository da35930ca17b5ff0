package reconcile

import "context"

// inHandOver reports whether a move changes which agents the host runs, and leaves it some.
func (h *hostApply) inHandOver() bool { return h.want != nil && (h.halted || h.incoming != nil) }

// handOver makes the new volumes the owners, and starts each host's release. A host cannot go back to a release with an
// agent that runs elsewhere, so none is made final until all are proved: if one fails, every agent can go on where it was.
func (g group) handOver(ctx context.Context) {
	rollouts := map[*hostApply]*rollout{}
	for _, h := range g {
		rollouts[h] = &rollout{hostApply: h}
		defer rollouts[h].close()
	}
	stage := func(h *hostApply) { h.do(ctx, h.probe, rollouts[h].stage) }
	conclude := func(h *hostApply) { h.do(ctx, rollouts[h].conclude) }
	on := func(receiving bool, work func(*hostApply)) {
		g.together(func(h *hostApply) {
			if h.inHandOver() && (h.incoming != nil) == receiving {
				work(h)
			}
		})
	}

	// Hosts that only lose agents come first, so that an agent which has moved waits for as few others as can be.
	on(false, stage)
	for _, h := range g {
		if g.failed() == nil {
			h.do(ctx, h.claim)
		}
	}
	on(true, stage)
	on(true, conclude)
	on(false, conclude)
	g.all(func(h *hostApply) { h.do(ctx, rollouts[h].withdraw) })
}
