package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/fan"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/gateway"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/reconcile"
)

const hostsAtOnce = 64

// State is where a run stands.
type State string

// The states.
const (
	Active    State = "active"   // it has a place
	Idle      State = "idle"     // it waits for a place, or was abandoned
	Stopping  State = "stopping" // its cancellation is not through yet
	Cancelled State = "cancelled"
	Finished  State = "finished"
	Broken    State = "failed" // it gave no usable result
)

// Info is a run as its host lists it.
type Info struct {
	Agent, Subject, ID, Head string
	Began                    time.Time
	State                    State
	Tokens                   Tokens

	name host.Run
}

// visit calls do for the host of each agent, or of all if none is named, side by side. It passes over agents that are not deployed.
func (r *Runner) visit(ctx context.Context, agents []string, do func(l *line, agents []string) error) error {
	return r.eachHost(ctx, agents, func(here []string) error {
		for _, door := range here {
			l := &line{runner: r, agent: door}
			err := do(l, here)
			if l.close(); !errors.Is(err, reconcile.ErrNotDeployed) {
				return err
			}
		}
		return nil
	})
}

// eachHost calls do with those of the agents that the manifest puts on each host, side by side.
func (r *Runner) eachHost(ctx context.Context, agents []string, do func(agents []string) error) error {
	failures := fan.Out(r.Fleet.Hosts, hostsAtOnce, func(h *fleet.Host) error {
		var here []string
		for _, a := range h.Agents {
			if len(agents) == 0 || slices.Contains(agents, a.Name) {
				here = append(here, a.Name)
			}
		}
		return do(here)
	})
	return cmp.Or(ctx.Err(), errors.Join(failures...))
}

// Busy counts the runs that each agent has under way. An agent that is not deployed is left out.
// So is one whose host cannot be read, which the error then names.
func (r *Runner) Busy(ctx context.Context, agents ...string) (map[string]int, error) {
	var mu sync.Mutex
	busy := map[string]int{}
	err := r.visit(ctx, agents, func(l *line, agents []string) error {
		return l.do(ctx, func(s *host.Session) error {
			places, err := s.Places(ctx)
			if err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			for _, agent := range agents {
				busy[agent] = len(slices.DeleteFunc(slices.Clone(places), func(holder string) bool { return holder != agent }))
			}
			return nil
		})
	})
	return busy, err
}

// List returns the agents' runs on a subject, oldest first. With no subject it returns all of the last 90 days,
// forgotten ones too. With an error it still returns those of the hosts that answered.
func (r *Runner) List(ctx context.Context, subject string, agents ...string) (runs []Info, err error) {
	var mu sync.Mutex
	err = r.visit(ctx, agents, func(l *line, agents []string) error {
		found, err := l.list(ctx, subject, agents)
		mu.Lock()
		defer mu.Unlock()
		runs = append(runs, found...)
		return err
	})
	slices.SortFunc(runs, func(a, b Info) int { return a.Began.Compare(b.Began) })
	return runs, err
}

func (l *line) list(ctx context.Context, subject string, agents []string) (runs []Info, err error) {
	var listed []host.Listed
	err = l.do(ctx, func(s *host.Session) (err error) {
		listed, err = s.Runs(ctx, subject)
		return err
	})
	for _, one := range listed {
		record, recordErr := parseRecord(one.Record)
		if err = cmp.Or(err, recordErr); recordErr == nil && slices.Contains(agents, record.Agent) {
			info := Info{Agent: record.Agent, Subject: record.Subject, ID: record.ID, Head: record.Head, Began: record.Began, State: State(one.State), name: one.Run}
			for _, data := range one.Tokens {
				info.Tokens = info.Tokens.Add(costIn([]byte(data)).Tokens)
			}
			runs = append(runs, info)
		}
	}
	return runs, err
}

