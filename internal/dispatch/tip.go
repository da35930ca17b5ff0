package dispatch

import (
	"cmp"
	"context"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
)

// Tip is a fleet repo at the tip of its default branch.
type Tip struct {
	Client   *github.Client
	Settings github.Settings
	Commit   string
}

func (f *Flows) open(ctx context.Context, fleetRepo string) (*controller.Fleet, error) {
	tip, err := f.tip(ctx, fleetRepo)
	if err != nil {
		return nil, err
	}
	return f.Gitops.OpenRunning(ctx, tip.Client, tip.Settings, tip.Commit)
}

func (f *Flows) logins(ctx context.Context, fleetRepo string) (flow.Logins, error) {
	tip, err := f.tip(ctx, fleetRepo)
	if err != nil {
		return flow.Logins{}, err
	}
	return f.Gitops.Logins(ctx, tip.Client, tip.Settings, tip.Commit)
}

// loginsByAgent fails while one is unknown: that agent's own work could be approved, and its remarks would count as a writer's.
func (f *Flows) loginsByAgent(ctx context.Context, fleetRepo string) (map[string]string, error) {
	logins, err := f.logins(ctx, fleetRepo)
	return logins.ByAgent, cmp.Or(err, logins.Gap())
}
