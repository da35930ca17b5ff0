package ticket

import (
	"context"
	"errors"
	"time"

	"github.com/clawup/clawup/internal/queue"
)

// learnPauses leaves an agent that has used up its budget no place. It asks only about those that have one, and something to do.
func (o *office) learnPauses(ctx context.Context, posts []*post) {
	_ = byHost(ctx, up(posts), hostPatience, func(ctx context.Context, p *post) (err error) {
		if p.agent.DailyTokens == 0 || len(p.ledger().Due(p.rules, time.Now())) == 0 {
			return nil
		}
		if p.pause, err = o.runs.Paused(ctx, p.agent.Name); p.pause != nil {
			p.rules.Places = 0
		}
		return err // a turn asks again
	})
}

// reopen ends the agent's pause and closes its circuit breaker, and reports whether there was either.
func (p *post) reopen(ctx context.Context, load func(context.Context, *post) error) (held bool, err error) {
	unpaused, pauseErr := p.runs.Resume(ctx, p.agent.Name)
	if p.tasks.System != "" {
		if err = load(ctx, p); err == nil {
			err = p.update(ctx, func(l *queue.Ledger) error {
				held = l.Resume()
				return nil
			})
		}
	}
	return held || len(unpaused) > 0, errors.Join(pauseErr, err)
}
