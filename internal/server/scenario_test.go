package server_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fake "github.com/clawup/clawup/internal/fake/github"
	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/flow/gitops"
)

func TestMergeOfAnotherPullRequestRefreshesAnOpenPlan(t *testing.T) {
	a := planning(t, "eng")
	edit := a.open("edit", file("eng/SOUL.md", "Be brief, {{OWNER_NAME}}.\n"))
	require.Contains(t, a.comment(edit, "plan").Body, "+Be brief, Owner.")

	add := fleetOf("eng", "pm")
	add["clawup.yaml"] = fake.Text("templateVars: {OWNER_NAME: Sam}\n" + manifest("eng", "pm"))
	a.merge(a.open("add", add))

	plan := a.comment(edit, "plan")
	assert.Equal(t, 1, plan.Edits)
	assert.Contains(t, plan.Body, "+Be brief, Sam.")
	assert.Contains(t, plan.Body, "1 agent to update")
	assert.NotRegexp(t, "(?i)retire|`pm`", plan.Body)
}

func TestDeployThatLeavesTheAgentBehindFailsTheCheckAndSaysWhy(t *testing.T) {
	for name, c := range map[string]struct {
		faults   fakehost.Faults
		manifest string
		why      string
	}{
		"an install step fails":  {fakehost.Faults{FailInstall: true}, "openclawVersion: 2026.10.1\n" + manifest("eng"), "npm could not install OpenClaw 2026.10.1"},
		"the old config answers": {fakehost.Faults{KeepOldConfig: true}, manifest("eng") + "    model: anthropic/claude-sonnet-4-5\n", "still answered from the old config"},
	} {
		t.Run(name, func(t *testing.T) {
			a := deployed(t, private, "eng")
			a.stop()
			a.config.Controller.Patience.Reload = 3 * time.Second
			a.start().host("eng").SetFaults(c.faults)

			check := a.check(a.repo.Commit("main", "Change", file("clawup.yaml", c.manifest)), gitops.ApplyCheck)

			assert.Equal(t, "failure", check.Conclusion)
			assert.Contains(t, check.Summary, c.why)
			assert.Equal(t, []string{"success", "failure"}, a.states())
		})
	}
}
