package run

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/clawup/clawup/internal/gateway"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/release"
)

// Hearer hears what becomes of pauses. A call that fails is made again by the next Enforce. Calls come one at a time.
type Hearer struct {
	Paused func(*PausedError) error   // once for each pause
	Wake   func(subject string) error // for each subject that waited, once the pause is over
}

// Enforce counts the tokens of the agents that have a budget, stops the chat and the jobs of those that have used it up, and starts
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
				err = l.holdJobs(ctx, agent, &m)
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

// holdJobs turns the agent's chat, its heartbeat and the jobs that it made itself off for a pause, and on again after one.
// It leaves those that are off for another reason.
func (l *line) holdJobs(ctx context.Context, agent string, m *host.Meter) error {
	if !m.Held {
		return nil
	}
	on := l.runner.pauseOf(agent, *m) == nil
	var jobs []gateway.StoredJob
	err := l.briefly(ctx, func(ctx context.Context, c *gateway.Client) (err error) {
		jobs, err = c.Jobs(ctx)
		return err
	})
	if err != nil {
		return err
	}
	isOwn := func(job gateway.StoredJob) bool { return job.Key != release.HeartbeatKey(agent) }
	jobs = slices.DeleteFunc(jobs, func(job gateway.StoredJob) bool {
		return job.Agent != agent || job.Enabled == on || job.IsGateways() || on && isOwn(job) && !slices.Contains(m.Stopped, job.ID)
	})
	// They are noted first, so that none stays off after a kill.
	err = l.keepMeter(ctx, agent, m, host.Meter{}, func(m *host.Meter) {
		for _, job := range jobs {
			if isOwn(job) && !slices.Contains(m.Stopped, job.ID) {
				m.Stopped = append(m.Stopped, job.ID)
			}
		}
	})
	if err != nil {
		return err
	}
	for _, job := range jobs {
		err = errors.Join(err, l.briefly(ctx, func(ctx context.Context, c *gateway.Client) error { return c.EnableJob(ctx, job.ID, on) }))
	}
	err = errors.Join(err, l.briefly(ctx, func(ctx context.Context, c *gateway.Client) error { return c.EnableChat(ctx, agent, on) }))
	if err != nil || !on {
		return err
	}
	return l.keepMeter(ctx, agent, m, host.Meter{}, func(m *host.Meter) {
		if m.Held = l.runner.pauseOf(agent, *m) != nil; !m.Held {
			m.Stopped = nil
		}
	})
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
			}
			if err == nil { // also after a pause that has ended by itself, since no sweep may come
				err = l.holdJobs(ctx, agent, &m)
			}
			failures = errors.Join(failures, err)
		}
		return failures
	})
	slices.Sort(resumed)
	return resumed, err
}
