package daemon

import (
	"context"
	"time"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/run"
)

const countEvery = time.Minute

// enforce holds the agents to their daily budgets.
func (p *Poller) enforce(ctx context.Context, alert func(context.Context, string, *controller.Fleet, string) error) {
	for failed := ""; ctx.Err() == nil; sleep(ctx, countEvery) {
		site := p.borrow()
		var err error
		if agents := site.Files.Budgeted(); len(agents) > 0 { // an apply ends the pause of one that has lost its budget
			err = site.Runs().Enforce(ctx, run.Hearer{
				Paused: func(paused *run.PausedError) error { return alert(ctx, "", site.Fleet, paused.Alert()) },
				Wake: func(string) error {
					p.jobs.wake()
					return nil
				},
			}, agents...)
		}
		site.Close()
		if err == nil {
			failed = ""
		} else if ctx.Err() == nil && err.Error() != failed {
			failed = err.Error()
			p.log.Warn("the agents' tokens could not be counted", "error", err)
		}
	}
}
