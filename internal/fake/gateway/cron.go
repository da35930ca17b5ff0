package gateway

import (
	"cmp"
	"crypto/rand"
	"slices"
	"strings"
)

type schedule struct {
	Kind string `json:"kind"`
	Expr string `json:"expr,omitempty"`
	TZ   string `json:"tz,omitempty"`
}

type job struct {
	ID            string   `json:"id"`
	Name          string   `json:"name"`
	Key           string   `json:"declarationKey"`
	Agent         string   `json:"agentId"`
	Enabled       bool     `json:"enabled"`
	Schedule      schedule `json:"schedule"`
	SessionTarget string   `json:"sessionTarget"`
	WakeMode      string   `json:"wakeMode"`
	Payload       struct {
		Kind    string `json:"kind"`
		Message string `json:"message"`
		Model   string `json:"model,omitempty"`
	} `json:"payload"`
	Delivery struct {
		Mode       string `json:"mode"`
		Channel    string `json:"channel,omitempty"`
		Account    string `json:"accountId,omitempty"`
		To         string `json:"to,omitempty"`
		BestEffort bool   `json:"bestEffort,omitempty"`
	} `json:"delivery"`
}

func (s *Server) upsert(j job) (stored job, created bool) {
	i := slices.IndexFunc(s.jobs, func(old job) bool { return j.Key != "" && old.Key == j.Key && old.Agent == j.Agent })
	if i < 0 {
		j.ID = rand.Text()
		s.jobs = append(s.jobs, j)
		return j, true
	}
	j.ID, j.Name = s.jobs[i].ID, s.jobs[i].Name
	s.jobs[i] = j
	return j, false
}

func (s *Server) cronAdd(j job) (object, *refusal) {
	s.writes = append(s.writes, "cron.add")
	j.Payload.Message = strings.TrimSpace(j.Payload.Message)
	if fields := len(strings.Fields(j.Schedule.Expr)); !strings.HasPrefix(j.Schedule.Expr, "@") && (fields < 5 || fields > 7) {
		return nil, invalid("invalid cron.add params: CronPattern: invalid configuration format")
	}
	if j.Name == "" || j.Payload.Message == "" || len(j.Key) > 200 {
		return nil, invalid("invalid cron.add params: needs a name, a message and a key of at most 200 characters")
	}
	if _, ok := s.live.config.Agents.Entries[j.Agent]; !ok {
		return nil, refuse("UNAVAILABLE", "", "cron job agent is unavailable: "+j.Agent)
	}
	stored, created := s.upsert(j)
	return object{"created": created, "job": stored}, nil
}

func (s *Server) cronRemove(p struct{ ID string }) (object, *refusal) {
	s.writes = append(s.writes, "cron.remove")
	i := slices.IndexFunc(s.jobs, func(j job) bool { return j.ID == p.ID })
	if i < 0 {
		return nil, refuse("INVALID_REQUEST", "CRON_JOB_NOT_FOUND", "Automation not found: "+p.ID)
	}
	s.jobs = slices.Delete(s.jobs, i, i+1)
	return object{"ok": true, "removed": true}, nil
}

type listParams struct {
	IncludeDisabled bool
	Limit, Offset   int
}

func (s *Server) cronList(p listParams) (object, *refusal) {
	if p.Limit < 0 || p.Limit > 200 || p.Offset < 0 {
		return nil, invalid("invalid cron.list params: limit or offset out of range")
	}
	jobs := slices.DeleteFunc(slices.Clone(s.jobs), func(j job) bool { return !j.Enabled && !p.IncludeDisabled })
	end := min(p.Offset+cmp.Or(p.Limit, 200), len(jobs))
	return object{"jobs": jobs[min(p.Offset, end):end], "total": len(jobs), "hasMore": end < len(jobs), "nextOffset": end}, nil
}
