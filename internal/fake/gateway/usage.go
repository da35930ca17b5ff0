package gateway

import (
	"slices"
	"time"
)

// spent is tokens in an agent's sessions.
type spent struct {
	agent                    string
	at                       time.Time
	input, output, cacheRead int
}

// usage is the gateway's count of tokens, which lags behind the sessions.
type usage struct {
	besides []spent           // what no turn of the stand-in's accounts for
	counted map[string]int    // by agent, how many entries its last count took in
	answers map[string]object // by range
}

// Spend puts tokens in an agent's sessions, as a chat or a scheduled heartbeat does.
func (s *Server) Spend(agent string, at time.Time, input, cacheRead int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.usage.besides = append(s.usage.besides, spent{agent, at, input, 0, cacheRead})
}

type usageParams struct{ AgentID, Mode, TimeZone, StartDate, EndDate string }

// usageCost answers with nothing while a count is due, and repeats its answer to a range that it has been asked for.
func (s *Server) usageCost(p usageParams) (object, *refusal) {
	zone, err := time.LoadLocation(p.TimeZone)
	if err != nil || p.Mode != "specific" || p.StartDate == "" || p.EndDate < p.StartDate {
		return nil, invalid("invalid usage.cost params: needs a time zone and a range")
	}
	u, key := &s.usage, string(encode(p))
	if u.answers == nil {
		u.answers, u.counted = map[string]object{}, map[string]int{}
	} else if answer := u.answers[key]; answer != nil {
		return answer, nil
	}
	all := slices.Clone(u.besides)
	for _, t := range s.turns {
		if t.status == "completed" {
			all = append(all, spent{t.Agent, t.ended, InputTokens, OutputTokens, 0})
		}
	}
	all = slices.DeleteFunc(all, func(one spent) bool { return one.agent != p.AgentID })
	status := "fresh"
	if u.counted[p.AgentID] != len(all) {
		u.counted[p.AgentID], status, all = len(all), "refreshing", nil
	}
	sums, daily := map[string]spent{}, []object{}
	for _, one := range all {
		if date := one.at.In(zone).Format(time.DateOnly); date >= p.StartDate && date <= p.EndDate {
			sum := sums[date]
			sums[date] = spent{input: sum.input + one.input, output: sum.output + one.output, cacheRead: sum.cacheRead + one.cacheRead}
		}
	}
	for date, sum := range sums {
		daily = append(daily, object{"date": date, "input": sum.input, "output": sum.output, "cacheRead": sum.cacheRead, "cacheWrite": 0})
	}
	u.answers[key] = object{"daily": daily, "cacheStatus": object{"status": status}}
	return u.answers[key], nil
}

func (s *Server) cronUpdate(p struct {
	ID    string
	Patch struct{ Enabled bool }
}) (object, *refusal) {
	s.writes = append(s.writes, "cron.update")
	i := slices.IndexFunc(s.jobs, func(j job) bool { return j.ID == p.ID })
	if i < 0 {
		return nil, refuse("INVALID_REQUEST", "CRON_JOB_NOT_FOUND", "Automation not found: "+p.ID)
	}
	s.jobs[i].Enabled = p.Patch.Enabled
	return object{"id": p.ID, "enabled": p.Patch.Enabled}, nil
}

// Schedule adds a job as an agent's own tool would, and returns what reports whether it is on.
func (s *Server) Schedule(agent string, enabled bool) (isOn func() bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	own, _ := s.upsert(job{Name: "own", Agent: agent, Enabled: enabled})
	return func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return slices.ContainsFunc(s.jobs, func(j job) bool { return j.ID == own.ID && j.Enabled })
	}
}

// Beats reports whether the agent has a job that is on, besides those of Schedule.
func (s *Server) Beats(agent string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.jobs, func(j job) bool { return j.Agent == agent && j.Enabled && j.Key != "" })
}
