package flow

import (
	"fmt"
	"strings"
)

// Test has an agent judge one commit. It lasts as long as the run. The caller runs one at a time for each pull request.
type Test struct {
	Pull
	Commit string `json:"commit"`
	Agent  string `json:"agent"`
	// Check is the check run that Assign made for it. The test is wanted only while that is in progress.
	Check int64 `json:"check"`
}

// Kind names the job.
func (Test) Kind() string { return "test" }

// TestTag is the external id of a tester's check run. A commit can be the head of several pull requests.
type TestTag struct {
	Pull    int
	Request int64  // the ID of the request that led to it
	Agent   string // empty if none was assigned
	Basis   string // a digest of what the commit is judged against; only with an Agent
}

const testTagForm = "pull=%d request=%d agent=%s basis=%s"

func (t TestTag) String() string {
	return strings.TrimSuffix(fmt.Sprintf(testTagForm, t.Pull, t.Request, t.Agent, t.Basis), " basis=")
}

// ParseTestTag leaves zero what the id does not say.
func ParseTestTag(id string) (t TestTag) {
	_, _ = fmt.Sscanf(id, testTagForm, &t.Pull, &t.Request, &t.Agent, &t.Basis)
	return t
}
