package flow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/github"
)

// TestCheck is the name of the tester's check run.
const TestCheck = "clawup/test"

// ResolveLabel asks for the resolver on a pull request that no agent wrote.
const ResolveLabel = "clawup:resolve"

// Pull is a pull request of a work repo.
type Pull struct {
	github.Origin
	Number int    `json:"number"`
	Fleet  string `json:"fleet"` // the fleet repo whose agents work on it
}

// OnPull is a job that embeds a Pull.
type OnPull interface {
	Job
	Where() Pull
}

// Where returns the pull request itself, so that whatever embeds one can be asked for it.
func (p Pull) Where() Pull { return p }

// Request is a writer's wish, whose access has been checked. The zero one is that of a job which an event alone led to.
type Request struct {
	// Commit is the head that the writer saw. The request allows no other.
	Commit string    `json:"commit"`
	At     time.Time `json:"at,omitzero"`
	// It came as a command, whose answer is owed, or as a check run's re-run button.
	Answers Command `json:"answers,omitzero"`
	RerunOf int64   `json:"rerunOf,omitempty"`
}

// ID is the same for each delivery of one request, and zero for none.
func (r Request) ID() int64 { return cmp.Or(r.RerunOf, r.Answers.Comment) }

// The next three are quick, and the caller runs one of them at a time for each pull request.
type (
	// Assign gives the pull request's head a tester if it needs one, and cancels the tests of earlier heads.
	Assign struct {
		Pull
		Asked Request `json:"asked,omitzero"`
		Agent string  `json:"agent,omitempty"` // the tester that the writer named
	}
	// Triage leads to a Resolve if the pull request's review comments call for one.
	Triage struct {
		Pull
		Asked Request `json:"asked,omitzero"`
	}
	// Stop cancels the runs on a pull request: because a writer asked, or else if it is closed or a draft again.
	Stop struct {
		Pull
		Asked Request `json:"asked,omitzero"`
	}
)

// Retest leads to an Assign of a pull request, if a writer has pressed the re-run button of its test.
type Retest struct {
	Rerun
	Fleet string `json:"fleet"`
}

// Kind names the job.
func (Retest) Kind() string { return "retest" }

// Kind names the job.
func (Assign) Kind() string { return "assign" }

// Kind names the job.
func (Triage) Kind() string { return "triage" }

// Kind names the job.
func (Stop) Kind() string { return "stop" }

// ForFleet gives a work repo's job to a fleet: an event does not say which one that is.
// It reports false for a job that only a fleet repo can have.
func ForFleet(job Job, fleetRepo string) (_ Job, ok bool) {
	switch j := job.(type) {
	case Assign:
		j.Fleet = fleetRepo
		return j, true
	case Triage:
		j.Fleet = fleetRepo
		return j, true
	case Stop:
		j.Fleet = fleetRepo
		return j, true
	case Test:
		j.Fleet = fleetRepo
		return j, true
	case Resolve:
		j.Fleet = fleetRepo
		return j, true
	case Conclude:
		j.Fleet = fleetRepo
		return j, true
	case Retest:
		j.Fleet = fleetRepo
		return j, true
	case Command:
		j.Fleet = fleetRepo
		return j, true
	}
	return job, false
}

// Logins are the people as whom a fleet's agents act on GitHub, in lower case. Treat them as read-only.
type Logins struct {
	All     []string
	ByAgent map[string]string
	Unread  []string // the secrets that hold an agent's token, and that this controller lacks
	// OfTip is false if the tip did not load, perhaps only for an outage. A login that it adds is then missing.
	OfTip bool
}

// Gap is an error if an agent's login is unknown, so that the agent would pass for a person.
func (l Logins) Gap() error {
	if len(l.Unread) == 0 {
		return nil
	}
	return fmt.Errorf("clawup cannot tell an agent from a person without CLAWUP_SECRET_%s: set it here as for an apply, or put it in secrets.yaml",
		strings.Join(l.Unread, " and CLAWUP_SECRET_"))
}

// Has reports whether an agent holds a token of a login.
func (l Logins) Has(login string) bool { return slices.Contains(l.All, strings.ToLower(login)) }
