package host

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

const meterVersion = 1

// Meter is where an agent stands with its daily budget. It is a stored format, which only root can read or write.
type Meter struct {
	Version int       `json:"version"`
	Until   time.Time `json:"until"` // the end of the day that the three counts are of
	// Spent is the most that has been counted, so an agent cannot lower it by deleting its transcripts.
	Spent    int `json:"spent"`
	Forgiven int `json:"forgiven,omitempty"` // what had been spent at the last resume
	Told     int `json:"told,omitempty"`     // the budget of whose pause the owner has heard

	Held    bool     `json:"held,omitempty"`    // its heartbeat may be off for a pause
	Stopped []string `json:"stopped,omitempty"` // the ids of the jobs that it made itself, and that may be off for a pause
	Waiting []string `json:"waiting,omitempty"` // the subjects of runs that a pause has turned away

	stored string
}

// Count takes in what has been spent on the day that ends at until.
func (m *Meter) Count(spent int, now, until time.Time) {
	if m.Until.After(until) && until.Sub(now) < 10*time.Minute {
		return // by another controller's clock, that day is over
	} else if !m.Until.Equal(until) {
		m.Until, m.Spent, m.Forgiven, m.Told = until, 0, 0, 0
	}
	m.Spent = max(m.Spent, spent)
}

// Used is how much of today's budget is gone.
func (m Meter) Used(now time.Time) int {
	if !now.Before(m.Until) {
		return 0
	}
	return m.Spent - m.Forgiven
}

// Pauses reports whether a budget, which is zero for none, is used up.
func (m Meter) Pauses(budget int, now time.Time) bool { return budget > 0 && m.Used(now) >= budget }

// Meters has an entry for each of the agents that the host serves.
func (s *Session) Meters(ctx context.Context, agents []string) (map[string]Meter, error) {
	told, err := s.run(ctx, step{script: "run-meter", args: append([]string{"read"}, agents...)})
	if err != nil {
		return nil, err
	}
	meters := map[string]Meter{}
	for _, line := range told["meter"] {
		agent, stored, _ := strings.Cut(line, " ")
		if meters[agent], err = parseMeter(agent, stored); err != nil {
			return nil, err
		}
	}
	return meters, nil
}

func parseMeter(agent, stored string) (Meter, error) {
	var m Meter
	if err := json.Unmarshal([]byte(stored), &m); m.Version > meterVersion {
		return Meter{}, fmt.Errorf("the meter of %s has version %d, and this clawup reads %d: upgrade it", agent, m.Version, meterVersion)
	} else if err != nil { // there is none, or it is damaged: the next count makes one
		m = Meter{}
	}
	m.stored = stored
	return m, nil
}

// KeepMeter stores a meter that Meters gave, if it has been changed. The error is ErrStale if another controller has stored one since.
func (s *Session) KeepMeter(ctx context.Context, agent string, m *Meter) error {
	m.Version, m.Until = meterVersion, m.Until.UTC()
	next, err := json.Marshal(m)
	if err != nil || string(next) == m.stored {
		return err
	}
	told, err := stateOf(s.run(ctx, step{script: "run-meter", args: []string{"swap", agent, m.stored, string(next)}}))
	if err != nil {
		return err
	} else if told.last("stale") != "" {
		return ErrStale
	}
	m.stored = string(next)
	return nil
}
