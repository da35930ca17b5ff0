package dispatch

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/flow/ticket"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/tracker"
)

func (f *Flows) newTickets(config Config) *ticket.Flow {
	return &ticket.Flow{Config: ticket.Config{
		Open: f.open, WorkRepo: config.Reach, Log: config.Log, Stay: config.Stay,
		Board: func(ctx context.Context, fleetRepo string, opened *controller.Fleet) (tracker.Tracker, error) {
			return opened.Board(ctx, controller.BoardAccess{Cache: f.Gitops.Cache(), GitHub: func(ctx context.Context, repo string) (*github.Client, error) {
				if !strings.EqualFold(repo, fleetRepo) {
					return config.Reach(ctx, fleetRepo, repo)
				}
				tip, err := f.tip(ctx, fleetRepo)
				return tip.Client, err
			}})
		},
		Alert: func(ctx context.Context, fleetRepo string, opened *controller.Fleet, text string) error {
			return f.Drift.Tell(ctx, fleetRepo, opened.Files.Notify, text)
		},
	}}
}

// Board is as much of a fleet's tasks as it takes to tell when to look at them. The App stores it.
type Board struct {
	System string        `json:"system"` // empty for none
	Repo   string        `json:"repo,omitempty"`
	Branch string        `json:"branch,omitempty"`
	Poll   time.Duration `json:"poll"`
}

// BoardAt returns that of the newest fleet that loads, and that fleet's commit, or "" if there is none.
func (f *Flows) BoardAt(ctx context.Context, tip Tip) (_ Board, from string, _ error) {
	tasks, from, err := f.Gitops.Tasks(ctx, tip.Client, tip.Settings, tip.Commit)
	if tasks.System == "" {
		return Board{}, from, err
	}
	return Board{System: tasks.System, Repo: tasks.Repo, Branch: tasks.Branch, Poll: tasks.Poll}, from, err
}

// RouteFor returns the job that an event on GitHub calls for, if it may have changed this board of a fleet repo.
func (b Board) RouteFor(fleetRepo github.Origin, event github.Event) (_ flow.Route, ok bool) {
	route := flow.Route{Origin: fleetRepo}
	switch e := event.(type) {
	case github.IssueChanged:
		route.Ticket, ok = strconv.Itoa(e.Number), b.System == fleet.GitHub
	case github.Pushed: // its list of files can be cut short
		ok = b.System == fleet.Files && e.Branch == cmp.Or(b.Branch, e.DefaultBranch)
	}
	return route, ok && strings.EqualFold(event.From().Repo, cmp.Or(b.Repo, fleetRepo.Repo))
}

// FleetOfTicket returns the fleet repo of a job on tickets, and false for any other job.
func FleetOfTicket(job flow.Job) (string, bool) {
	switch j := job.(type) {
	case flow.Conclude:
		return j.Fleet, true
	case flow.Route, flow.Work, flow.Resume:
		return job.From().Repo, true
	}
	return "", false
}

// Limited returns the rate limit of GitHub or of a task system behind an error, or nil, and when it ends.
func Limited(err error) (until time.Time, limit error) {
	if limit, ok := errors.AsType[*github.RateLimitError](err); ok {
		return limit.Until, limit
	} else if limit, ok := errors.AsType[*tracker.RateLimitError](err); ok {
		return limit.Until, limit
	}
	return time.Time{}, nil
}
