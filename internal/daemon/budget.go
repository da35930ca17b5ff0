package daemon

import (
	"context"
	"time"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/nap"
	"github.com/clawup/clawup/internal/run"
)

const countEvery = time.Minute

// enforce holds the agents to their daily budgets.
func (p *Poller) enforce(ctx context.Context, alert func(context.Context, string, *controller.Fleet, string) error) {
	metered := true // a budget that is gone by now may have paused an agent
	for failed := ""; ctx.Err() == nil; nap.For(ctx, countEvery) {
		site := p.borrow()
		var err error
		if budgets := len(site.Files.Budgeted()) > 0; budgets || metered {
			err = site.Runs().Enforce(ctx, run.Hearer{
				Paused: func(paused *run.PausedError) error { return alert(ctx, "", site.Fleet, paused.Alert()) },
				Wake: func(string) error {
					p.jobs.wake()
					return nil
				},
			})
			metered = budgets || err != nil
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
