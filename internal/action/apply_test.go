package action_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fake/chat"
	fake "github.com/clawup/clawup/internal/fake/github"
	fakehetzner "github.com/clawup/clawup/internal/fake/hetzner"
	fakehost "github.com/clawup/clawup/internal/fake/host"
)

const again = "GITHUB_RUN_ATTEMPT=2"

// Scenario 18.
func TestHostsEndOnTheTipWhicheverPushRunsLast(t *testing.T) {
	w := newWorld(t, true, "eng").withCloud()
	merge := func(name string) []byte {
		_, err := w.open(name, file("eng/SOUL.md", name+"\n")).Merge()
		require.NoError(t, err)
		defer w.repo.DeleteBranch(name)
		return w.github.LastEvent("push")
	}
	a, b := merge("A"), merge("B")
	broken := w.open("broken", file("clawup.yaml", "agents: 1\n"))

	r := w.replay("push", b)
	require.False(t, r.failed, "another's broken pull request fails no deploy: %s", r)
	assert.Len(t, broken.Comments(), 1)
	assert.Contains(t, r.summary, "| `eng` | ✅ Created |")
	assert.Equal(t, map[string]string{"commit": w.repo.Tip("main"), "has-changes": "true", "result": "Deployed: 1 agent created"}, r.outputs)
	assert.Subset(t, r.masks, []string{w.key.Reveal(), w.cloud.Token, modelKey, "first line, 100%25 secret", "second line"})
	assert.NotContains(t, r.masks, "{")
	for _, attempt := range []string{"GITHUB_RUN_ATTEMPT=1", again} {
		r := w.replay("push", a, attempt)
		assert.False(t, r.failed, r.String())
		assert.Equal(t, []string{"B\n", "false"}, []string{w.soul("eng"), r.outputs["has-changes"]})
	}
}

func TestFailedApplyFailsTheJobTellsThePublicNoCauseAndARerunTriesAgain(t *testing.T) {
	t.Parallel()
	for name, private := range map[string]bool{"private": true, "public": false} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, private, "eng").withCloud()
			w.host("eng").SetFaults(fakehost.Faults{FailInstall: true})
			r := w.fail("push", "What failed")
			assert.Contains(t, r.log, "host failed")
			assert.Equal(t, private, strings.Contains(r.log, "detail="), r.log)
			assert.Equal(t, private, strings.Contains(r.summary, "Details from"), r.summary)
			if private {
				return
			}
			w.host("eng").SetFaults(fakehost.Faults{})
			w.fail("push", "Deploy failed")
			assert.Equal(t, "true", w.pass("push", again).outputs["has-changes"])

			w.cloud.API.Inject(fakehetzner.Fault{Route: "GET /servers", Code: "forbidden"})
			r = w.fail("push", "Not deployed", again)
			assert.NotContains(t, r.String(), "forbidden")
			assert.Contains(t, r.summary, "See the `clawup/apply` check")
		})
	}
}

func TestOnlyADispatchThatNamesTheWaitingTipConfirms(t *testing.T) {
	w := newWorld(t, true, "eng").withCloud()
	squad := func(agents ...string) fake.Files {
		return file("clawup.yaml", strings.ReplaceAll(manifest(agents...), "}", ", host: eng}"))
	}
	issues, first := w.github.ServeIssues(), w.repo.Commit("main", "Grow", squad("eng", "a", "b"))
	w.pass("workflow_dispatch", "GITHUB_REF=refs/heads/other")
	tip := w.repo.Commit("main", "Retire most", squad("eng"))

	w.fail("workflow_dispatch", "waits for no confirmation", "INPUT_CONFIRM="+tip)
	w.fail("push", "with `confirm` set to `"+tip)
	w.fail("push", "Waiting for a confirmation", again)
	w.fail("workflow_dispatch", "Waiting for a confirmation")
	w.fail("workflow_dispatch", "not the commit in confirm", "INPUT_CONFIRM="+first)
	require.Len(t, issues(), 1)
	assert.Len(t, issues()[0].Texts, 1, "one alert for three runs")

	assert.Equal(t, "true", w.pass("workflow_dispatch", "INPUT_CONFIRM= "+strings.ToUpper(tip)).outputs["has-changes"])
}

func TestWorkflowsTokenGoesToNoAgent(t *testing.T) {
	w := newWorld(t, true, "eng").withCloud()
	token := w.token("deploy", false)
	w.fail("push", "holds the workflow's own token", token, strings.Replace(token, "INPUT_TOKEN", "CLAWUP_SECRET_ANTHROPIC_API_KEY", 1))
	assert.Empty(t, w.cloud.API.Writes())
}

