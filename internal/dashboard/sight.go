package dashboard

import (
	"maps"
	"slices"
	"time"

	"github.com/clawup/clawup/internal/queue"
	"github.com/clawup/clawup/internal/run"
	"github.com/clawup/clawup/internal/words"
)

// What is kept of each agent.
const daysKept, runsKept, subjectsKept, itemsKept = 30, 12, 8, 20

// sight is what one look at a fleet found. Nothing changes it once it is stored.
type sight struct {
	At    time.Time // when the look that found the agents began; zero if none has succeeded
	Tried time.Time // when the last look began
	Error string    `json:",omitempty"` // why that failed, or what it could not read

	Day  time.Time // the last of the agents' days, as a date
	Zone string    // in which the days begin

	Hosts    int
	Agents   []*agent           // those in trouble first, then by name
	Bills    map[string]float64 // a month, by currency
	Spare    int                // volumes that no machine has
	Unpriced int                // machines that the bills leave out

	Looking bool `json:"-"` // a newer one is due
}

// health is how an agent is, as its badge says it.
type health string

const (
	healthy     health = "Healthy"
	down        health = "Down"
	unreachable health = "Unreachable"
	undeployed  health = "Not deployed"
	disabled    health = "Disabled"
)

// Tone names the colour of a badge.
func (h health) Tone() string {
	switch h {
	case healthy:
		return "good"
	case down, unreachable:
		return "bad"
	}
	return "quiet"
}

type agent struct {
	Name, DisplayName, Role, Emoji, Model string

	Host, Machine, Volume string
	Squad                 int // agents on its host, which share its price
	Cost                  float64
	Currency              string

	Health      health
	Commit      string
	WorkingTree bool    `json:",omitempty"`
	Drift       []drift `json:",omitempty"`

	Unread   bool           `json:",omitempty"` // its host could not be read
	Active   []subject      `json:",omitempty"` // what it works on
	Runs     []runRow       `json:",omitempty"` // newest first
	Days     []int          `json:",omitempty"` // tokens, as a budget counts them; empty for none at all
	Subjects []subject      `json:",omitempty"` // those with the most tokens in these days
	Gap      string         `json:",omitempty"` // why its tokens may be too few
	Budget   int            `json:",omitempty"` // a day
	Used     int            `json:",omitempty"` // of that
	Paused   bool           `json:",omitempty"` // by its budget
	Queue    []item         `json:",omitempty"`
	Items    int            `json:",omitempty"` // in its queue, also those that are not kept
	Waiting  int            `json:",omitempty"` // of those, for their turn
	Breaker  *queue.Breaker `json:",omitempty"`
}

type drift struct{ Kind, Reason string }

// subject is a pull request or a ticket.
type subject struct {
	Name   string
	Link   string `json:",omitempty"`
	Tokens int    `json:",omitempty"`
	Turns  int    `json:",omitempty"`
}

type runRow struct {
	Subject subject
	Began   time.Time
	State   run.State
}

type item struct {
	Key   string
	Phase queue.Phase
	Added time.Time
	Pull  subject `json:",omitzero"`
}

func (a *agent) isDown() bool { return a.Health == down || a.Health == unreachable }

// Troubled reports whether a person should look at the agent.
func (a *agent) Troubled() bool { return a.isDown() || len(a.Drift) > 0 || a.isHeld() }

func (a *agent) isHeld() bool { return a.Breaker != nil || a.Paused }

// Today is the tokens of the look's day.
func (a *agent) Today() int {
	if len(a.Days) == 0 {
		return 0
	}
	return a.Days[len(a.Days)-1]
}

// Drifts has a word for each kind of the agent's drift that its health does not tell.
func (a *agent) Drifts() (words []string) {
	for _, d := range a.Drift {
		word := map[string]string{"edited": "Edited files", "outdated": "Behind the repo", "unwanted": "Not in the repo", "unknown": "Unread"}[d.Kind]
		if word != "" && !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	return words
}

// totals sums up a sight.
type totals struct {
	Healthy, Down, Other    int
	Troubled, Busy, Drifted int
	Waiting, Held, Today    int
	Days                    []int
	Bills                   []string
}

// Totals is for the pages.
func (s *sight) Totals() (t totals) {
	count := func(n *int, is bool) {
		if is {
			*n++
		}
	}
	t.Days = make([]int, daysKept)
	for _, a := range s.Agents {
		count(&t.Healthy, a.Health == healthy)
		count(&t.Down, a.isDown())
		count(&t.Troubled, a.Troubled())
		count(&t.Busy, len(a.Active) > 0)
		count(&t.Drifted, len(a.Drifts()) > 0)
		count(&t.Held, a.isHeld())
		t.Waiting += a.Waiting
		for i, tokens := range a.Days {
			t.Days[i] += tokens
		}
	}
	t.Other, t.Today = len(s.Agents)-t.Healthy-t.Down, t.Days[daysKept-1]
	for _, currency := range slices.Sorted(maps.Keys(s.Bills)) {
		t.Bills = append(t.Bills, words.Money(s.Bills[currency], currency))
	}
	return t
}

func (s *sight) agent(name string) *agent {
	if i := slices.IndexFunc(s.Agents, func(a *agent) bool { return a.Name == name }); i >= 0 {
		return s.Agents[i]
	}
	return nil
}
