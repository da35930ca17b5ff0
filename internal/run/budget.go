package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/words"
)

// PausedError says that an agent has used up its daily budget. The step can be taken once the pause is over. Its text is fit to publish.
type PausedError struct {
	Agent        string
	Budget, Used int
	Until        time.Time // in the owner's time zone

	waiting []string
}

func (e *PausedError) Error() string {
	return fmt.Sprintf("%s has used %s of its daily budget of %s tokens, and is paused until midnight (%s), a higher budget or a resume",
		e.Agent, words.Tokens(e.Used), words.Tokens(e.Budget), e.Until.Location())
}

// Alert is what the owner hears.
func (e *PausedError) Alert() string {
	return e.Error() + ". Its work waits. To give it the same again for today, run `clawup resume " + e.Agent + "` or comment `/clawup resume`."
}

// Holds reports whether the pause has turned away a run on the subject.
func (e *PausedError) Holds(subject string) bool {
	return e != nil && slices.Contains(e.waiting, subject)
}

// pauseOf is nil for an agent that may go on.
func (r *Runner) pauseOf(agent string, m host.Meter) *PausedError {
	now, budget := r.calendar(1).Now, r.budget(agent)
	if !m.Pauses(budget, now) {
		return nil
	}
	return &PausedError{agent, budget, m.Used(now), m.Until.In(now.Location()), m.Waiting}
}

// Paused returns the agent's pause as of the last count, or nil. It asks no host about an agent with no budget.
func (r *Runner) Paused(ctx context.Context, agent string) (*PausedError, error) {
	if r.budget(agent) == 0 {
		return nil, nil
	}
	l := &line{runner: r, agent: agent}
	defer l.close()
	meters, err := l.meters(ctx, agent)
	return r.pauseOf(agent, meters[agent]), err
}

// Pauses is Paused for all agents, with an entry for each that is. With an error it still has those of the hosts that answered.
func (r *Runner) Pauses(ctx context.Context) (map[string]*PausedError, error) {
	var mu sync.Mutex
	pauses, budgeted := map[string]*PausedError{}, r.Fleet.Budgeted()
	if len(budgeted) == 0 {
		return pauses, nil
	}
	return pauses, r.eachMetered(ctx, budgeted, func(_ context.Context, _ *line, meters map[string]host.Meter) error {
		mu.Lock()
		defer mu.Unlock()
		for agent, m := range meters {
			if paused := r.pauseOf(agent, m); paused != nil {
				pauses[agent] = paused
			}
		}
		return nil
	})
}

// Admit is for a turn that is no run's. It counts the agent's tokens, and returns a PausedError if they are used up.
func (r *Runner) Admit(ctx context.Context, agent string) error {
	l := &line{runner: r, agent: agent}
	defer l.close()
	return l.admit(ctx, "", true)
}

// admit notes the subject, if there is one, as waiting. Without count it goes by the last count.
func (l *line) admit(ctx context.Context, subject string, count bool) error {
	if l.runner.budget(l.agent) == 0 {
		return nil
	}
	meters, err := l.meters(ctx, l.agent)
	if err != nil {
		return err
	}
	m := meters[l.agent]
	if count && l.runner.pauseOf(l.agent, m) == nil {
		// A gateway that cannot count leaves the runs' own records to go by.
		if tallies, err := l.tally(ctx, l.runner.calendar(1), meters); tallies == nil {
			return err
		}
	} else if l.runner.pauseOf(l.agent, m) == nil {
		return nil
	}
	err = l.keepMeter(ctx, l.agent, &m, meters[l.agent], func(m *host.Meter) {
		if subject != "" && l.runner.pauseOf(l.agent, *m) != nil && !slices.Contains(m.Waiting, subject) {
			m.Waiting = append(m.Waiting, subject)
		}
	})
	if paused := l.runner.pauseOf(l.agent, m); err == nil && paused != nil {
		return paused
	}
	return err
}

// keepMeter stores a count and a change, on top of whatever another controller has stored meanwhile.
func (l *line) keepMeter(ctx context.Context, agent string, m *host.Meter, counted host.Meter, change func(*host.Meter)) error {
	for {
		if now := l.runner.calendar(1).Now; now.Before(counted.Until) {
			m.Count(counted.Spent, now, counted.Until)
		}
		change(m)
		err := l.do(ctx, func(s *host.Session) error { return s.KeepMeter(ctx, agent, m) })
		if !errors.Is(err, ErrStale) {
			return err
		}
		meters, err := l.meters(ctx, l.agent, agent)
		if err != nil {
			return err
		}
		*m = meters[agent]
	}
}

// admitTurn gives up the run's place if it must wait. Its working copy and its steps stay.
func (r *Run) admitTurn(ctx context.Context) error {
	err := r.admit(ctx, r.record.Subject, true)
	if _, paused := errors.AsType[*PausedError](err); paused {
		r.leave(ctx)
	}
	return err
}
