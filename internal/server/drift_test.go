//go:build e2e || long

package server_test

import (
	"context"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/backup"
	"github.com/clawup/clawup/internal/fake/chat"
	fake "github.com/clawup/clawup/internal/fake/github"
	fakehetzner "github.com/clawup/clawup/internal/fake/hetzner"
	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/flow/drift"
	"github.com/clawup/clawup/internal/flow/gitops"
)

const toSlack = "notify: {slack: \"" + chat.SlackChannel + "\"}\n"

// withChat returns what the channel has heard. It takes effect at the next start.
func (a *app) withChat() (*chat.Server, func() []string) {
	slack := chat.Start()
	a.t.Cleanup(slack.Close)
	a.config.Controller.Getenv = func(name string) string { return slack.Env()[name] }
	return slack, func() []string { return slack.Messages(chat.SlackChannel) }
}

func (a *app) deleteServer() {
	labels := a.cloud.API.Servers()[0].Labels
	inventory, err := a.cloud.Provider().Observe(a.t.Context(), labels["clawup/fleet"])
	require.NoError(a.t, err)
	require.NoError(a.t, a.cloud.Provider().DeleteMachine(a.t.Context(), inventory.Machines[0]))
}

func TestSweepsMendAndTellOnceAcrossRestarts(t *testing.T) {
	a := deployed(t, fake.RepoOptions{}, "eng")
	_, heard := a.withChat()
	a.repo.Commit("main", "Alert", file("clawup.yaml", toSlack+manifest("eng")))
	a.settle()
	a.github.ResetCalls()
	require.NoError(t, a.host("eng").WriteFile("eng", "MEMORY.md", "Tea."))
	require.NoError(t, a.host("eng").WriteFile("eng", "SOUL.md", "My own words.\n"))
	a.deleteServer()
	a.sweep(2)
	all := strings.Join(heard(), "\n")
	assert.Equal(t, 1, strings.Count(all, "eng: its machine was gone"), all)
	assert.Equal(t, 1, strings.Count(all, "eng/SOUL.md: edited by the agent"), all)
	memory, err := a.host("eng").ReadFile("eng", "MEMORY.md")
	require.NoError(t, err)
	assert.Equal(t, []string{"Tea.", "My own words.\n"}, []string{memory, a.soul("eng")})

	told := len(heard())
	a.host("eng").SetFaults(fakehost.Faults{Unreachable: true})
	a.sweep(3)
	require.Len(t, heard(), told+1)
	assert.Contains(t, heard()[told], "eng: its machine cannot be reached")
	for _, call := range a.github.Calls() {
		assert.True(t, call.Method == http.MethodGet || regexp.MustCompile(`access_tokens$|git-upload-pack$`).MatchString(call.Path), "a sweep posted to %s", call.Path)
	}

	plan := a.comment(a.open("edit", file("eng/SOUL.md", "Be brief.\n")), "plan").Body
	assert.Contains(t, plan, "its machine cannot be reached or read: `eng`")
	assert.Contains(t, plan, "`eng` **has edited** `SOUL.md`")
	assert.NotRegexp(t, `own words|\d+\.\d+\.\d+\.\d+`, plan)

	a.host("eng").SetFaults(fakehost.Faults{})
	a.sweep(2)
	assert.Equal(t, []string{"clawup, acme/fleet\n✅ eng: was down, and is running again."}, heard()[told+1:])
}

func TestApplyAlertsGoToAnIssueOnlyInAPrivateRepo(t *testing.T) {
	for name, options := range map[string]fake.RepoOptions{"private": private, "public": {}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, options, fleetOf("eng")).withCloud().start()
			issues := a.github.ServeIssues()
			a.repo.Rerequest(a.check(a.repo.Commit("main", "Break", file("clawup.yaml", "agents: [")), gitops.ApplyCheck).ID)
			a.settle()
			a.sweep(2)
			assert.Zero(t, a.cloud.API.Requests())
			if !options.Private {
				assert.Empty(t, issues())
				return
			}
			a.repo.Commit("main", "Mend", fleetOf("eng"))
			a.settle()
			require.Len(t, issues(), 1)
			texts := issues()[0].Texts
			require.Len(t, texts, 2)
			assert.Contains(t, texts[0], "clawup.yaml:1:")
			assert.Contains(t, texts[1], "succeeded")
		})
	}
}

