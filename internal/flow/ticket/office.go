package ticket

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"strings"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/fan"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/run"
	"github.com/clawup/clawup/internal/tracker"
)

// desk is what the process remembers of one fleet from job to job. Losing it costs only calls.
type desk struct {
	id      string   // under which it claims deeds
	seats   sync.Map // by agent
	routing sync.Mutex
	paying  singleflight.Group // by agent and deed

	mu     sync.Mutex
	origin github.Origin
	stamp  string
	board  tracker.Tracker
}

func (f *Flow) desk(fleetRepo string) *desk {
	d, _ := f.desks.LoadOrStore(strings.ToLower(fleetRepo), &desk{id: rand.Text()})
	return d.(*desk)
}

// originOr returns the origin of the fleet's last Route, if there was one.
func (d *desk) originOr(fallback github.Origin) github.Origin {
	d.mu.Lock()
	defer d.mu.Unlock()
	return cmp.Or(d.origin, fallback)
}

// office is a fleet, open for one job.
type office struct {
	flow      *Flow
	desk      *desk
	log       *slog.Logger
	origin    github.Origin
	fleetRepo string
	fleet     *controller.Fleet
	runs      *run.Runner
	tasks     fleet.Tasks
	team      *team
	boardID   string
	board     tracker.Tracker  // nil before openBoard
	locked    map[string]error // the agents whose credentials the board refuses
}

func (f *Flow) open(ctx context.Context, origin github.Origin) (*office, error) {
	opened, err := f.Open(ctx, origin.Repo)
	if err != nil {
		return nil, err
	}
	return &office{
		flow: f, desk: f.desk(origin.Repo), log: cmp.Or(f.Log, slog.Default()), origin: origin, fleetRepo: origin.Repo,
		fleet: opened, runs: opened.Runs(), tasks: opened.Files.Tasks, team: teamOf(opened.Files), boardID: boardID(opened.Files.Tasks),
	}, nil
}

// boardID stays when a credential changes, and is the same for the App and the CLI.
func boardID(t fleet.Tasks) string {
	return strings.ToLower(strings.TrimRight(strings.Join([]string{t.System, t.Team, t.Project, t.Board, t.Repo, t.Folder, t.Branch}, ":"), ":"))
}

func (o *office) openBoard(ctx context.Context) (err error) {
	if o.board, err = o.keptBoard(ctx); err == nil {
		o.locked, err = o.board.Lockouts(ctx, false)
	}
	return err
}

func (o *office) keptBoard(ctx context.Context) (tracker.Tracker, error) {
	stamp, err := o.fleet.BoardStamp()
	if err != nil {
		return nil, err
	}
	d := o.desk
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.board == nil || d.stamp != stamp {
		board, err := o.flow.Board(ctx, o.fleetRepo, o.fleet)
		if err != nil {
			return nil, err
		}
		d.board, d.stamp = board, stamp
	}
	return d.board, nil
}

func (o *office) routeTo(ticket string) flow.Job { return flow.Route{Origin: o.origin, Ticket: ticket} }

// The most calls side by side.
const hostsAtOnce, readsAtOnce = 64, 4

// each goes on after an error, and returns all.
func each[T any](all []T, atOnce int, do func(T) error) error {
	return errors.Join(fan.Out(all, atOnce, do)...)
}
