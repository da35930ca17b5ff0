package ticket

import (
	"context"
	"slices"
	"sync"

	"github.com/clawup/clawup/internal/queue"
	"github.com/clawup/clawup/internal/run"
)

// squadwise makes a step for byHost that takes one call for a whole squad, and passes over any agent that is not among posts.
// together has all of the squad's turns, and returns those that it has served. A call of their own tells what is wrong with the others.
func squadwise(posts []*post, together func(context.Context, []*post) []*post, alone func(context.Context, *post) error) func(context.Context, *post) error {
	squads := squadsOf(posts)
	var served sync.Map // by post
	return func(ctx context.Context, p *post) error {
		squad := squads[p.host()]
		if !slices.Contains(squad, p) {
			return nil
		} else if len(squad) > 1 && p == squad[0] {
			for _, mate := range withTurns(ctx, squad, together) {
				served.Store(mate, true)
			}
		}
		if _, done := served.Load(p); done {
			return nil
		}
		return alone(ctx, p)
	}
}

// Turns are always taken in the team's order, so two of these cannot wait for each other.
func withTurns(ctx context.Context, squad []*post, do func(context.Context, []*post) []*post) []*post {
	for _, p := range squad {
		if p.seat.turn.Acquire(ctx, 1) != nil {
			return nil
		}
		defer p.seat.turn.Release(1)
	}
	return do(ctx, squad)
}

// loader is load for each of these agents.
func loader(posts []*post) func(context.Context, *post) error {
	together := func(ctx context.Context, squad []*post) (loaded []*post) {
		var names []string
		for _, p := range squad {
			names = append(names, p.agent.Name)
		}
		stored, _ := squad[0].runs.Ledgers(ctx, names...)
		for _, p := range squad {
			if data, read := stored[p.agent.Name]; read && p.keep(data) == nil {
				loaded = append(loaded, p)
			}
		}
		return loaded
	}
	return squadwise(posts, together, func(ctx context.Context, p *post) error { return p.load(ctx) })
}

// updater is update for each of these agents that has a change.
func updater(posts []*post, changes map[*post]func(*queue.Ledger) error) func(context.Context, *post) error {
	together := func(ctx context.Context, squad []*post) (updated []*post) {
		var swaps []run.Swap
		drafts := map[string]*kept{}
		for _, p := range squad {
			last := p.seat.kept.Load()
			if next, err := last.after(changes[p]); next != last {
				swaps = append(swaps, run.Swap{Agent: p.agent.Name, Old: last.data, Next: next.data, Mirror: next.ledger.Mirror()})
				drafts[p.agent.Name] = next
			} else if err == nil {
				updated = append(updated, p)
			}
		}
		if len(swaps) == 0 {
			return updated
		}
		swapped, _ := squad[0].runs.SwapLedgers(ctx, swaps...)
		for _, p := range squad {
			if slices.Contains(swapped, p.agent.Name) {
				p.seat.kept.Store(drafts[p.agent.Name])
				updated = append(updated, p)
			}
		}
		return updated
	}
	changed := slices.DeleteFunc(slices.Clone(posts), func(p *post) bool { return changes[p] == nil })
	return squadwise(changed, together, func(ctx context.Context, p *post) error { return p.update(ctx, changes[p]) })
}
