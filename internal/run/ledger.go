package run

import (
	"context"
	"fmt"
	"maps"
	"sync"

	"github.com/clawup/clawup/internal/host"
)

// MostLedgerBytes is the limit for a ledger, and for its mirror.
const MostLedgerBytes = 16 << 20

// ErrStale means that another controller wrote the ledger first. Read it again.
var ErrStale = host.ErrStale

// Ledger returns the agent's ledger, or nil if it has none. While the agent moves, the error is a HostError.
func (r *Runner) Ledger(ctx context.Context, agent string) (data []byte, err error) {
	ledgers, err := r.readLedgers(ctx, []string{agent})
	return ledgers[agent], err
}

// readLedgers goes to the host of the first agent, and leaves out those of the others that it does not serve.
func (r *Runner) readLedgers(ctx context.Context, agents []string) (ledgers map[string][]byte, err error) {
	err = r.once(ctx, agents[0], func(s *host.Session) (err error) {
		if ledgers, err = s.Ledgers(ctx, agents); err == nil {
			if _, served := ledgers[agents[0]]; !served {
				return host.ErrElsewhere
			}
		}
		return err
	})
	return ledgers, err
}

// Ledgers returns those of the agents, or of all if none is named. An agent with no ledger has a nil entry.
// One that is not deployed is left out. So is one that cannot be read, which the error then names.
func (r *Runner) Ledgers(ctx context.Context, agents ...string) (map[string][]byte, error) {
	var mu sync.Mutex
	all := map[string][]byte{}
	err := r.eachHost(ctx, agents, func(here []string) error {
		return whereServed(here, func(left []string) (map[string][]byte, error) {
			found, err := r.readLedgers(ctx, left)
			mu.Lock()
			defer mu.Unlock()
			maps.Copy(all, found)
			return found, err
		})
	})
	return all, err
}

// SwapLedger replaces the ledger old, which is nil for none, with next. It succeeds also if the ledger is next already, and else
// the error is ErrStale. While the agent moves, the error is a HostError and nothing is written.
// The agent gets mirror, unless that is empty, as memory/agent-state.json. A mirror that cannot be written is no error.
func (r *Runner) SwapLedger(ctx context.Context, agent string, old, next, mirror []byte) error {
	swapped, err := r.SwapLedgers(ctx, Swap{Agent: agent, Old: old, Next: next, Mirror: mirror})
	if err == nil && len(swapped) == 0 {
		return ErrStale
	}
	return err
}

// Swap holds the arguments of a SwapLedger.
type Swap = host.Swap

// SwapLedgers is SwapLedger for a squad, in one call to the host of its first agent. It returns those for whom it has succeeded.
func (r *Runner) SwapLedgers(ctx context.Context, swaps ...Swap) (swapped []string, err error) {
	for i, swap := range swaps {
		if len(swap.Next) == 0 || len(swap.Next) > MostLedgerBytes {
			return nil, fmt.Errorf("the ledger of %s has %d bytes, and must have between one and %d MB", swap.Agent, len(swap.Next), MostLedgerBytes>>20)
		} else if len(swap.Mirror) > MostLedgerBytes {
			swaps[i].Mirror = nil
		}
	}
	err = r.once(ctx, swaps[0].Agent, func(s *host.Session) (err error) {
		swapped, err = s.SwapLedgers(ctx, swaps)
		return err
	})
	return swapped, err
}
