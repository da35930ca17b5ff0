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
	Repo          string // whose issues or files are the tickets; empty for the fleet repo
	Folder        string // of the files, from the top of that repo
	Branch        string // of the files; empty for the default branch, or the working tree
	// Lists has the state types of Trello's lists, by their names in lower case.
	Lists map[string]string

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

// InFolder reports whether the tickets are files beside the fleet's own, and not of another repo or branch.
func (t Tasks) InFolder() bool { return t.System == Files && t.Repo+t.Branch == "" }

// Queue says which tickets an agent takes, and what it does with them.
type Queue struct {
	// StateActions has add, remove or ignore by the name or type of a state, all in lower case. The type is spelt cancelled.
	// The defaults are filled in, so a state that it lacks is ignored.
	StateActions map[string]string
	Skill        string // that handles a ticket; may be empty
	Builds       bool   // its tickets become pull requests
	// Teams are the keys or ids of the only teams on Linear whose tickets it takes.
	Teams []string
}
