package ticket

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/clawup/clawup/internal/queue"
	"github.com/clawup/clawup/internal/reconcile"
)

const (
	// reloadEvery bounds how long another controller's write can go unnoticed.
	reloadEvery = 5 * time.Minute
	// hostPatience is how long a Route waits for a host, once. From then on it is tried in the background.
	hostPatience  = 15 * time.Second
	probePatience = 2 * time.Minute
)

func up(posts []*post) []*post {
	return slices.DeleteFunc(slices.Clone(posts), func(p *post) bool { return p.seat.down.Load() })
}

func squadsOf(posts []*post) map[string][]*post {
	squads := map[string][]*post{}
	for _, p := range posts {
		squads[p.host()] = append(squads[p.host()], p)
	}
	return squads
}

func (p *post) host() string { return p.team.hosts[p.agent.Name] }

// byHost takes the hosts side by side, and each one's agents in turn, since sshd refuses many logins at once.
// Once one of them has used up its patience, the others on that host get none.
func byHost(ctx context.Context, posts []*post, patience time.Duration, do func(context.Context, *post) error) error {
	return each(slices.Collect(maps.Values(squadsOf(posts))), hostsAtOnce, func(squad []*post) (failures error) {
		left := patience
		for _, p := range squad {
			short, cancel := context.WithTimeout(ctx, left)
			if failures = errors.Join(failures, do(short, p)); short.Err() != nil {
				left = 0
			}
			cancel()
		}
		return failures
	})
}

// visit does something for each agent, and counts the hosts that fail as down.
func visit(ctx context.Context, posts []*post, do func(context.Context, *post) error) {
	_ = byHost(ctx, posts, hostPatience, func(short context.Context, p *post) error {
		if err := do(short, p); err != nil && ctx.Err() == nil {
			if p.seat.down.Store(true); !errors.Is(err, reconcile.ErrNotDeployed) {
				p.log.Warn("an agent's queue is out of reach, and waits", "agent", p.agent.Name, "error", err)
			}
		}
		return nil
	})
}

// attend returns the agents whose ledgers are at hand, and are of this board.
func (o *office) attend(ctx context.Context, poll bool) []*post {
	posts := o.posts()
	if poll {
		o.probe(ctx, posts)
	}
	reached := up(posts)
	load := loader(slices.DeleteFunc(slices.Clone(reached), func(p *post) bool {
		k := p.seat.kept.Load()
		return k != nil && k.ledger.Board == o.boardID && (!poll || time.Since(k.loaded) <= reloadEvery)
	}))
	visit(ctx, reached, func(ctx context.Context, p *post) error {
		if err := load(ctx, p); err != nil {
			return err
		}
		return p.changeBoard(ctx)
	})
	return slices.DeleteFunc(up(posts), func(p *post) bool { return p.seat.kept.Load() == nil || p.ledger().Board != o.boardID })
}

// probe tries the hosts that are down, and does not wait for them.
func (o *office) probe(ctx context.Context, posts []*post) {
	down := slices.DeleteFunc(slices.Clone(posts), func(p *post) bool { return !p.seat.down.Load() || !p.seat.probing.CompareAndSwap(false, true) })
	if len(down) == 0 {
		return
	}
	go func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), probePatience)
		defer cancel()
		own, err := o.flow.open(ctx, o.origin)
		if err == nil {
			defer own.fleet.Close()
		}
		_ = byHost(ctx, down, probePatience, func(ctx context.Context, p *post) error {
			defer p.seat.probing.Store(false)
			if err != nil {
				return err
			}
			return own.post(p.agent).load(ctx)
		})
	}()
}

// changeBoard ends the runs on another board's tickets, and begins the ledger anew.
func (p *post) changeBoard(ctx context.Context) error {
	if p.ledger().Board == p.boardID {
		return nil
	}
	for _, it := range p.ledger().Items() {
		if it.Active() || len(it.Owed) > 0 {
			if _, err := p.runs.Cancel(ctx, subjectOf(it), nil, p.agent.Name); err != nil {
				return err
			}
		}
	}
	p.seat.mark = mark{}
	return p.update(ctx, func(l *queue.Ledger) error {
		if l.Board != p.boardID {
			*l = *queue.New(p.boardID, time.Now())
		}
		return nil
	})
}
