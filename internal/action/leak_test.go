package action_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	fake "github.com/clawup/clawup/internal/fake/github"
	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/fake/leak"
)

// assertNoLeak ends each step. calls are those that it has made to GitHub.
func (w *world) assertNoLeak(r result, calls []fake.Call) {
	w.t.Helper()
	names := map[string]string{w.key.Reveal(): "the fleet key", modelKey: "the model's key", "first line, 100% secret": "a sealed secret"}
	if w.cloud != nil {
		names[w.cloud.Token] = "the cloud's token"
	}
	var sent strings.Builder
	for _, call := range calls {
		if names[call.Token] = "a token for GitHub"; !call.Git {
			fmt.Fprintln(&sent, call.Path, call.Query, call.Body)
		}
	}
	assert.Empty(w.t, leak.Find(names, map[string]string{
		"the log": r.log, "the summary": r.summary, "an output": fmt.Sprint(r.outputs), "a call to GitHub": sent.String(),
	}))
}

// Each step's log is also held to the form of clawup's own lines.
func TestWhatAHostOrGitHubPrintsIsNeitherASecretNorACommand(t *testing.T) {
	const commands = "\n::error::x\r::stop-commands::x\n##[group]x\nhas-changes<<x\n```\n<img src=x> "
	w := newWorld(t, true, "eng").withCloud()
	w.pass("push")
	w.host("eng").SetFaults(fakehost.Faults{
		Journal: commands + leak.Printed(modelKey), FailStart: func(l fakehost.Launch) bool { return l.Env["MODE"] == "bad" },
	})
	w.repo.Commit("main", commands, file("clawup.yaml", strings.Replace(manifest("eng"), "./eng}", "./eng, envVars: {MODE: bad}}", 1)))
	r := w.fail("push", "::stop-commands::x")
	assert.Contains(t, r.log, "[redacted]")
	assert.Equal(t, "false", r.outputs["has-changes"])

	token := w.token("plan", false)
	w.open("edit", file("eng/::error::x ##[group]x.md", commands))
	w.github.Inject(fake.Fault{
		Method: http.MethodPost, Path: "/comments$", Status: http.StatusUnprocessableEntity,
		Message: commands + leak.Printed(strings.TrimPrefix(token, "INPUT_TOKEN=")),
	})
	w.fail("pull_request", "[redacted]", token)
}
