package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/gateway"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/release"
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

// Hearer hears what becomes of pauses. A call that fails is made again by the next Enforce. Calls come one at a time.
type Hearer struct {
	Paused func(*PausedError) error   // once for each pause
	Wake   func(subject string) error // for each subject that waited, once the pause is over
}

// Enforce counts the tokens of the agents that have a budget, stops the heartbeats of those that have used it up, and starts
// those whose pause is over. It visits the host of each agent, or all if none is named, since a budget may have been taken away.
func (r *Runner) Enforce(ctx context.Context, hear Hearer, agents ...string) error {
	var hearing sync.Mutex
	return r.eachMetered(ctx, agents, func(ctx context.Context, l *line, meters map[string]host.Meter) error {
		counted, failures := l.count(ctx, meters)
		for agent, m := range meters {
			if r.budget(agent) == 0 && !m.Held && len(m.Waiting) == 0 {
				continue
			}
			err := l.keepMeter(ctx, agent, &m, counted[agent], func(m *host.Meter) { m.Held = m.Held || r.pauseOf(agent, *m) != nil })
			if err == nil {
				err = l.holdHeartbeat(ctx, agent, &m)
				hearing.Lock()
				heard, hearErr := hear.of(r.pauseOf(agent, m), m)
				hearing.Unlock()
				err = errors.Join(err, hearErr, l.keepMeter(ctx, agent, &m, host.Meter{}, heard))
			}
			failures = errors.Join(failures, err)
		}
		return failures
	})
}

// count returns the meters of the agents with a budget, moved on.
func (l *line) count(ctx context.Context, meters map[string]host.Meter) (map[string]host.Meter, error) {
	counted := maps.Clone(meters)
	if maps.DeleteFunc(counted, func(agent string, _ host.Meter) bool { return l.runner.budget(agent) == 0 }); len(counted) == 0 {
		return nil, nil
	}
	_, err := l.tally(ctx, l.runner.calendar(1), counted)
	return counted, err
}

// of tells what is new, and returns what notes as much of it as was heard.
func (h Hearer) of(paused *PausedError, m host.Meter) (heard func(*host.Meter), err error) {
	var woken []string
	told := false
	if paused == nil {
		for _, subject := range m.Waiting {
			if wakeErr := h.Wake(subject); wakeErr == nil {
				woken = append(woken, subject)
			} else {
				err = cmp.Or(err, wakeErr)
			}
		}
	} else if m.Told < paused.Budget { // a lower budget makes the same pause no news
		err = h.Paused(paused)
		told = err == nil
	}
	return func(now *host.Meter) {
		if told && now.Until.Equal(m.Until) && now.Forgiven == m.Forgiven {
			now.Told = paused.Budget
		}
		now.Waiting = slices.DeleteFunc(now.Waiting, func(subject string) bool { return slices.Contains(woken, subject) })
	}, err
}

// holdHeartbeat turns the job off for a pause, and on again after one. It leaves one that is off for another reason.
func (l *line) holdHeartbeat(ctx context.Context, agent string, m *host.Meter) error {
	if !m.Held {
		return nil
	}
	on := l.runner.pauseOf(agent, *m) == nil
	err := l.briefly(ctx, func(ctx context.Context, c *gateway.Client) error {
		jobs, err := c.Jobs(ctx)
		for _, job := range jobs {
			if job.Agent == agent && job.Key == release.HeartbeatKey(agent) && job.Enabled != on {
				return c.EnableJob(ctx, job.ID, on)
			}
		}
		return err
	})
	if err != nil || !on {
		return err
	}
	return l.keepMeter(ctx, agent, m, host.Meter{}, func(m *host.Meter) { m.Held = l.runner.pauseOf(agent, *m) != nil })
}

// Resume gives those of the agents that are paused, or all that are if none is named, their budget once more for the rest of the day.
// With an error it still returns those that it has resumed.
func (r *Runner) Resume(ctx context.Context, agents ...string) (resumed []string, err error) {
	budgeted := slices.DeleteFunc(r.Fleet.Budgeted(), func(agent string) bool { return len(agents) > 0 && !slices.Contains(agents, agent) })
	if len(budgeted) == 0 {
		return nil, nil
	}
	var mu sync.Mutex
	err = r.eachMetered(ctx, budgeted, func(ctx context.Context, l *line, meters map[string]host.Meter) error {
		counted, failures := l.count(ctx, meters)
		for agent, m := range meters {
			paused := false
			err := l.keepMeter(ctx, agent, &m, counted[agent], func(m *host.Meter) {
				if paused = r.pauseOf(agent, *m) != nil; paused {
					m.Forgiven, m.Told = m.Spent, 0
				}
			})
			if err == nil && paused {
				mu.Lock()
				resumed = append(resumed, agent)
				mu.Unlock()
				err = l.holdHeartbeat(ctx, agent, &m)
			}
			failures = errors.Join(failures, err)
		}
		return failures
	})
	slices.Sort(resumed)
	return resumed, err
}
