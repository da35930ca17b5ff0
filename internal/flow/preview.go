package flow

import "cmp"

// Preview answers `/clawup ask` or `/clawup preview`. The caller runs one at a time for each request.
type Preview struct {
	Command
	Commit string `json:"commit"`          // the head that the writer saw
	Agent  string `json:"agent,omitempty"` // empty for those that the pull request changes
	// RerunOf is the check run whose button a writer pressed. Command then names only the pull request.
	RerunOf int64 `json:"rerunOf,omitempty"`
}

// Request is the check run or comment with which a person asked.
func (p Preview) Request() int64 { return cmp.Or(p.RerunOf, p.Comment) }

// Kind names the job.
func (Preview) Kind() string { return "preview" }
