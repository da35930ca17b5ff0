//go:build e2e || long

package server_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fake "github.com/clawup/clawup/internal/fake/github"
	fakehetzner "github.com/clawup/clawup/internal/fake/hetzner"
	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/flow/gitops"
)

func TestDoubledDeliveryRestartsOnceAndAnswersOnce(t *testing.T) {
	a, pull := squad(t, private, "eng", "pm")
	launches := len(a.host("eng").Launches())
	a.github.Hold()
	asked := pull.Comment(fake.Maintainer, "/clawup restart PM")
	event := a.github.TakeHeld()[0]
	stall := a.github.Inject(fake.Fault{Path: "/permission$", Stall: true})
	require.NoError(t, a.github.Deliver(event, event), "a delivery is answered before the work starts")
	stall.Clear()
	answer := a.answerTo(pull, asked)
	assert.Contains(t, answer, "✅ Restarted `pm`, and its gateway answers. That also restarted `eng`")

	a.stop()
	writes := a.writes()
	event.ID += "-again"
	require.NoError(t, a.start().github.Deliver(event))
	assert.Equal(t, answer, a.answerTo(pull, asked))
	assert.Equal(t, writes, a.writes())
	assert.Len(t, a.host("eng").Launches(), launches+1)
	require.NoError(t, a.github.Release())

	lost := a.github.Inject(fake.Fault{Method: "PATCH", Path: "/comments/", Stall: true})
	asked = pull.Comment(fake.Maintainer, "/clawup restart eng")
	a.await(lost.Hit())
	a.stop()
	lost.Clear()
	assert.Contains(t, a.start().answerTo(pull, asked), "✅ Restarted `eng`", "one that was cut short is finished")
	assert.Len(t, a.host("eng").Launches(), launches+2)
}

func TestStatusLogsAndAdoptOnAPrivateRepo(t *testing.T) {
	a, pull := squad(t, private, "eng", "pm")
	a.repo.Commit("main", "Set a run bit", fake.Files{"eng/SOUL.md": fake.Script("Be kind.\n")})
	assert.Contains(t, a.ask(pull, "/clawup logs egn"), "The fleet has no agent `egn`. Did you mean `eng`?")

	var journal strings.Builder
	for i := range 300 {
		fmt.Fprintf(&journal, "line %d %s\n", i, strings.Repeat("x", 400))
	}
	secrets := []string{"a value for ANTHROPIC_API_KEY.", a.cloud.Token, a.key.Reveal()}
	journal.WriteString(strings.Repeat("y", 985) + secrets[0] + "\n````\n@acme/all \x1b[31m" + strings.Join(secrets, " "))
	a.host("eng").SetFaults(fakehost.Faults{Journal: journal.String()})
	answer := a.ask(pull, "/clawup logs eng")
	assert.Contains(t, answer, "the gateway of `eng`, which also runs `pm`")
	assert.True(t, strings.HasSuffix(answer, "y[redacted]\n````\n@acme/all [redacted] [redacted] [redacted]\n`````"), answer)
	assert.Less(t, len(answer), 21_000)

	assert.Contains(t, a.ask(pull, "/clawup adopt eng"), "`eng` has edited none of git's files.")
	require.NoError(t, a.host("eng").WriteFile("eng", "SOUL.md", "My own words.\n"))
	answer = a.ask(pull, "/clawup status")
	assert.Contains(t, answer, "| `eng` | `eng`, `pm` | ✅ Runs what the repo says |")
	assert.Contains(t, answer, "edited: `eng/SOUL.md`")
	assert.Regexp(t, address, answer)

	assert.Contains(t, a.ask(pull, "/clawup adopt eng"), "Opened #2")
	want := a.repo.Files("main")
	want["eng/SOUL.md"] = fake.Script("My own words.\n")
	assert.Equal(t, want, a.repo.Files(a.repo.Pulls()[1].Head()))
	assert.Contains(t, a.comment(a.repo.Pulls()[1], "plan").Body, "+My own words.")
}

const address = `\d+\.\d+\.\d+\.\d+`

