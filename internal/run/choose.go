package run

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"time"
)

// A host that takes longer than this to say how busy it is does not get the work, if another can.
const busyPatience = 5 * time.Second

// LeastBusy returns the agent with the fewest runs, or nothing if no host answers. One that is paused comes last.
// It breaks a tie by the number, so that work which arrives together spreads out.
func (r *Runner) LeastBusy(ctx context.Context, agents []string, number int) string {
	if len(agents) == 0 {
		return ""
	}
	short, cancel := context.WithTimeout(ctx, busyPatience)
	defer cancel()
	var asking sync.WaitGroup
	pauses := make([]*PausedError, len(agents))
	for i, agent := range agents {
		asking.Go(func() { pauses[i], _ = r.Paused(short, agent) })
	}
	busy, _ := r.Busy(short, agents...) // a host that does not answer is left out
	asking.Wait()
	for i, agent := range agents {
		if _, answers := busy[agent]; answers && pauses[i] != nil {
			busy[agent] = math.MaxInt
		}
	}
	return leastBusy(agents, busy, number)
}

func leastBusy(names []string, busy map[string]int, number int) string {
	up := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, answers := busy[name]
		return !answers
	})
	if len(up) == 0 {
		return ""
	}
	first := number % len(up)
	return slices.MinFunc(slices.Concat(up[first:], up[:first]), func(a, b string) int { return cmp.Compare(busy[a], busy[b]) })
}

// Local reports whether an agent runs on this computer, where Check fails with ErrLocal.
func (r *Runner) Local(agent string) bool {
	_, rel, err := r.agent(agent)
	return err == nil && rel.Local()
}
