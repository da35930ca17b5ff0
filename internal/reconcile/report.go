// Package reconcile makes the live fleet equal to a set of releases: observe, compare, act.
package reconcile

import (
	"context"
	"errors"
	"slices"
	"time"
)

// ErrTipMoved ends an apply that was about to destroy something for a commit that is no longer the branch's tip.
var ErrTipMoved = errors.New("the branch moved during the apply")

// Run is what the caller of an apply tells it and wants to hear.
type Run struct {
	Commit      string // may be empty for a working tree
	WorkingTree bool
	// IsTip, if set, is asked before each destructive call.
	IsTip func(ctx context.Context) (bool, error)
	// ApproveHook is asked before a hook runs on this computer. Without it, none does.
	ApproveHook func(host, name, script string) (bool, error)
	// Progress, if set, hears each change of a host's state, one call at a time. It must not block.
	Progress func(HostReport)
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
	Failed     Outcome = "failed"
)

// HostReport is the state of one host in an apply. Its text is free of secrets, and is plain text, not markup.
type HostReport struct {
	Host      string        `json:"host"`
	Agents    []string      `json:"agents"`
	Outcome   Outcome       `json:"outcome"`
	Step      string        `json:"step,omitempty"` // what is under way, such as "installing OpenClaw 2026.9.6"
	Restarted bool          `json:"restarted,omitempty"`
	Edits     []SavedEdit   `json:"savedEdits,omitempty"`
	Failure   *Failure      `json:"failure,omitempty"`
	Took      time.Duration `json:"-"`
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
}

// Report is the outcome of an apply, sorted by host.
type Report struct {
	Hosts []HostReport `json:"hosts"`
}

// Failed reports whether any host is not as it should be.
func (r Report) Failed() bool {
	return slices.ContainsFunc(r.Hosts, func(h HostReport) bool { return h.Failure != nil })
}