func TestCommandsAndTheirFollowersRunInTheJob(t *testing.T) {
	w := newWorld(t, true, "eng")
	pull := w.open("edit", file("eng/SOUL.md", "Be brief.\n"))
	pull.Comment(fake.Maintainer, "/clawup plan")
	assert.Contains(t, w.pass("issue_comment").summary, "+Be brief.")
	w.pass("issue_comment", again)
	assert.Len(t, pull.Comments(), 3, "the command, the plan and one answer")

	pull.Comment(fake.Maintainer, "/clawup apply")
	w.fail("issue_comment", "HCLOUD_TOKEN is not set")
}

func TestScheduleCatchesUpRepairsAndAlertsOnceWithoutTellingThePublic(t *testing.T) {
	w := newWorld(t, false, "eng").withCloud()
	slack := chat.Start()
	t.Cleanup(slack.Close)
	for name, value := range slack.Env() {
		w.env = append(w.env, name+"="+value)
	}
	heard := func() string { return strings.Join(slack.Messages(chat.SlackChannel), "\n") }
	w.repo.Commit("main", "Alert", file("clawup.yaml", manifest("eng")+"notify: {slack: \""+chat.SlackChannel+"\"}\n"))
	assert.Contains(t, w.pass("schedule").summary, "an apply would make one")
	w.env = append(w.env, "INPUT_CATCH_UP=true")
	assert.Contains(t, w.pass("schedule").summary, "1 agent created")

	w.github.ResetCalls()
	assert.Equal(t, "No drift", w.pass("schedule").outputs["result"])
	for _, call := range w.github.Calls() {
		assert.True(t, call.Git || call.Method == http.MethodGet, "a quiet sweep wrote to %s", call.Path)
	}

	require.NoError(t, w.host("eng").WriteFile("eng", "SOUL.md", "My own words.\n"))
	shown := w.pass("schedule").String()
	w.host("eng").SetFaults(fakehost.Faults{Unreachable: true})
	for range 3 {
		shown += w.fail("schedule", "1 host down").String()
	}
	w.host("eng").SetFaults(fakehost.Faults{})
	w.pass("schedule")
	assert.NotRegexp(t, `own words|\d+\.\d+\.\d+\.\d+`, shown)
	for _, news := range []string{"edited by the agent", "cannot be reached", "is running again"} {
		assert.Equal(t, 1, strings.Count(heard(), news), heard())
	}

	var notes []string
	for _, d := range w.repo.Deployments() {
		if d.Environment == "clawup-alerts" {
			notes = append(notes, string(d.Payload))
		}
	}
	require.Len(t, notes, 1)
	assert.NotContains(t, notes[0], "SOUL.md")

	r := w.fail("schedule", "this log is public", "INPUT_HCLOUD_TOKEN=a wrong token")
	assert.NotContains(t, r.String(), "127.0.0.1")
}

func TestADispatchFromAnAgentsLoginConfirmsNothing(t *testing.T) {
	w := newWorld(t, true, "eng").withCloud()
	token := "CLAWUP_SECRET_ENG_TOKEN=" + w.repo.PersonalToken("eng-account", fake.Write)
	tip := w.repo.Commit("main", "Give a token", file("clawup.yaml", strings.Replace(manifest("eng"), "}", `, envVars: {GH_TOKEN: "${env:ENG_TOKEN}"}}`, 1)))
	confirm := "INPUT_CONFIRM=" + tip

	w.fail("workflow_dispatch", "an agent holds a token of this login", confirm, token, "GITHUB_ACTOR=Eng-Account")
	w.fail("workflow_dispatch", "an agent holds a token of this login", confirm, token, "GITHUB_ACTOR=ada", "GITHUB_TRIGGERING_ACTOR=eng-account", again)
	w.fail("workflow_dispatch", "cannot tell an agent from a person", confirm, "GITHUB_ACTOR=ada")
	w.fail("workflow_dispatch", "waits for no confirmation", confirm, token, "GITHUB_ACTOR=ada")

	tip = w.repo.Commit("main", "Break it", file("clawup.yaml", "agents: ["))
	w.fail("workflow_dispatch", "the tip's fleet does not load", "INPUT_CONFIRM="+tip, token, "GITHUB_ACTOR=ada")
}
