package gateway

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// command is one in the background of a session.
type command struct {
	session, status string
	untilSeen       bool
}

func (c *command) end(status string) {
	if c.status == "running" {
		c.status = status
	}
}

type historyParams struct {
	SessionKey              string
	Limit, Offset, MaxChars int
}

func (s *Server) chatHistory(p historyParams) (object, *refusal) {
	if p.Limit > 1000 || p.MaxChars > 500_000 {
		return nil, invalid("invalid chat.history params")
	}
	messages, info := []object{}, object{"hasActiveRun": false}
	say := func(text, stopReason string, usage object) {
		text = text[:min(len(text), cmp.Or(p.MaxChars, 4096))]
		messages = append(messages, object{"role": "assistant", "timestamp": len(messages), "content": []object{{"type": "text", "text": text}}, "stopReason": stopReason, "usage": usage})
	}
	turns := s.turnsOf(p.SessionKey)
	for _, t := range turns {
		if !t.delivered {
			continue
		}
		asked := object{"role": "user", "timestamp": len(messages), "content": t.Message, "idempotencyKey": t.key + ":user"}
		if t.Resumed {
			asked["provenance"] = object{"kind": "internal_system", "sourceTool": "main_session_restart_recovery"}
		}
		messages, info = append(messages, asked), object{"lastRunError": t.failure}
		switch {
		case t.live() || t.crashed:
			info["status"] = "running"
		case t.status == "completed":
			info["status"] = "done"
			say(t.answer, "stop", turnUsage)
		case t.status == "failed":
			info["status"] = "failed"
			say("LLM request failed", "error", nil)
		default:
			info["status"] = "timeout"
			say("", "aborted", nil)
		}
	}
	info["hasActiveRun"] = slices.ContainsFunc(turns, (*turn).live)
	end := max(0, len(messages)-p.Offset)
	start := max(0, end-cmp.Or(p.Limit, 200))
	return object{"messages": messages[start:end], "hasMore": start > 0, "nextOffset": len(messages) - start, "sessionInfo": info}, nil
}

func (s *Server) abort(sessionKey, runID string) (aborted bool) {
	for _, t := range s.turnsOf(sessionKey) {
		if (runID == "" || t.key == runID) && t.end("cancelled", "", "") {
			aborted = true
		}
	}
	return aborted
}

func (s *Server) chatAbort(p struct{ SessionKey, RunID string }) (object, *refusal) {
	return object{"ok": true, "aborted": s.abort(p.SessionKey, p.RunID)}, nil
}

type abortParams struct {
	Key         string
	ClearQueued bool
}

// sessionsAbort leaves commands in the background running.
func (s *Server) sessionsAbort(p abortParams) (object, *refusal) {
	s.abort(p.Key, "")
	return object{"ok": true}, nil
}

func (s *Server) sessionsDelete(p struct{ Key string }) (object, *refusal) {
	s.abort(p.Key, "")
	turns := s.turnsOf(p.Key)
	for _, t := range turns {
		t.deleted = true
	}
	return object{"ok": true, "deleted": len(turns) > 0}, nil
}

type tasksParams struct {
	SessionKey, SortBy string
	Status             []string
	Limit              int
}

func (s *Server) tasksList(p tasksParams) (object, *refusal) {
	tasks := []object{}
	turns := s.turnsOf(p.SessionKey)
	if p.SessionKey == "" {
		turns = slices.Clone(s.turns)
	}
	if p.SortBy == "endedAt" {
		slices.SortStableFunc(turns, func(a, b *turn) int { return a.ended.Compare(b.ended) })
	}
	for _, t := range turns {
		task := object{"taskId": "turn-" + t.key, "kind": "cli", "runId": t.key, "status": t.status, "error": t.failure}
		if !t.live() {
			task["endedAt"] = t.ended.UnixMilli()
		}
		if p.Status == nil || slices.Contains(p.Status, t.status) {
			tasks = append(tasks, task)
		}
	}
	for i, c := range s.commands {
		if c.session == strings.ToLower(p.SessionKey) {
			tasks = append(tasks, object{"taskId": fmt.Sprint(i), "kind": "exec", "runId": fmt.Sprint("exec:", i), "status": c.status})
			if c.untilSeen {
				c.end("completed")
			}
		}
	}
	slices.Reverse(tasks)
	return object{"tasks": tasks}, nil
}

func (s *Server) tasksCancel(p struct{ TaskID string }) (object, *refusal) {
	for i, c := range s.commands {
		if fmt.Sprint(i) == p.TaskID {
			c.end("cancelled")
			return object{"found": true}, nil
		}
	}
	return object{"found": false}, nil
}
