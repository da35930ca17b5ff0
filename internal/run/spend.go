package run

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/gateway"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/spend"
)

const (
	// How long a gateway has to bring its count of an agent's tokens up to date, and how long to answer at all.
	countPatience, countLimit = 5 * time.Second, 30 * time.Second
	// How long a host has for all its agents.
	spendLimit = 2 * time.Minute
)

// cost is the record of one turn's tokens.
type cost struct {
	Tokens
	At time.Time `json:"at"`
	// Aside marks the turn of a throw-away agent, which is in none of the agent's own sessions.
	Aside bool `json:"aside,omitempty"`
}

func costIn(data []byte) (c cost) {
	_ = json.Unmarshal(data, &c) // a damaged record counts as none
	return c
}

func (r *Runner) calendar(days int) spend.Calendar {
	now := time.Now
	if r.Now != nil {
		now = r.Now
	}
	return spend.Calendar{Now: now().In(r.Fleet.Zone()), Days: days}
}

// Spend returns what the agents, or all if none is named, have used in the last days. It visits the hosts side by side.
// Each agent is in the report, with a Gap if something could not be read. The error has the causes, and may hold addresses.
func (r *Runner) Spend(ctx context.Context, days int, agents ...string) (spend.Report, error) {
	var mu sync.Mutex
	cal, found := r.calendar(min(max(days, 1), spend.MostDays)), map[string]spend.Agent{}
	err := r.eachMetered(ctx, agents, func(ctx context.Context, l *line, meters map[string]host.Meter) error {
		tallies, err := l.tally(ctx, cal, meters)
		mu.Lock()
		defer mu.Unlock()
		for _, a := range tallies {
			found[a.Name] = a
		}
		return err
	})
	var all []spend.Agent
	for _, agent := range r.Fleet.AllAgents() {
		a, read := found[agent.Name]
		if !read {
			a = cal.Tally(agent.Name, nil, nil)
			a.Budget, a.Gap = agent.DailyTokens, "it is not deployed"
			if err != nil {
				a.Gap = "its host could not be read, or it is not deployed"
			}
		}
		if len(agents) == 0 || slices.Contains(agents, a.Name) {
			all = append(all, a)
		}
	}
	return cal.Report(all), err
}

// eachMetered calls do for each host that serves some of the agents, side by side, with their meters.
func (r *Runner) eachMetered(ctx context.Context, agents []string, do func(context.Context, *line, map[string]host.Meter) error) error {
	return r.eachHost(ctx, agents, func(here []string) error {
		ctx, cancel := context.WithTimeout(ctx, spendLimit)
		defer cancel()
		var failures error
		unread := whereServed(here, func(left []string) (map[string]host.Meter, error) {
			l := &line{runner: r, agent: left[0]}
			defer l.close()
			meters, err := l.meters(ctx, left...)
			if err == nil {
				failures = errors.Join(failures, do(ctx, l, meters))
			}
			return meters, err
		})
		return errors.Join(failures, unread)
	})
}

// meters leaves out those of the agents that are not on the line's host.
func (l *line) meters(ctx context.Context, agents ...string) (meters map[string]host.Meter, err error) {
	err = l.do(ctx, func(s *host.Session) (err error) {
		meters, err = s.Meters(ctx, agents)
		if _, served := meters[l.agent]; err == nil && !served {
			return host.ErrElsewhere
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return meters, nil
}

// tally adds up each agent that has a meter, and moves that on without storing it.
// If only the gateway fails, the error comes with what the runs' records say.
func (l *line) tally(ctx context.Context, cal spend.Calendar, meters map[string]host.Meter) (all []spend.Agent, failure error) {
	var listed []host.Listed
	since := cal.Now.AddDate(0, 0, -cal.Days-1)
	err := l.do(ctx, func(s *host.Session) (err error) {
		listed, err = s.RunsSince(ctx, since)
		return err
	})
	if err != nil {
		return nil, err
	}
	turns := map[string][]spend.Turn{}
	for _, one := range listed {
		record, err := parseRecord(one.Record)
		if failure = cmp.Or(failure, err); err != nil {
			continue
		}
		for _, data := range one.Tokens {
			c := costIn([]byte(data))
			turns[record.Agent] = append(turns[record.Agent], spend.Turn{Subject: record.Subject, Began: record.Began, Ended: c.At, Tokens: spend.Tokens(c.Tokens), Aside: c.Aside})
		}
	}
	codingErr := l.addCoding(ctx, since, listed, turns)
	failure = cmp.Or(failure, codingErr)
	for name, m := range meters {
		sessions, whole, err := l.sessions(ctx, cal, name)
		a := cal.Tally(name, sessions, turns[name])
		if failure = cmp.Or(failure, err); err != nil {
			a.Gap = "its gateway does not answer, so heartbeats and chat are missing"
		} else if codingErr != nil {
			a.Gap = "the logs of its coding agent could not be read"
		} else if !whole {
			a.Gap = "its gateway is still counting"
		}
		m.Count(a.Today().Counted(), cal.Now, cal.Tomorrow())
		a.Budget, a.Used = l.runner.budget(name), m.Used(cal.Now)
		a.Paused = m.Pauses(a.Budget, cal.Now)
		meters[name], all = m, append(all, a)
	}
	return all, failure
}

// sessions asks the gateway once: nobody waits for one that is down.
func (l *line) sessions(ctx context.Context, cal spend.Calendar, agent string) (days map[string]gateway.Usage, whole bool, err error) {
	short, cancel := context.WithTimeout(ctx, countLimit)
	defer cancel()
	c, err := l.gateway(short)
	if err == nil {
		days, whole, err = c.Daily(short, agent, cal.Now.Location().String(), cal.Dates()[0], countPatience)
	}
	if errors.Is(err, gateway.ErrUnreachable) {
		l.hangUp()
	}
	return days, whole, blame(ctx, "the gateway of "+agent+" did not count its tokens", err)
}

func (r *Runner) budget(agent string) int {
	if a, _, err := r.agent(agent); err == nil {
		return a.DailyTokens
	}
	return 0
}
