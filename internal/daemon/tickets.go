package daemon

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/flow/ticket"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/notify"
	"github.com/clawup/clawup/internal/tracker"
)

const folderPoll = time.Second

// Tickets returns the flow for one command. An alert that has no other place goes to the log.
func (s Site) Tickets(log *slog.Logger) *ticket.Flow {
	return tickets(func() Site { return s.lend(func() {}) }, log, func(string) {})
}

// tickets wires the flow to whatever site is current. It closes what borrow returns.
func tickets(borrow func() Site, log *slog.Logger, unsent func(text string)) *ticket.Flow {
	return &ticket.Flow{Config: ticket.Config{
		Log:  log,
		Open: func(context.Context, string) (*controller.Fleet, error) { return borrow().Fleet, nil },
		Board: func(ctx context.Context, _ string, f *controller.Fleet) (tracker.Tracker, error) {
			site := borrow()
			defer site.Close()
			return site.board(ctx, f)
		},
		// The user's own token decides what the fleet is entitled to.
		WorkRepo: func(ctx context.Context, _, repo string) (*github.Client, error) {
			site := borrow()
			defer site.Close()
			return site.GitHubAsUser(ctx, repo)
		},
		Alert: func(ctx context.Context, _ string, f *controller.Fleet, text string) error {
			return alert(ctx, f, text, log, unsent)
		},
	}}
}

func alert(ctx context.Context, f *controller.Fleet, text string, log *slog.Logger, unsent func(text string)) error {
	err := f.TellOwner(ctx, text)
	if errors.Is(err, notify.ErrNoTarget) {
		log.Warn("alert", "text", text)
		unsent(text)
		return nil
	}
	return err
}

// pollEvery is short for a folder of files, which costs next to nothing to look at.
func pollEvery(t fleet.Tasks) time.Duration {
	switch {
	case t.System == "":
		return time.Hour // an edit wakes the poll
	case t.InFolder():
		return min(t.Poll, folderPoll)
	}
	return t.Poll
}

// Pass looks at the board once in the poller's stead, and works the agent's items that are due. It returns how many those were.
// The error is ErrRunning if there is a poller.
func (h Home) Pass(ctx context.Context, site Site, agent string, log *slog.Logger) (items int, err error) {
	ctx, release, err := h.hold(ctx, func(flow.Job) {})
	if err != nil {
		return 0, err
	}
	defer release()
	tickets := site.Tickets(log)
	due, err := tickets.Do(ctx, flow.Route{})
	failures := make([]error, len(due))
	var working sync.WaitGroup
	for i, job := range due {
		if work, ok := job.(flow.Work); ok && work.Agent == agent {
			items++
			working.Go(func() { _, failures[i] = tickets.Do(ctx, work) })
		}
	}
	working.Wait()
	return items, errors.Join(append(failures, err)...)
}
