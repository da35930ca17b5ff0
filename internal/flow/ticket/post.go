package ticket

import (
	"context"
	"time"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/queue"
	"github.com/clawup/clawup/internal/run"
	"github.com/clawup/clawup/internal/tracker"
)

// post is one agent at work on one item, for the length of a job.
type post struct {
	flow      *Flow
	fleetRepo string
	fleet     *controller.Fleet
	runs      *run.Runner
	board     tracker.Tracker
	agent     *fleet.Agent
	rules     queue.Rules
}

// builder is what an engineer's items need beyond other agents'.
type builder interface {
	// beginBuild says which repo, branch and commits the item's next round works on.
	beginBuild(ctx context.Context, it *queue.Item, thread tracker.Thread) (queue.Started, error)
	// build takes the step that a Running or Checking item with a Build is at, and returns what came of it.
	build(ctx context.Context, it *queue.Item, thread tracker.Thread) (queue.Event, error)
	// concluded returns a queue.Concluded if the item's pull request is merged or closed, and else nil.
	concluded(ctx context.Context, it *queue.Item, now time.Time) (queue.Event, error)
}
