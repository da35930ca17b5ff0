package fleet

import "time"

// The task systems.
const (
	Linear = "linear"
	GitHub = "github"
	Trello = "trello"
	Files  = "file"
)

// Tasks says where the agents' tickets are, and how they are worked. Every default is filled in.
type Tasks struct {
	System        string // empty if the fleet has none
	Team, Project string // on Linear
	Board         string // on Trello
	Repo          string // whose issues are the tickets; empty for the fleet repo
	Folder        string // of the files, from the top of the fleet repo

	Inbox string // the agent that gets new tickets which nobody has; may be empty
	// The states to which an engineer's ticket is moved.
	InProgress, InReview, Done string

	Poll        time.Duration // between two looks at the board
	CheckEvery  time.Duration // between two looks at a run's progress
	StallChecks int           // with no progress, before the owner hears of it
	Attempts    int           // at passing the checks, before a draft pull request
	Errors      int           // in a row, which open an agent's circuit breaker
	HandOffs    int           // between agents on one ticket, with no word from a person
}

// Queue says which tickets an agent takes, and what it does with them.
type Queue struct {
	// StateActions has add, remove or ignore by the name or type of a state, all in lower case. The type is spelt cancelled.
	StateActions map[string]string
	Skill        string // that handles a ticket; may be empty
	Builds       bool   // its tickets become pull requests
}
