package reconcile

import (
	"context"
	"errors"
)

// retire lets the runs finish, deletes the machine and keeps the volume.
func (h *hostApply) retire(ctx context.Context) error {
	if h.machine != nil {
		h.do(ctx, h.approach, h.awaitRuns, h.takeDown)
	}
	return h.err
}

// approach locks and reads a host that is to go, if it can be reached.
func (h *hostApply) approach(ctx context.Context) error {
	// A machine that is off, out of reach or still on its boot key has no gateway to stop.
	if h.machine != nil && h.machine.Running && h.machine.BootNonce == "" && h.session == nil {
		if err := h.enter(ctx); outOfReach(ctx, err) {
			h.disconnect()
			h.log.Warn("retiring a host that cannot be reached", "host", h.name, "detail", errors.Unwrap(err))
		} else if err != nil {
			return err
		} else if h.waited {
			return h.overtaken("changed the host")
		} else {
			h.state, _ = h.session.Probe(ctx) // a host that cannot be read is retired all the same
		}
	}
	return nil
}

func (h *hostApply) takeDown(ctx context.Context) error {
	if h.machine == nil {
		return nil
	}
	if agents := h.state.Agents(); agents != nil {
		h.report.Agents = agents
	}
	h.report.Outcome = Retired
	return h.deleteMachine(ctx)
}
