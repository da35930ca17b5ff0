package reconcile

import (
	"context"
	"maps"
	"slices"
	"time"
)

// heldAgents names those whose heartbeats a pause has turned off, if the release's budget leaves them paused.
func (h *hostApply) heldAgents(ctx context.Context) (held []string, _ error) {
	budgets := h.want.Budgets()
	if len(budgets) == 0 {
		return nil, nil
	}
	meters, err := h.session.Meters(ctx, slices.Collect(maps.Keys(budgets)))
	for agent, m := range meters {
		if m.Held && m.Pauses(budgets[agent], time.Now()) {
			held = append(held, agent)
		}
	}
	return held, err
}