func TestOnlyARerunOfTheWaitingCheckOfTheTipConfirms(t *testing.T) {
	t.Parallel()
	files := fleetOf("a", "b", "eng")
	squad := strings.ReplaceAll(manifest("a", "b", "eng"), "    identity:", "    host: eng\n    identity:")
	files["clawup.yaml"] = fake.Text(toSlack + squad)
	a := newApp(t, private, files).withCloud()
	slack, heard := a.withChat()
	a.start().repo.Commit("main", "Deploy", file("README.md", "Hello.\n"))
	a.settle()

	slack.Limit(1, 3600)
	a.cloud.API.Inject(fakehetzner.Fault{Route: "GET /servers", Code: "forbidden"})
	first := a.repo.Commit("main", "Retire most", file("clawup.yaml", toSlack+manifest("eng")+"tasks: {system: file, poll: 6h}\n"))
	failed := a.check(first, gitops.ApplyCheck)
	require.Equal(t, "Not deployed", failed.Title)
	require.Empty(t, heard())
	stillWaits := func(commit string) fake.CheckRun {
		t.Helper()
		check := a.check(commit, gitops.ApplyCheck)
		require.Equal(t, "failure: Waiting for a confirmation", check.Conclusion+": "+check.Title)
		return check
	}
	a.repo.Rerequest(failed.ID)
	waiting := stillWaits(first)
	assert.Contains(t, waiting.Summary, "retire 2 of the fleet's 3 agents")
	assert.Contains(t, waiting.Summary, "re-runs this commit's `clawup/apply` check")
	a.repo.Rerequest(failed.ID)
	waiting = stillWaits(first)
	require.Len(t, heard(), 1, "the alert that Slack refused comes with the next")
	assert.Regexp(t, "(?s)Not deployed.*Waiting for a confirmation", heard()[0])

	tip := a.repo.Commit("main", "Document", file("README.md", "Goodbye.\n"))
	stillWaits(tip)
	a.repo.Rerequest(waiting.ID)
	waiting = stillWaits(tip)
	require.NoError(t, a.github.Deliver(a.lastPush()))
	assert.Equal(t, waiting.ID, stillWaits(tip).ID)

	tip = a.repo.Commit("main", "Add a ticket", file("tasks/cart.md", "---\n---\n"))
	waiting = stillWaits(tip)

	a.repo.Grant(fake.Maintainer, fake.Read)
	a.repo.Rerequest(waiting.ID)
	stillWaits(tip)
	a.repo.Grant(fake.Maintainer, fake.Admin)
	a.repo.Rerequest(waiting.ID)
	assert.Equal(t, "success", a.check(tip, gitops.ApplyCheck).Conclusion)
	assert.Contains(t, heard()[len(heard())-1], "succeeded")
}

func TestAgentThatMovesIsCountedOnceAndNotCalledRetired(t *testing.T) {
	a := deployed(t, private, "eng")
	check := a.check(a.repo.Commit("main", "Move", file("clawup.yaml", strings.Replace(manifest("eng"), "fsn1", "nbg1", 1))), gitops.ApplyCheck)
	assert.Equal(t, "Deployed: 1 agent updated", check.Title)
	assert.Contains(t, check.Summary, "| `eng` | ✅ Updated, with memory moved from `eng (hetzner fsn1)` |")
	assert.Contains(t, check.Summary, "Released 1 old machine: `eng (hetzner fsn1)`")
	assert.NotContains(t, strings.ToLower(check.Summary), "retired")
}