func TestPublicRepoIsShownNoAddressLogErrorOrAgentsWriting(t *testing.T) {
	a, pull := squad(t, fake.RepoOptions{}, "eng")
	require.NoError(t, a.host("eng").WriteFile("eng", "SOUL.md", "Not for the public.\n"))
	assert.Contains(t, a.ask(pull, "/clawup adopt eng"), "Run `clawup adopt` in a clone")
	assert.Contains(t, a.ask(pull, "/clawup logs eng"), "This repo is public")

	a.host("eng").SetFaults(fakehost.Faults{Journal: "Not for the public.", FailStart: func(fakehost.Launch) bool { return true }})
	assert.Contains(t, a.ask(pull, "/clawup restart eng"), "The restart of `eng` failed: the gateway exited")
	assert.Contains(t, a.log.String(), "Not for the public.")
	assert.Contains(t, a.ask(pull, "/clawup status"), "❌ Down: its gateway does not answer")

	a.cloud.API.Inject(fakehetzner.Fault{Route: "GET /servers", Code: "forbidden", Times: 2})
	assert.Contains(t, a.ask(pull, "/clawup status"), "the raw cause is left out")
	assert.Contains(t, a.ask(pull, "/clawup apply"), "❌ Not deployed")
	assert.NotContains(t, a.posted(), "Not for the public")
	for _, answer := range comments(pull, "answer") {
		assert.NotRegexp(t, address+"|forbidden|```", answer.Body)
	}
}

func TestApplyDeploysOnlyTheTipAndTriesAFailedCommitAgain(t *testing.T) {
	a, merged := squad(t, private, "eng")
	open := a.open("edit", file("eng/SOUL.md", "Not merged.\n"))
	answer := a.ask(open, "/clawup apply")
	assert.Contains(t, answer, "**This pull request was not deployed,** because it is not merged into `main`")
	assert.Contains(t, answer, "The fleet is up to date")
	assert.Equal(t, "Be kind.\n", a.soul("eng"))

	a.host("eng").SetFaults(fakehost.Faults{FailStart: func(l fakehost.Launch) bool { return l.Env["MODE"] == "bad" }})
	tip := a.repo.Commit("main", "Change", file("clawup.yaml", manifest("eng")+"    envVars: {MODE: bad}\n"))
	require.Equal(t, "failure", a.check(tip, gitops.ApplyCheck).Conclusion)
	a.host("eng").SetFaults(fakehost.Faults{})

	a.github.Hold()
	asked := merged.Comment(fake.Maintainer, "/clawup apply")
	event := a.github.TakeHeld()[0]
	release := a.stallCloud("GET /servers")
	require.NoError(t, a.github.Deliver(event))
	a.until("the apply has begun", func() bool { return len(a.repo.CheckRuns(tip)) == 2 })
	event.ID += "-again"
	require.NoError(t, a.github.Deliver(event))
	release()
	assert.Contains(t, a.answerTo(merged, asked), "| `eng` | ✅ Updated and restarted |")
	assert.Len(t, a.repo.CheckRuns(tip), 2, "a doubled delivery applies once")
}

func TestApplyConfirmsOnlyAWaitThatTheWriterCanHaveSeen(t *testing.T) {
	a, merged := squad(t, private, "a", "b", "eng")
	a.github.Hold()
	early := merged.Comment(fake.Maintainer, "/clawup apply")
	late := a.github.TakeHeld()
	require.NoError(t, a.github.Release())
	a.github.Advance(2 * time.Second)
	tip := a.repo.Commit("main", "Retire most", file("clawup.yaml", manifest("eng")))
	assert.Contains(t, a.check(tip, gitops.ApplyCheck).Summary, "comments `/clawup apply` on a merged pull request")
	require.NoError(t, a.github.Deliver(late...))
	assert.Contains(t, a.answerTo(merged, early), "Waiting for a confirmation")

	a.github.Advance(2 * time.Second)
	assert.Contains(t, a.ask(a.open("docs", file("README.md", "Goodbye.\n")), "/clawup apply"), "Waiting for a confirmation")

	a.github.Advance(2 * time.Second)
	assert.Contains(t, a.ask(merged, "/clawup apply"), "✅ Deployed")
	assert.Equal(t, "success", a.check(tip, gitops.ApplyCheck).Conclusion)
}

func TestApplyConfirmsAStartWithoutMemoryThatIsOutOfReach(t *testing.T) {
	t.Parallel()
	files := fleetOf("eng")
	atAWS := strings.NewReplacer("hetzner", "aws", "fsn1", "eu-central-1", "cpx22", "t4g.medium")
	files["clawup.yaml"] = fake.Text(atAWS.Replace(manifest("eng")))
	a := newApp(t, private, files).withCloud()
	pull := a.open("move", file("clawup.yaml", manifest("eng")))
	tip, err := pull.Merge() // before the App starts, so that it never tries AWS
	require.NoError(t, err)
	require.NoError(t, a.start().github.Deliver(a.lastPush()))
	require.Contains(t, a.check(tip, gitops.ApplyCheck).Summary, "newest memory of eng may be at the provider aws")
	require.Empty(t, a.cloud.API.Servers())

	a.github.Advance(2 * time.Second)
	assert.Contains(t, a.ask(pull, "/clawup apply"), "Deployed: 1 agent created")
}
