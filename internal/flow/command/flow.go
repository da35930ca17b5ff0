package command

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/queue"
	"github.com/clawup/clawup/internal/source"
)

// Repos reaches a fleet repo as plans and applies do.
type Repos interface {
	OpenAt(ctx context.Context, gh *github.Client, settings github.Settings, commit string) (*controller.Fleet, error)
	Clone(gh *github.Client) (*source.Repo, error)
	Files(ctx context.Context, gh *github.Client, settings github.Settings, commit string) (fleet.Tree, error)
	Logins(ctx context.Context, gh *github.Client, settings github.Settings, tip string) (flow.Logins, error)
	WaitingSince(ctx context.Context, gh *github.Client, branch string, at time.Time) (commit string, err error)
}

// Config is what a Flow needs.
type Config struct {
	Repos Repos
	// Open opens the fleet that works on a work repo.
	Open func(ctx context.Context, fleetRepo string) (*controller.Fleet, error)
	// Logins returns those of the fleet that works on a work repo.
	Logins func(ctx context.Context, fleetRepo string) (flow.Logins, error)
	// Queues returns the agents' ledgers, and with an error those that could be read.
	Queues     func(ctx context.Context, fleetRepo string) (map[string]*queue.Ledger, error)
	Controller controller.Config
	Log        *slog.Logger
}

// Flow does the jobs. Keep one: it caches.
type Flow struct {
	Config
	guests  sync.Map // by repo: a *rate.Limiter
	writers sync.Map // the same, by repo and login
}

// New returns a Flow.
func New(config Config) *Flow { return &Flow{Config: config} }

// Do answers a command, or returns the job that will. After an error it should be run again later.
func (f *Flow) Do(ctx context.Context, gh *github.Client, job flow.Command) ([]flow.Job, error) {
	log := f.Log.With("repo", gh.Repo(), "pull", job.Number, "command", job.Words, "by", job.By)
	next, err := f.do(ctx, gh, job, log)
	if github.IsRefusal(err) && !github.LacksPermission(err) {
		log.Warn("a command cannot be answered", "error", err)
		return nil, nil
	}
	if next == nil {
		return nil, err
	}
	return []flow.Job{next}, err
}

func (f *Flow) do(ctx context.Context, gh *github.Client, job flow.Command, log *slog.Logger) (flow.Job, error) {
	s, err := f.look(ctx, gh, job)
	if err != nil {
		return nil, err
	}
	answer := flow.AnswerIn(s.thread, gh, job)
	switch {
	case answer.Given():
		return nil, nil
	case s.byAgent:
		log.Warn("ignored a command, because an agent holds a token of this login")
		return nil, nil
	case !s.byWriter && !answer.Begun() && !f.hasRoomForGuest(gh, s.thread):
		log.Info("ignored a command, because people without write access have had their share of answers")
		return nil, nil
	}

	var reacting sync.WaitGroup
	defer reacting.Wait()
	reacting.Go(func() {
		if err := gh.Acknowledge(ctx, job.Comment); err != nil {
			log.Warn("could not react to a command", "error", err)
		}
	})

	c := &call{Flow: f, gh: gh, job: job, pull: s.pull, tip: s.tip, person: s.knowsTip, resumed: answer.Begun()}
	r, err := c.carryOut(ctx, s, answer)
	if err != nil || r.next != nil {
		return r.next, err
	}
	if !s.byWriter {
		r.text += guestMark
	}
	return nil, answer.Give(ctx, r.text)
}

func (c *call) carryOut(ctx context.Context, s scene, answer *flow.Answer) (reply, error) {
	cmd, arg, wrong := choose(c.job)
	switch c.arg = arg; {
	case wrong != "":
		return reply{text: wrong}, nil
	case cmd.forAnyone:
	case s.accessErr != nil:
		return c.failed("Nothing was run, because GitHub would not say whether you have write access", s.accessErr)
	case !s.byWriter:
		return say("Nothing was run: %s needs write access to this repo.", cmd.form())
	case !c.resumed && !c.hasRoomForWriter(c.job):
		return say("Nothing was run: you have passed the limit of %d commands a minute. Wait, and ask again.", commandsPerMinute)
	case cmd.instead != "" && !c.pull.Repo.Private:
		return say("This repo is public, and %s would publish what an agent wrote. %s", cmd.form(), cmd.instead)
	case cmd.live && s.gap != nil && c.job.OnFleetRepo():
		return say("Nothing was run, because %s.", markdown.Text(s.gap.Error()))
	case cmd.live && s.gap != nil:
		return c.failed("Nothing was run, because clawup lacks one of the fleet's secrets", s.gap)
	case cmd.live && s.fleetErr != nil: // the commenter may be an agent
		return c.failed("Nothing was run, because the fleet's files have errors", s.fleetErr)
	}
	if cmd.doing != "" && !c.resumed {
		if err := answer.Promise(ctx, cmd.doing); err != nil {
			return reply{}, err
		}
	}
	r, err := cmd.run(ctx, c)
	switch {
	case err == nil:
		return r, nil
	case ctx.Err() != nil || c.worthRetrying(err):
		return reply{}, errors.Join(err, ctx.Err())
	}
	return c.failed(fmt.Sprintf("`%s %s` failed", trigger, cmd.name), err)
}
