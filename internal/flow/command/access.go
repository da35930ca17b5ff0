package command

import (
	"context"
	"errors"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
)

// GitHub takes 500 writes an hour, and an answer with its reaction is two. People without write access get a small share.
const (
	guestsPerPull = 5 // counted on GitHub, so it also binds a process that lives for one event
	guestsPerHour = 20
	guestMark     = "\n\n<!-- to a guest -->"
)

// A script that has run wild must not restart agents or call models without end.
const commandsPerMinute = 60

// scene is what must be known before a command may run.
type scene struct {
	pull              github.Pull
	tip               string // of a fleet repo
	thread            github.Thread
	byWriter, byAgent bool
	knowsTip          bool  // the logins of the tip's own agents are known
	accessErr         error // GitHub refused to tell the commenter's access
	fleetErr          error // no recent commit tells who the agents are
	gap               error // an agent's login is unknown
}

// look makes its calls side by side, so that the answer is the second in a row.
func (f *Flow) look(ctx context.Context, gh *github.Client, job flow.Command) (s scene, _ error) {
	var group errgroup.Group
	group.Go(func() (err error) {
		s.pull, err = gh.Pull(ctx, job.Number)
		return err
	})
	group.Go(func() (err error) {
		s.thread, err = gh.Thread(ctx, job.Number)
		return err
	})
	group.Go(func() (err error) {
		if s.byWriter, err = gh.CanWrite(ctx, job.By); github.IsRefusal(err) {
			s.accessErr, err = err, nil
		}
		return err
	})
	var logins flow.Logins
	var err error
	if job.OnFleetRepo() {
		_, s.tip, err = flow.DefaultTip(ctx, gh, job.DefaultBranch, func() (github.Settings, error) {
			err := group.Wait()
			return s.pull.Repo, err
		})
		if err == nil {
			logins, err = f.Repos.Logins(ctx, gh, s.pull.Repo, s.tip)
		}
	} else {
		logins, err = f.Logins(ctx, job.Fleet)
	}
	if err := group.Wait(); err != nil {
		return s, err
	}
	if _, invalid := errors.AsType[*controller.InvalidError](err); invalid {
		s.fleetErr, err = err, nil
	}
	s.byAgent, s.knowsTip, s.gap = logins.Has(job.By), logins.OfTip, logins.Gap()
	return s, err
}

func (f *Flow) hasRoomForGuest(gh *github.Client, thread github.Thread) bool {
	answered := 0
	for _, comment := range thread.Comments {
		if strings.HasSuffix(comment.Text, guestMark) {
			answered++
		}
	}
	limiter, _ := f.guests.LoadOrStore(gh.Repo(), rate.NewLimiter(rate.Every(time.Hour/guestsPerHour), guestsPerHour))
	return answered < guestsPerPull && limiter.(*rate.Limiter).Allow()
}

func (f *Flow) hasRoomForWriter(job flow.Command) bool {
	limiter, _ := f.writers.LoadOrStore(job.Repo+" "+job.By, rate.NewLimiter(rate.Every(time.Minute/commandsPerMinute), commandsPerMinute))
	return limiter.(*rate.Limiter).Allow()
}
