package flow

import "github.com/clawup/clawup/internal/github"

// The Origin of the next three is the fleet repo. It is zero for a fleet that runs from a folder.
type (
	// Route brings the agents' queues up to date, and leads to a Work for each item that has something to do.
	// It waits for no agent. The caller runs one at a time for each fleet.
	Route struct {
		github.Origin
		// Ticket is the one that a webhook named. With none, Route asks the board what has changed.
		Ticket string `json:"ticket,omitempty"`
	}
	// Work takes one item of an agent's queue as far as it goes. It lasts as long as the run. The caller runs one at a time for each item.
	Work struct {
		github.Origin
		Agent string `json:"agent"`
		Item  string `json:"item"`
	}
	// Resume closes an agent's circuit breaker, or with no agent all that are open.
	Resume struct {
		github.Origin
		Agent   string  `json:"agent,omitempty"`
		Answers Command `json:"answers,omitzero"`
	}
)

// Conclude tells the engineer whose pull request this may be that it was merged or closed.
type Conclude struct{ Pull }

// Kind names the job.
func (Route) Kind() string { return "route" }

// Kind names the job.
func (Work) Kind() string { return "work" }

// Kind names the job.
func (Resume) Kind() string { return "resume" }

// Kind names the job.
func (Conclude) Kind() string { return "conclude" }
