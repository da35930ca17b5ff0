package reconcile

import (
	"context"
	"fmt"
	"time"
)

// awaitRuns is drain for work that goes ahead on a host that cannot tell of its runs.
func (h *hostApply) awaitRuns(ctx context.Context) error {
	err := h.drain(ctx)
	if err != nil && ctx.Err() == nil {
		h.warn("could not wait for the agents' runs", err)
	}
	return ctx.Err()
}

// drain lets the runs under way finish before the gateway stops, and keeps new ones waiting until the host's lock is given up.
func (h *hostApply) drain(ctx context.Context) error {
	if !h.state.Installed() {
		return nil
	}
	deadline := time.Now().Add(h.patience.Runs)
	for attempt := 0; ; attempt++ {
		places, err := h.session.Drain(ctx)
		if err != nil || len(places) == 0 {
			return err
		}
		if unit, err := h.session.Unit(ctx); err != nil || !unit.Running {
			return err // the runs wait for the gateway
		}
		if attempt == 0 {
			h.step("waiting for the agents' runs to finish")
		}
		if time.Now().After(deadline) {
			h.log.Warn("stopping the gateway under runs that have not finished", "host", h.name, "runs", len(places))
			return nil
		}
		if !pause(ctx, attempt, time.Second) {
			return fmt.Errorf("waiting for runs: %w", ctx.Err())
		}
	}
}