// Cancel stops the agents' runs on a subject, whoever has them open, and returns those that it stopped.
// It leaves the ones that spare, which may be nil, is true for. After an error, call it again.
func (r *Runner) Cancel(ctx context.Context, subject string, spare func(Info) bool, agents ...string) (stopped []Info, err error) {
	return r.stop(ctx, subject, spare, Cancelled, agents)
}

// End is Cancel for one run whose outcome is known. A run that is over keeps the one that it has.
func (r *Runner) End(ctx context.Context, spec Spec, outcome State) error {
	_, err := r.stop(ctx, spec.Subject, func(run Info) bool { return run.ID != spec.ID }, outcome, []string{spec.Agent})
	return err
}

func (r *Runner) stop(ctx context.Context, subject string, spare func(Info) bool, outcome State, agents []string) (stopped []Info, err error) {
	if subject == "" {
		return nil, errors.New("cancelling runs needs a subject")
	}
	var mu sync.Mutex
	err = r.visit(ctx, agents, func(l *line, agents []string) error {
		runs, err := l.list(ctx, subject, agents)
		for _, run := range runs {
			spared := spare != nil && spare(run)
			if run.over() || spared && run.State != Stopping {
				continue
			}
			if run.State = outcome; spared { // another's cancellation was cut short
				run.State = Cancelled
			}
			if cancelErr := l.cancel(ctx, run, run.State); cancelErr != nil {
				err = errors.Join(err, cancelErr)
				continue
			}
			mu.Lock()
			stopped = append(stopped, run)
			mu.Unlock()
		}
		return err
	})
	return stopped, err
}

func (i Info) over() bool { return i.State == Finished || i.State == Broken || i.State == Cancelled }

// cancel frees the place last, so that the session is still this run's when it is aborted.
func (l *line) cancel(ctx context.Context, run Info, outcome State) error {
	var records host.Records
	var owner bool
	err := l.do(ctx, func(s *host.Session) (err error) {
		records, owner, err = s.CancelRun(ctx, run.name, run.Agent)
		return err
	})
	if err == nil {
		err = l.abortTurns(ctx, run, records, owner)
	}
	if err != nil {
		return fmt.Errorf("cancelling a run of %s: %w", run.Agent, err)
	}
	return l.do(ctx, func(s *host.Session) error { return s.EndRun(ctx, run.name, string(outcome)) })
}

// Forget cancels the agents' runs on a subject, and removes their sessions and results. Their tokens stay on record.
// Their ids can then be used again.
func (r *Runner) Forget(ctx context.Context, subject string, agents ...string) error {
	if subject == "" {
		return errors.New("forgetting runs needs a subject")
	}
	return r.visit(ctx, agents, func(l *line, agents []string) error {
		runs, err := l.list(ctx, subject, agents)
		for _, run := range runs {
			if err == nil && !run.over() {
				err = l.cancel(ctx, run, Cancelled)
			}
		}
		for _, agent := range agents {
			if err == nil && slices.ContainsFunc(runs, func(run Info) bool { return run.Agent == agent }) {
				err = l.briefly(ctx, func(ctx context.Context, c *gateway.Client) error {
					return c.DeleteSession(ctx, sessionOf(agent, subject))
				})
			}
		}
		for _, run := range runs {
			if err == nil {
				err = l.do(ctx, func(s *host.Session) error { return s.ForgetRun(ctx, run.name) })
			}
		}
		return err
	})
}

// whereServed is for the agents of one host, which may be on several until an apply has moved them.
// visit goes to the host of the first agent that it is given, and returns an entry for each that is served there.
func whereServed[T any](left []string, visit func(agents []string) (map[string]T, error)) (failures error) {
	for len(left) > 0 {
		served, err := visit(left)
		if errors.Is(err, host.ErrElsewhere) {
			failures = errors.Join(failures, err)
		} else if err != nil && !errors.Is(err, reconcile.ErrNotDeployed) {
			return errors.Join(failures, err)
		}
		left = slices.DeleteFunc(left[1:], func(agent string) bool { _, done := served[agent]; return done })
	}
	return failures
}
