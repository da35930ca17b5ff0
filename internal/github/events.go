package github

import (
	"time"
)

// Origin is where an event happened. Jobs store it.
type Origin struct {
	Repo          string `json:"repo"` // owner/name
	Installation  int64  `json:"installation"`
	DefaultBranch string `json:"defaultBranch"` // when the event happened
}

// From returns the origin itself, so that whatever embeds one can be asked for it.
func (o Origin) From() Origin { return o }

// Event is one of the types below. Events come late and out of order, so they say where to look, not what is there.
type Event interface{ From() Origin }

// PullChanged means that a pull request was opened, or has a new head or base.
type PullChanged struct {
	Origin
	Number int
}

// PullDescribed means that a pull request's description was edited.
type PullDescribed PullChanged

// PullReady means that a draft was marked as ready for review.
type PullReady PullChanged

// PullReopened means that a closed pull request is open again.
type PullReopened PullChanged

// PullWithdrawn means that a pull request is a draft again.
type PullWithdrawn PullChanged

// PullClosed means that a pull request was closed or merged.
type PullClosed PullChanged

// IssueChanged means that something happened to an issue or its comments, whoever did it.
type IssueChanged PullChanged

// Reviewed means that a pull request has a new review or review comment, which has no marker of clawup's.
type Reviewed PullChanged

// Labelled means that a pull request has a new label.
type Labelled struct {
	Origin
	Number int
	Label  string
}

// Pushed means that a branch has a new tip.
type Pushed struct {
	Origin
	Branch string
	Commit string // which may no longer be the tip
	Before string // the tip before it; all zeros for a new branch
}

// MergeQueued means that a merge queue wants the checks of a commit.
type MergeQueued struct {
	Origin
	Branch string // where the queue leads
	Base   string // the commit that Head builds on
	Head   string
}

// RerunAsked means that someone pressed the re-run button on a commit.
type RerunAsked struct {
	Origin
	Check  string // empty for all checks
	Run    int64  // the check run whose button it was; zero for all checks
	Commit string
	By     string
}

// Commented means that a person wrote a new comment on a pull request.
type Commented struct {
	Origin
	Number  int
	Comment int64
	By      string
	At      time.Time // by GitHub's clock; zero if it could not be read
	Body    string
}
