// Package flow names the jobs that events lead to. Flows never import each other: one starts another by returning a job.
package flow

import (
	"cmp"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/github"
)

// Job is one of the types below. They are stored as JSON, so their kinds and keys must not change.
type Job interface {
	Kind() string
	From() github.Origin
}

// PlanPull plans a pull request as it is when the job runs.
type PlanPull struct {
	github.Origin
	Number int `json:"number"`
	// Refresh marks a plan that only a push to the base called for. Nobody is waiting for it.
	Refresh bool `json:"refresh,omitempty"`
	// AskedFor is the head for which a writer asked for this plan, and so allowed its remote sources.
	AskedFor string `json:"askedFor,omitempty"`
	// Answers is the command whose answer is to show the result.
	Answers Command `json:"answers,omitzero"`
}

// PlanMergeGroup plans a commit of the merge queue.
type PlanMergeGroup struct {
	github.Origin
	Branch string `json:"branch"`
	Base   string `json:"base"`
	Head   string `json:"head"`
}

// RefreshPlans leads to a plan of each open pull request.
type RefreshPlans struct {
	github.Origin
	Before, After string // the tips of the push that calls for it, if there is one
}

// Apply makes the fleet equal to the default branch's tip. The caller runs one at a time for each repo.
type Apply struct {
	github.Origin
	// RerunOf is the check run on which a person asked for this apply.
	RerunOf int64 `json:"rerunOf,omitempty"`
	// Confirms is the commit whose waiting apply a writer has confirmed. It counts only while that is the tip.
	Confirms string `json:"confirms,omitempty"`
	// Answers is the command whose answer is to show the result, below Note.
	Answers Command `json:"answers,omitzero"`
	Note    string  `json:"note,omitempty"`
}

// Request is the check run or comment with which a person asked, or else zero. Only a request tries a failed commit again.
func (a Apply) Request() int64 { return cmp.Or(a.RerunOf, a.Answers.Comment) }

// Rerun leads to the jobs behind a commit's check runs, if a writer asks.
type Rerun struct {
	github.Origin
	Check  string `json:"check,omitempty"` // empty for all
	Run    int64  `json:"run,omitempty"`
	Commit string `json:"commit"`
	By     string `json:"by"`
}

// Command carries out the /clawup command in a comment, as it was first written. The caller runs one at a time for each comment.
type Command struct {
	github.Origin
	Number  int       `json:"number"`
	Comment int64     `json:"comment"`
	By      string    `json:"by"`
	At      time.Time `json:"at"` // by GitHub's clock
	// Words are the few that follow /clawup, in lower case, with one space between them.
	Words   string `json:"words"`
	Several bool   `json:"several,omitempty"` // the comment has other commands too
	// Question is set for an ask that has one.
	Question Question `json:"question,omitzero"`
	// Fleet is the fleet repo whose agents work on this repo. It is empty on a fleet repo that is no work repo.
	Fleet string `json:"fleet,omitempty"`
}

// OnFleetRepo reports whether the command was written where the fleet's own commands count.
func (c Command) OnFleetRepo() bool { return c.Fleet == "" || strings.EqualFold(c.Fleet, c.Repo) }

// Kind names the job.
func (Command) Kind() string { return "command" }

// Kind names the job.
func (PlanPull) Kind() string { return "plan" }

// Kind names the job.
func (PlanMergeGroup) Kind() string { return "plan_merge_group" }

// Kind names the job.
func (RefreshPlans) Kind() string { return "refresh_plans" }

// Kind names the job.
func (Apply) Kind() string { return "apply" }

// Kind names the job.
func (Rerun) Kind() string { return "rerun" }
