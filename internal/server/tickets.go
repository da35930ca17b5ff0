package server

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/dispatch"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/store"
)

// A longer run is left to the next job, well before the store would end this one.
const stay = store.JobTimeout / 2

// boards is what this replica knows of the fleets' boards. Each map goes by routeKey.
type boards struct {
	changed chan struct{} // wakes the poll
	signers sync.Map      // a signer
	limited sync.Map      // the time until which the board takes no calls
	gaveWay sync.Map      // has an entry while the last poll is one that a webhook cut short
}

func (b *boards) wake() {
	select {
	case b.changed <- struct{}{}:
	default:
	}
}

func routeKey(repo string) string { return key("route", repo, "") }

// refuseResume has the last word on a command whose answer says that it is under way.
func (s *server) refuseResume(ctx context.Context, fleetRepo string, command flow.Command) error {
	if command.Comment == 0 {
		return nil
	}
	gh, err := s.reach(ctx, fleetRepo, command.Repo)
	if err != nil {
		return err
	}
	answer, err := flow.FindAnswer(ctx, gh, command)
	if err != nil || answer.Given() {
		return err
	}
	return answer.Give(ctx, "Nothing was resumed, since the fleet may not work on the repo that holds its tickets. `clawup doctor` says why.")
}

func (s *server) doTicket(ctx context.Context, fleetRepo string, job flow.Job) ([]flow.Job, error) {
	t, err := s.freshTip(ctx, fleetRepo)
	if _, owesAnswer := job.(flow.Resume); err != nil || !t.hasBoard() && !owesAnswer {
		return nil, err
	}
	// The flow keeps its board, and the right to it can end.
	if t.Board.Repo != "" {
		if _, err := s.reach(ctx, t.Repo, t.Board.Repo); err != nil {
			if resume, ok := job.(flow.Resume); ok && errors.Is(err, github.ErrNotEntitled) {
				err = cmp.Or(s.refuseResume(ctx, fleetRepo, resume.Answers), err)
			}
			return nil, err
		}
	}
	var next []flow.Job
	if route, ok := job.(flow.Route); ok {
		next, err = s.route(ctx, route)
	} else {
		next, err = s.flows.Do(ctx, nil, job)
	}
	if err != nil || len(next) == 0 {
		return nil, err
	}
	// The store takes a job that waits for a retry or a rate limit for no twin, so each poll would add one.
	queued, err := s.store.Queued(ctx, flow.Work{}.Kind())
	slices.Sort(queued)
	return slices.DeleteFunc(next, func(job flow.Job) bool {
		_, found := slices.BinarySearch(queued, entry(job).Key)
		return found
	}), err
}

// route lets a poll give way to a webhook's ticket, though not twice in a row.
func (s *server) route(ctx context.Context, job flow.Route) ([]flow.Job, error) {
	board := routeKey(job.Repo)
	if until, ok := s.boards.limited.Load(board); ok && time.Now().Before(until.(time.Time)) {
		return nil, nil // the first poll after the limit does this one's work
	}
	turn := ctx
	if job.Ticket == "" {
		if _, gaveWay := s.boards.gaveWay.LoadAndDelete(board); !gaveWay {
			turn = s.store.Overtaken(ctx)
		}
	}
	next, err := s.flows.Do(turn, nil, job)
	if err != nil && turn.Err() != nil && ctx.Err() == nil {
		s.boards.gaveWay.Store(board, true)
		return []flow.Job{job}, nil
	} else if until, limit := dispatch.Limited(err); limit != nil {
		s.boards.limited.Store(board, until)
	}
	return next, err
}
