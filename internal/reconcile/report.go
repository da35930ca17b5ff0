// Package reconcile makes the live fleet equal to a set of releases: observe, compare, act.
package reconcile

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"
)

// ErrTipMoved ends an apply that was about to destroy something for a commit that is no longer the branch's tip.
var ErrTipMoved = errors.New("the branch moved during the apply")

// Run is what the caller of an apply tells it and wants to hear.
type Run struct {
	Commit      string // may be empty for a working tree
	WorkingTree bool
	// Vet, if set, may refuse the apply before it looks at anything.
	Vet func(ctx context.Context) error
	// IsTip, if set, is asked before each destructive call.
	IsTip func(ctx context.Context) (bool, error)
	// Confirmed goes ahead with what an apply otherwise waits for: retiring most of the fleet,
	// or starting an agent whose newest memory is out of reach.
	Confirmed bool
	// Only, if set, limits the apply to these hosts, and to those that their agents come from.
	Only []string
	// Leaving names hosts that had agents in the last version of the manifest. One that does not answer is a failure.
	Leaving []string
	// Supplies is memory from outside the fleet, which takes the place of those agents' own.
	Supplies []Supply
	// ApproveHook is asked before a hook runs on this computer. Without it, none does.
	ApproveHook func(host, name, script string) (bool, error)
	// Progress, if set, hears each change of a host's state, one call at a time. It must not block.
	Progress func(HostReport)

	repair bool
}

// Outcome is how an apply ended for one host.
type Outcome string

// The outcomes. Working appears only in progress.
const (
	Working    Outcome = "working"
	Unchanged  Outcome = "unchanged"
	Created    Outcome = "created"
	Updated    Outcome = "updated"
	Retired    Outcome = "retired"
	RolledBack Outcome = "rolled back"
	BackedUp   Outcome = "backed up"
	HeldBack   Outcome = "held back" // the same change failed on another host
	Failed     Outcome = "failed"
)

// Outcomes has those of an apply, in the order in which a reader needs them.
var Outcomes = []Outcome{Failed, RolledBack, HeldBack, Working, Retired, Created, Updated, Unchanged}

// HostReport is the state of one host in an apply. Its text is free of secrets, and is plain text, not markup.
type HostReport struct {
	Host      string        `json:"host"`
	Agents    []string      `json:"agents"`
	Untouched []string      `json:"untouched,omitempty"` // those of Agents for whom an update changed nothing
	Outcome   Outcome       `json:"outcome"`
	Step      string        `json:"step,omitempty"`      // what is under way, such as "installing OpenClaw 2026.9.6"
	MovedFrom []string      `json:"movedFrom,omitempty"` // where memory came from
	Restarted bool          `json:"restarted,omitempty"`
	Edits     []SavedEdit   `json:"savedEdits,omitempty"`
	Failure   *Failure      `json:"failure,omitempty"`
	Took      time.Duration `json:"-"`
	Found     string        `json:"-"` // the commit that had last changed the host when the apply came
}

// ByAgent returns the report, and after it one of their own for the agents that an update left untouched.
func (h HostReport) ByAgent() []HostReport {
	if h.Outcome != Updated || len(h.Untouched) == 0 {
		return []HostReport{h}
	}
	h.Agents = slices.DeleteFunc(slices.Clone(h.Agents), func(agent string) bool { return slices.Contains(h.Untouched, agent) })
	return []HostReport{h, {Host: h.Host, Agents: h.Untouched, Outcome: Unchanged}}
}

// After counts as untouched only those that an earlier apply on this host left so too.
func (h HostReport) After(earlier HostReport) HostReport {
	if earlier.Outcome != Unchanged {
		h.Untouched = slices.DeleteFunc(slices.Clone(h.Untouched), func(agent string) bool { return !slices.Contains(earlier.Untouched, agent) })
	}
	return h
}

// SavedEdit is an agent's change to one of git's files, put aside before git's version replaced it.
type SavedEdit struct {
	Agent   string `json:"agent"`
	Path    string `json:"path"`
	SavedAs string `json:"savedAs"` // on the host
}

// Failure tells an operator the three things that they ask first.
type Failure struct {
	What    string `json:"what"`    // what failed and why; holds no address and nothing that an agent wrote
	Running string `json:"running"` // what runs on the host now
	Next    string `json:"next"`    // what to do
	// Detail is the raw cause. It may hold addresses and log lines, so it is not for a public repo.
	Detail string `json:"detail,omitempty"`
	// Confirmable says that a confirmed apply would go ahead.
	Confirmable bool `json:"confirmable,omitempty"`
}

// Report is the outcome of an apply, sorted by host.
type Report struct {
	Hosts []HostReport `json:"hosts"`
}

// Failed reports whether any host is not as it should be.
func (r Report) Failed() bool {
	return slices.ContainsFunc(r.Hosts, func(h HostReport) bool { return h.Failure != nil })
}

// FollowedBy adds a later apply. What the earlier one did stands, and its failures do not.
func (r Report) FollowedBy(later []HostReport) Report {
	hosts := map[string]HostReport{}
	for _, h := range r.Hosts {
		if h.Failure == nil || later == nil {
			hosts[h.Host] = h
		}
	}
	for _, h := range later {
		if earlier, known := hosts[h.Host]; !known {
			hosts[h.Host] = h
		} else if h.Outcome != Unchanged {
			hosts[h.Host] = h.After(earlier)
		}
	}
	return Report{Hosts: slices.SortedFunc(maps.Values(hosts), func(a, b HostReport) int { return strings.Compare(a.Host, b.Host) })}
}
