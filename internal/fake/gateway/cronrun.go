package gateway

import (
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"
)

// cronRun gives the job's message to its agent, in its main session. No schedule ever starts one.
func (s *Server) cronRun(p struct{ ID, Mode string }) (object, *refusal) {
	i := slices.IndexFunc(s.jobs, func(j job) bool { return j.ID == p.ID })
	if i < 0 {
		return nil, refuse("INVALID_REQUEST", "CRON_JOB_NOT_FOUND", "Automation not found: "+p.ID)
	} else if p.Mode != "force" {
		return object{"ok": true, "ran": false, "reason": "not-due"}, nil
	}
	t := s.begin(s.jobs[i])
	go s.work(t)
	return object{"ok": true, "enqueued": true, "runId": t.key}, nil
}

func (s *Server) cronRuns(p struct {
	ID    string
	Limit int
}) (object, *refusal) {
	if p.Limit < 1 || p.Limit > 200 {
		return nil, invalid("invalid cron.runs params: limit out of range")
	}
	entries := []object{}
	for _, t := range slices.Backward(s.turns) {
		if t.live() || !strings.HasPrefix(t.key, "manual:"+p.ID+":") || len(entries) == p.Limit {
			continue
		}
		entry := object{"runId": t.key, "ts": t.ended.UnixMilli(), "runAtMs": t.ended.Add(-time.Millisecond).UnixMilli(), "status": "error", "error": t.failure}
		if t.status == "completed" {
			entry["status"], entry["summary"], entry["usage"] = "ok", t.answer, object{"input_tokens": InputTokens, "output_tokens": OutputTokens}
		}
		entries = append(entries, entry)
	}
	return object{"entries": entries}, nil
}

// Beat runs the job with this key as its schedule would, and returns once that has ended.
func (s *Server) Beat(key string) error {
	s.mu.Lock()
	i := slices.IndexFunc(s.jobs, func(j job) bool { return j.Key == key })
	if i < 0 {
		s.mu.Unlock()
		return errors.New("no job has the key " + key)
	}
	t := s.begin(s.jobs[i])
	s.mu.Unlock()
	s.work(t)
	return nil
}

func (s *Server) begin(j job) *turn {
	return s.enqueue("manual:"+j.ID+":"+rand.Text(), 0, Turn{Agent: j.Agent, SessionKey: "agent:" + j.Agent + ":main", Message: j.Payload.Message})
}
