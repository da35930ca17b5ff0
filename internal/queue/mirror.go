package queue

import (
	"encoding/json"
	"time"
)

type mirror struct {
	Note              string       `json:"note"`
	ActiveWork        []mirrorItem `json:"activeWork"`
	Queued            int          `json:"queued"`
	ConsecutiveErrors int          `json:"consecutiveErrors"`
	CircuitBreaker    *Breaker     `json:"circuitBreaker"`
}

type mirrorItem struct {
	Ticket    string    `json:"ticket"`
	State     Phase     `json:"state"`
	Since     time.Time `json:"since"`
	Branch    string    `json:"branch,omitempty"`
	Pull      int       `json:"pullRequest,omitempty"`
	Failures  int       `json:"failedChecks,omitempty"`
	BlockedBy []string  `json:"blockedBy,omitempty"`
}

// Mirror is the content of memory/agent-state.json. Nothing reads it back.
func (l *Ledger) Mirror() []byte {
	m := mirror{Note: "clawup writes this copy of its own record. An edit here changes nothing.", ActiveWork: []mirrorItem{}, ConsecutiveErrors: l.Errors, CircuitBreaker: l.Breaker}
	for _, it := range l.Items() {
		switch it.Phase {
		case Queued:
			m.Queued++
		case Running, Checking, Awaiting, Blocked:
			shown := mirrorItem{Ticket: it.Key, State: it.Phase, Since: it.Added, BlockedBy: it.Blockers}
			if b := it.Build; b != nil {
				shown.Branch, shown.Pull, shown.Failures = b.Branch, b.Pull, b.Failures
			}
			m.ActiveWork = append(m.ActiveWork, shown)
		case Handled, Left:
		}
	}
	data, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		panic(err) // as for Encode
	}
	return append(data, '\n')
}
