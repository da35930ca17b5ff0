// Package ticket has agents work the tickets of a task system. Its state is each agent's ledger, on that agent's volume.
package ticket

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/queue"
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
type Flow struct {
	Config
	desks sync.Map // by fleet repo, in lower case
}

// Do runs a Route, Work, Resume or Conclude, and returns the jobs that follow from it. After an error it should be run again later.
func (f *Flow) Do(ctx context.Context, job flow.Job) ([]flow.Job, error) {
	origin := job.From()
	if pull, ok := job.(flow.Conclude); ok && !strings.EqualFold(pull.Fleet, pull.Repo) {
		origin = f.desk(pull.Fleet).originOr(github.Origin{Repo: pull.Fleet})
	}
	o, err := f.open(ctx, origin)
	if err != nil {
		return nil, err
	}
	defer o.fleet.Close()
	if resume, ok := job.(flow.Resume); ok {
		return o.resume(ctx, resume)
	} else if o.tasks.System == "" {
		return nil, nil
	}
	switch job := job.(type) {
	case flow.Route:
		return o.route(ctx, job.Ticket)
	case flow.Work:
		return o.work(ctx, job)
	case flow.Conclude:
		return o.conclude(ctx, job)
	}
	return nil, fmt.Errorf("%s is no job about tickets", job.Kind())
}

// Queues reads each agent's ledger from its host. An agent that has none, or is not deployed, is left out.
// With an error, it still returns those that could be read.
func (f *Flow) Queues(ctx context.Context, fleetRepo string) (map[string]*queue.Ledger, error) {
	o, err := f.open(ctx, github.Origin{Repo: fleetRepo})
	if err != nil {
		return nil, err
	}
	defer o.fleet.Close()
	if o.tasks.System == "" {
		return nil, nil
	}
	stored, err := o.runs.Ledgers(ctx)
	ledgers := map[string]*queue.Ledger{}
	for agent, data := range stored {
		if data == nil {
			continue
		}
		if l, fault := queue.Parse(data); fault != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", agent, fault))
		} else if l.Board == o.boardID {
			ledgers[agent] = l
		}
	}
	return ledgers, err
}
