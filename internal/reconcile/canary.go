package reconcile

import (
	"context"
	"fmt"
	"sync"
)

// canaries sends each change to one host first. Hosts with other changes do not wait for it.
type canaries struct {
	mu    sync.Mutex
	first map[string]*trial // by change
}

// trial is the work of a host, or of the hosts of a move, that others wait for.
type trial struct {
	host   string
	done   chan struct{}
	failed bool
}

// await makes mine the first for each change that has none, and waits for the others'.
// A host waits only for those that came here before it, so none waits in a circle.
func (c *canaries) await(ctx context.Context, mine *trial, changes []string) error {
	earlier := map[string]*trial{}
	c.mu.Lock()
	for _, change := range changes {
		if c.first[change] == nil {
			c.first[change] = mine
		} else if c.first[change] != mine {
			earlier[change] = c.first[change]
		}
	}
	c.mu.Unlock()
	for change, t := range earlier {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-t.done:
		}
		if t.failed {
			return heldBack{canary: t.host, failure: &failure{
				what: fmt.Sprintf("a change to %s went to %s first, and did not succeed there", change, t.host),
				next: fmt.Sprintf("Fix what failed on %s or revert the change, and apply again.", t.host),
			}}
		}
	}
	return nil
}

// heldBack is the failure of a host that was not tried.
type heldBack struct {
	*failure
	canary string // the host that it waited for; empty if it is part of a move that failed
}

func (h heldBack) Unwrap() error { return h.failure }

func (h *hostApply) awaitCanary(ctx context.Context) error {
	changes := h.state.Novelties(h.payload)
	if h.machine.Type != h.want.Machine.Type {
		changes = append(changes, "the machine type "+h.want.Machine.Type)
	}
	return h.canaries.await(ctx, h.trial, changes)
}
