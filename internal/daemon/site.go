package daemon

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/source"
	"github.com/clawup/clawup/internal/tracker"
)

// Site is a fleet in a folder of this computer.
type Site struct {
	*controller.Fleet
	Dir   string        // the manifest's folder
	Top   string        // of the working tree, from which the fleet's paths start
	Cache *source.Cache // for tickets that are files in a repo elsewhere

	Git        *source.Local // nil outside Git
	CheckedOut string        // when the files were read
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
