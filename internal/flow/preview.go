package flow

// Preview answers `/clawup ask` or `/clawup preview`. The caller runs one at a time for each comment.
type Preview struct {
	Command
	Commit string `json:"commit"`          // the head that the writer saw
	Agent  string `json:"agent,omitempty"` // empty for those that the pull request changes
}

// Kind names the job.
func (Preview) Kind() string { return "preview" }
