// Package ticket has agents work the tickets of a task system. Its state is each agent's ledger, on that agent's volume.
package ticket

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/tracker"
)

// Config is what a Flow needs. A fleet repo is empty for a fleet that runs from a folder.
type Config struct {
	// Open opens a fleet as it is now. The flow closes it.
	Open func(ctx context.Context, fleetRepo string) (*controller.Fleet, error)
	// Board returns a fleet's task system. The flow keeps it for as long as the fleet's settings and secrets stay the same.
	Board func(ctx context.Context, fleetRepo string, f *controller.Fleet) (tracker.Tracker, error)
	// WorkRepo returns the client of a repo that the fleet is entitled to work on.
	WorkRepo func(ctx context.Context, fleetRepo, repo string) (*github.Client, error)
	// Alert sends plain text to the fleet's owner.
	Alert func(ctx context.Context, fleetRepo string, f *controller.Fleet, text string) error
	Log   *slog.Logger
	// Stay is how long a Work waits for its run before it leaves that to a later Route. Zero is for as long as it takes.
	Stay time.Duration
}

// Flow does the jobs. Keep one: it remembers what it has read, so that an idle poll calls no host.
type Flow struct{ Config }

// Do runs a Route, Work, Resume or Conclude, and returns the jobs that follow from it. After an error it should be run again later.
func (f *Flow) Do(context.Context, flow.Job) ([]flow.Job, error) {
	return nil, errors.ErrUnsupported
}
