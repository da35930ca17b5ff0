// Package spend adds up the tokens that agents have used, and says so. It reads nothing itself. docs/spend.md describes the whole.
package spend

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/gateway"
)

// MostDays is how far back hosts keep the records of runs.
const MostDays = 90

// Tokens counts a model's tokens by kind.
type Tokens gateway.Usage

// Add returns the sum.
func (t Tokens) Add(more Tokens) Tokens { return Tokens(gateway.Usage(t).Add(gateway.Usage(more))) }

// Total is the number of tokens of all kinds.
func (t Tokens) Total() int { return gateway.Usage(t).Total() }

// Counted is what a budget counts. A token read from the provider's cache is a tenth, which is about its share of the price.
func (t Tokens) Counted() int { return t.Input + t.Output + t.CacheWrite + t.CacheRead/10 }

// MarshalJSON adds both sums.
func (t Tokens) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		gateway.Usage
		Total   int `json:"total"`
		Counted int `json:"counted"`
	}{gateway.Usage(t), t.Total(), t.Counted()})
}

// Report is what a fleet's agents have used. None of its text holds an address or a secret.
type Report struct {
	Zone   string  `json:"timezone"`
	Days   []Day   `json:"days"` // of all the agents, oldest first; the last is today
	Agents []Agent `json:"agents"`
}

// Agent is one agent's part of a report.
type Agent struct {
	Name   string `json:"agent"`
	Budget int    `json:"dailyBudget,omitempty"` // zero for none
	// Used is how much of the budget is gone. A resume starts it again from zero.
	Used     int       `json:"used"`
	Paused   bool      `json:"paused"`
	Tokens   Tokens    `json:"tokens"` // of all the days
	Days     []Day     `json:"days"`   // one for each of the report's
	Subjects []Subject `json:"subjects"`
	// Gap says why the figures may be too low, if they may.
	Gap string `json:"gap,omitempty"`
}

// Day is a date in the owner's time zone.
type Day struct {
	Date   string `json:"date"`
	Tokens Tokens `json:"tokens"`
}

// Subject is a pull request or a ticket. Its tokens are part of those of the days.
type Subject struct {
	Subject string `json:"subject"`
	Turns   int    `json:"turns"`
	Tokens  Tokens `json:"tokens"`
}

// Turn is one that clawup has on record.
type Turn struct {
	Subject      string
	Began, Ended time.Time // Began is its run's
	Tokens       Tokens
	Aside        bool // a throw-away agent took it, so the gateway's count for this agent lacks it
	Coding       bool // it is no turn, but calls of a coding agent. They are aside, and may have no subject.
}

// Calendar is the last days up to today, in the owner's time zone.
type Calendar struct {
	Now  time.Time // in that zone
	Days int
}

// Date names the day of an instant.
func (c Calendar) Date(at time.Time) string { return at.In(c.Now.Location()).Format(time.DateOnly) }

// Dates lists the days, oldest first.
func (c Calendar) Dates() []string {
	year, month, day := c.Now.Date()
	dates := make([]string, c.Days)
	for i := range dates {
		dates[i] = time.Date(year, month, day+1-c.Days+i, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
	}
	return dates
}

// Tomorrow is when today ends.
func (c Calendar) Tomorrow() time.Time {
	year, month, day := c.Now.Date()
	next := time.Date(year, month, day+1, 0, 0, 0, 0, c.Now.Location())
	if next.Day() == day { // the clocks skip midnight
		next = next.Add(time.Hour)
	}
	return next
}

// Tally adds up one agent. sessions is the gateway's count by date, which holds the runs' turns too. It is nil if that is unknown.
func (c Calendar) Tally(name string, sessions map[string]gateway.Usage, turns []Turn) Agent {
	a, dates := Agent{Name: name, Subjects: []Subject{}}, c.Dates()
	recorded, aside, subjects := map[string]Tokens{}, map[string]Tokens{}, map[string]int{}
	for _, t := range turns {
		date := c.Date(t.Ended)
		if date < dates[0] {
			continue
		}
		if t.Aside {
			aside[date] = aside[date].Add(t.Tokens)
		} else if sessions == nil || c.Date(t.Began) == date { // the gateway may have put part of any other on the day before
			recorded[date] = recorded[date].Add(t.Tokens)
		}
		if t.Subject == "" {
			continue
		}
		i, known := subjects[strings.ToLower(t.Subject)]
		if !known {
			i, a.Subjects = len(a.Subjects), append(a.Subjects, Subject{Subject: t.Subject})
			subjects[strings.ToLower(t.Subject)] = i
		}
		if a.Subjects[i].Tokens = a.Subjects[i].Tokens.Add(t.Tokens); !t.Coding {
			a.Subjects[i].Turns++
		}
	}
	for _, date := range dates {
		// The records count where the gateway has less: it may lag, and an agent can delete its own transcripts.
		day := Day{date, slices.MaxFunc([]Tokens{Tokens(sessions[date]), recorded[date]}, byCount).Add(aside[date])}
		a.Days, a.Tokens = append(a.Days, day), a.Tokens.Add(day.Tokens)
	}
	slices.SortFunc(a.Subjects, func(x, y Subject) int {
		return cmp.Or(byCount(y.Tokens, x.Tokens), strings.Compare(x.Subject, y.Subject))
	})
	return a
}

func byCount(a, b Tokens) int { return cmp.Compare(a.Counted(), b.Counted()) }

// Today is the agent's last day.
func (a Agent) Today() Tokens { return a.Days[len(a.Days)-1].Tokens }

// Report puts the agents' tallies together.
func (c Calendar) Report(agents []Agent) Report {
	r := Report{Zone: c.Now.Location().String(), Agents: append([]Agent{}, agents...)}
	slices.SortFunc(r.Agents, func(a, b Agent) int { return strings.Compare(a.Name, b.Name) })
	for i, date := range c.Dates() {
		day := Day{Date: date}
		for _, a := range agents {
			day.Tokens = day.Tokens.Add(a.Days[i].Tokens)
		}
		r.Days = append(r.Days, day)
	}
	return r
}
