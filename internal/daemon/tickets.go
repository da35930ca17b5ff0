package daemon

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/flow/ticket"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/notify"
	"github.com/clawup/clawup/internal/source"
	"github.com/clawup/clawup/internal/tracker"
)

const folderPoll = time.Second

// Site is a fleet in a folder of this computer.
type Site struct {
	*controller.Fleet
	Dir   string        // the manifest's folder
	Top   string        // of the working tree, from which the fleet's paths start
	Cache *source.Cache // for tickets that are files in a repo elsewhere

	Git        *source.Local // nil outside Git
	CheckedOut string        // when the files were read
}

// Tickets returns the flow for one command. An alert that has no other place goes to the log.
func (s Site) Tickets(log *slog.Logger) *ticket.Flow {
	return tickets(func() Site { return s.lend(func() {}) }, log, func(string) {})
}

func (s Site) board(ctx context.Context, f *controller.Fleet) (tracker.Tracker, error) {
	return f.Board(ctx, controller.BoardAccess{GitHub: f.GitHubAsUser, Cache: s.Cache, Dir: s.Top})
}

// Titles returns what turns the subject of a run into its ticket's key and title, and asks the board once for each.
// A subject that is no ticket, or one that cannot be read, stays as it is.
func (s Site) Titles(ctx context.Context) func(subject string) string {
	open := sync.OnceValues(func() (tracker.Tracker, error) { return s.board(ctx, s.Fleet) })
	known, redact, silent := map[string]string{}, s.Redactor(), false
	return func(subject string) string {
		if id, isTicket := strings.CutPrefix(subject, flow.TicketSubject); isTicket && known[subject] == "" && !silent {
			ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
			defer cancel()
			var thread tracker.Thread
			board, err := open()
			if err == nil {
				thread, err = board.Read(ctx, id)
			}
			if known[subject], silent = subject, err != nil && !errors.Is(err, tracker.ErrNotFound); err == nil {
				known[subject] = redact(thread.Key + ": " + thread.Title)
			}
		}
		return cmp.Or(known[subject], subject)
	}
}

func (s Site) lend(returned func()) Site {
	s.Fleet = s.Lend(returned)
	return s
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

// InFolder reports whether the tickets are files of the working tree.
func InFolder(t fleet.Tasks) bool { return t.System == fleet.Files && t.Repo+t.Branch == "" }

// pollEvery is short for a folder of files, which costs next to nothing to look at.
func pollEvery(t fleet.Tasks) time.Duration {
	switch {
	case t.System == "":
		return time.Hour // an edit wakes the poll
	case InFolder(t):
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
