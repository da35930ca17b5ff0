package dispatch

import (
	"context"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/queue"
)

// View is for those who only look at a fleet, as the flows find it.
type View struct {
	Open   func(ctx context.Context, fleetRepo string) (*controller.Fleet, error)
	Logins func(ctx context.Context, fleetRepo string) (flow.Logins, error)
	Queues func(ctx context.Context, fleetRepo string) (map[string]*queue.Ledger, error)
}

// View returns it.
func (f *Flows) View() View { return View{f.open, f.logins, f.tickets.Queues} }