func TestPlanNamesWhatWouldStopTheApply(t *testing.T) {
	t.Parallel()
	a := newApp(t, private, fleetOf("eng"))
	a.config.Controller.Fallback = func(name string) (string, error) { return map[string]string{"THERE": "its-value"}[name], nil }
	a.start()
	plan := a.comment(a.open("secrets", file("clawup.yaml", manifest("eng")+"    envVars: {A: '${env:THERE}', B: '${env:ABSENT}'}\n")), "plan").Body
	assert.Contains(t, plan, "no value for `ABSENT`, `ANTHROPIC_API_KEY`.")
	assert.NotContains(t, a.posted(), "its-value")

	local := strings.Replace(manifest("eng"), "hetzner\nregion: fsn1\ninstanceType: cpx22", "local", 1)
	assert.Contains(t, a.comment(a.open("local", file("clawup.yaml", local)), "plan").Body, "**The App will not apply this,**")
}

func TestPushEndsASweepThatHangs(t *testing.T) {
	a := deployed(t, private, "eng")
	a.stop()
	dialled, dial := make(chan struct{}), a.config.Controller.Dial
	var hung atomic.Bool
	a.config.Controller.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		if hung.Swap(true) {
			return dial(ctx, network, address)
		}
		close(dialled)
		<-ctx.Done()
		return nil, ctx.Err()
	}
	a.config.SweepEvery = 300 * time.Millisecond
	a.start().await(dialled)
	assert.Equal(t, "success", a.waitCheck(a.repo.Commit("main", "Edit", file("eng/SOUL.md", "Be brief.\n")), gitops.ApplyCheck).Conclusion)
	assert.Contains(t, a.log.String(), `msg="job interrupted" job=sweep`)
}

// once is a schedule whose next time has come, until a backup has been tried.
type once struct{ at time.Time }

func (o once) Next(last time.Time) time.Time {
	if last.Before(o.at) {
		return o.at
	}
	return last.Add(time.Hour)
}

func TestBackupThatFellDueWhileTheAppWasDownIsTakenAndAFailureIsTold(t *testing.T) {
	a := deployed(t, private, "eng")
	issues, dir := a.github.ServeIssues(), t.TempDir()
	a.config.Controller.Patience.Reach = time.Millisecond
	restart := func() {
		a.stop()
		a.config.Backups = drift.Backups{Schedule: once{time.Now()}, Dir: dir, Keep: 1}
		a.start()
	}
	backUp := func() []string {
		restart()
		a.until("the backup has ended", func() bool { return a.done("backup") > 0 })
		a.settle()
		found, err := filepath.Glob(filepath.Join(dir, "acme", "fleet", "*"))
		require.NoError(t, err)
		return found
	}
	restart()
	old := filepath.Join(dir, "acme", "fleet", "20200101T000000Z.age")
	require.NoError(t, os.MkdirAll(filepath.Dir(old), 0o700))
	require.NoError(t, os.WriteFile(old, nil, 0o600))

	a.host("eng").SetFaults(fakehost.Faults{Unreachable: true})
	assert.Equal(t, []string{old}, backUp())
	require.Len(t, issues(), 1)
	assert.Contains(t, issues()[0].Texts[0], "The backup failed")

	a.host("eng").SetFaults(fakehost.Faults{})
	found := backUp()
	require.Len(t, found, 1)
	info, err := os.Stat(found[0])
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
	opened, err := os.Open(found[0])
	require.NoError(t, err)
	defer opened.Close()
	archive, err := backup.Open(opened, info.Size(), a.key)
	require.NoError(t, err)
	assert.Equal(t, []string{"eng"}, archive.Agents())
	assert.Contains(t, issues()[0].Texts[1], "Backups work again")
	assert.True(t, a.host("eng").Gateway.Running())
}

func TestBackupIsTakenWhileTheTipHasErrors(t *testing.T) {
	a := deployed(t, private, "eng")
	require.Equal(t, "failure", a.check(a.repo.Commit("main", "Break", file("clawup.yaml", "agents: [\n")), gitops.ApplyCheck).Conclusion)
	for range 2 { // a schedule begins with the first start that has it
		a.stop()
		a.config.Backups = drift.Backups{Schedule: once{time.Now()}, Dir: t.TempDir(), Keep: 1}
		a.start()
	}
	a.until("the backup has ended", func() bool { return a.done("backup") > 0 })

	whole, err := filepath.Glob(filepath.Join(a.config.Backups.Dir, "acme", "fleet", "*Z.age"))
	require.NoError(t, err)
	assert.Len(t, whole, 1)
}
