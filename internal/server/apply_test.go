package server_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fake "github.com/clawup/clawup/internal/fake/github"
	fakehetzner "github.com/clawup/clawup/internal/fake/hetzner"
	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/flow/gitops"
)

// stallCloud holds the next call to a route until the result is called.
func (a *app) stallCloud(route string) (release func()) {
	stall := make(chan struct{})
	a.cloud.API.Inject(fakehetzner.Fault{Route: route, Stall: stall})
	return func() { close(stall) }
}

func (a *app) untilShown(pull *fake.Pull, text string) {
	a.t.Helper()
	a.until("the comment says "+text, func() bool {
		return slices.ContainsFunc(comments(pull, "apply"), func(c fake.Comment) bool { return strings.Contains(c.Body, text) })
	})
}

func TestBranchThatIsBehindPlansAndDeploysOnlyItsOwnChange(t *testing.T) {
	a := deployed(t, private, "eng")
	edit := a.open("edit", file("eng/SOUL.md", "Be brief.\n"))
	add := a.open("add", fleetOf("eng", "pm"))
	a.merge(add)
	assert.Contains(t, a.comment(add, "apply").Body, "Deployed: 1 agent created")

	plan := a.comment(edit, "plan").Body
	assert.Contains(t, plan, "1 agent to update")
	assert.NotContains(t, strings.ToLower(plan), "retire")

	require.NoError(t, a.host("eng").WriteFile("eng", "SOUL.md", "My own words.\n"))
	commit := a.merge(edit)
	body := a.comment(edit, "apply").Body
	assert.Contains(t, body, "| `eng` | ✅ Updated, no restart |")
	assert.Contains(t, body, "1 other agent needed no change.")
	assert.Contains(t, body, "`eng` edited `SOUL.md`, saved as")
	assert.Equal(t, "Deployed: 1 agent updated", a.check(commit, gitops.ApplyCheck).Title)
	assert.Equal(t, []string{"Be brief.\n", "Be kind.\n"}, []string{a.soul("eng"), a.soul("pm")})
	assert.Equal(t, "success", a.states()[2])
	assert.Equal(t, commit, a.repo.Deployments()[2].SHA)
}

func TestLateAndDoubledEventsLeaveTheTipLiveAndItsOutcomeOnShow(t *testing.T) {
	a := deployed(t, private, "eng")
	first := a.open("first", file("eng/SOUL.md", "First.\n"))
	a.settle()
	a.github.Hold()
	old := a.merge(first)
	firstEvents := a.github.TakeHeld()
	readme, second := a.open("readme", file("README.md", "Hello.\n")), a.open("second", file("eng/SOUL.md", "Second.\n"))
	require.NoError(t, a.github.Release())
	a.settle()
	a.github.Hold()
	a.merge(readme)
	tip := a.merge(second)
	a.repo.DeleteBranch("first")
	a.repo.DeleteBranch("second")
	secondEvents := a.github.TakeHeld()
	require.NoError(t, a.github.Release())

	for _, events := range [][]fake.Delivery{secondEvents, firstEvents} {
		require.NoError(t, a.github.Deliver(events...))
		assert.Equal(t, "Deployed: 1 agent updated", a.check(tip, gitops.ApplyCheck).Title)
		assert.Equal(t, "Second.\n", a.soul("eng"))
	}
	for _, pull := range []*fake.Pull{first, second} {
		assert.Contains(t, a.comment(pull, "apply").Body, "Deployed: 1 agent updated")
	}
	assert.Empty(t, readme.Comments())
	assert.Len(t, a.repo.CheckRuns(tip), 1)
	assert.Len(t, a.repo.Deployments(), 2)

	a.repo.Rerequest(a.repo.CheckRuns("")[0].ID)
	a.settle()
	assert.Equal(t, "Second.\n", a.soul("eng"), "re-running an old commit's check deploys the tip")
	assert.Contains(t, a.comment(second, "apply").Body, "Deployed: 1 agent updated")

	a.repo.ForcePush("main", old)
	a.settle()
	a.repo.ForcePush("main", tip)
	a.settle()
	assert.Equal(t, "Second.\n", a.soul("eng"), "a commit that has passed before is deployed again when it is the tip again")
	assert.Len(t, a.repo.Deployments(), 4)
}

func TestPushThatChangesNothingMakesNoCommentAndNoDeployment(t *testing.T) {
	a := deployed(t, private, "eng")
	pull := a.open("readme", file("README.md", "Hello.\n"))
	check := a.check(a.merge(pull), gitops.ApplyCheck)
	assert.Equal(t, "success: The fleet is up to date", check.Conclusion+": "+check.Title)
	assert.Empty(t, pull.Comments())
	assert.Len(t, a.repo.Deployments(), 1)
}

func TestBrokenFleetFailsTheCheckWithNoCloudCall(t *testing.T) {
	t.Parallel()
	a := newApp(t, private, fleetOf("eng")).withCloud().start()
	for name, c := range map[string]struct {
		files fake.Files
		want  string
	}{
		"missing":    {fake.Files{"clawup.yaml": fake.Deleted()}, "there is no clawup.yaml"},
		"empty":      {file("clawup.yaml", ""), "clawup.yaml:1:1"},
		"unparsable": {file("clawup.yaml", "agents: ["), "clawup.yaml:1:"},
		"misspelt":   {file("clawup.yaml", strings.Replace(manifest("eng"), "agents:", "agent:", 1)), "clawup.yaml:6:1"},
	} {
		pull := a.open(name, c.files)
		assert.Equal(t, "failure", a.check(pull.Head(), gitops.PlanCheck).Conclusion, name)
		assert.Equal(t, "failure", a.check(a.merge(pull), gitops.ApplyCheck).Conclusion, name)
		body := a.comment(pull, "apply").Body
		assert.Contains(t, body, c.want, name)
		assert.Contains(t, body, "No host was touched", name)
	}
	assert.Zero(t, a.cloud.API.Requests())
	assert.Empty(t, a.repo.Deployments())
}

func TestAppWithoutCredentialsSaysWhichAreMissingAndDeploysOnceItHasThem(t *testing.T) {
	a := planning(t, "eng")
	pull := a.open("edit", file("eng/SOUL.md", "Be brief.\n"))
	check := a.check(a.merge(pull), gitops.ApplyCheck)
	assert.Equal(t, "failure", check.Conclusion)
	assert.Contains(t, check.Summary, "CLAWUP_KEY is not set")
	assert.Contains(t, check.Summary, "HCLOUD_TOKEN is not set")

	a.stop()
	a.withCloud().start().repo.Rerequest(check.ID)
	assert.Contains(t, a.comment(pull, "apply").Body, "Deployed: 1 agent created")
}

func TestRolledBackReleaseIsReportedAndWaitsForAPerson(t *testing.T) {
	for name, options := range map[string]fake.RepoOptions{"private": private, "public": {}} {
		t.Run(name, func(t *testing.T) {
			a := deployed(t, options, "eng")
			a.host("eng").SetFaults(fakehost.Faults{FailStart: func(l fakehost.Launch) bool { return l.Env["MODE"] == "bad" }})
			pull := a.open("bad", file("clawup.yaml", manifest("eng")+"    envVars: {MODE: bad}\n"))
			check := a.check(a.merge(pull), gitops.ApplyCheck)
			assert.Equal(t, "failure: Deploy failed: 1 agent rolled back", check.Conclusion+": "+check.Title)
			body := a.comment(pull, "apply").Body
			for _, part := range []string{"**What failed:**", "**What runs now:** The previous release", "**What to do:**"} {
				assert.Contains(t, body, part)
			}
			assert.Equal(t, options.Private, strings.Contains(a.posted(), "Details from"))
			assert.Equal(t, "failure", a.states()[1])

			launches := len(a.host("eng").Launches())
			require.NoError(t, a.github.Deliver(a.lastPush()))
			assert.Equal(t, check.ID, a.check(check.HeadSHA, gitops.ApplyCheck).ID)
			assert.Len(t, a.host("eng").Launches(), launches, "a doubled event does not try it again")

			a.host("eng").SetFaults(fakehost.Faults{})
			a.repo.Rerequest(check.ID)
			assert.Contains(t, a.comment(pull, "apply").Body, "Updated and restarted")
			assert.Equal(t, "success", a.states()[2])
		})
	}
}

func TestApplyShowsProgressDelaysNoPlanAndIsFollowedByTheNextPush(t *testing.T) {
	a := deployed(t, private, "eng")
	release := a.stallCloud("POST /volumes")
	add := a.open("add", fleetOf("eng", "pm"))
	commit := a.merge(add)
	a.untilShown(add, "⏳ Creating the volume")
	assert.Equal(t, "in_progress", a.repo.CheckRuns(commit)[0].Status)

	edit := a.open("edit", file("pm/SOUL.md", "Plan ahead.\n"))
	a.merge(edit)
	release()
	assert.Contains(t, a.comment(add, "apply").Body, "Deployed: 1 agent created")
	assert.Contains(t, a.comment(edit, "apply").Body, "Deployed: 1 agent updated")
	assert.Equal(t, "Plan ahead.\n", a.soul("pm"))
}

func TestRetirementThatIsRevertedMidApplyDestroysNothing(t *testing.T) {
	a := deployed(t, private, "eng", "pm")
	retire := a.open("retire", fake.Files{"clawup.yaml": fake.Text(manifest("eng")), "eng/SOUL.md": fake.Text("Be brief.\n")})
	a.settle()
	release, writes := a.stallCloud("GET /servers"), len(a.cloud.API.Writes())
	overtaken := a.merge(retire)
	a.until("the apply has begun", func() bool { return len(a.repo.CheckRuns(overtaken)) > 0 })
	tip := a.repo.Commit("main", "Keep pm", file("clawup.yaml", manifest("eng", "pm")))
	release()

	assert.Equal(t, "Deployed: 1 agent updated", a.check(tip, gitops.ApplyCheck).Title, "the first round's work is told of")
	assert.Equal(t, "neutral", a.check(overtaken, gitops.ApplyCheck).Conclusion)
	assert.Contains(t, a.comment(retire, "apply").Body, tip)
	assert.Len(t, a.cloud.API.Writes(), writes)
	assert.NotContains(t, a.states(), "in_progress")
}

func TestOutageOfGitHubDelaysOnlyTheReport(t *testing.T) {
	a := deployed(t, private, "eng")
	pull := a.open("edit", file("eng/SOUL.md", "Be brief.\n"))
	a.settle()
	outage := a.github.Inject(fake.Fault{Path: "/(comments|check-runs|deployments)", Status: 500})
	commit := a.merge(pull)
	a.until("the report has failed", func() bool { return strings.Contains(a.log.String(), "reporting the apply") })
	assert.Equal(t, "Be brief.\n", a.soul("eng"))

	requests := a.cloud.API.Requests()
	outage.Clear()
	assert.Equal(t, "Deployed: 1 agent updated", a.check(commit, gitops.ApplyCheck).Title)
	assert.Contains(t, a.comment(pull, "apply").Body, "Deployed: 1 agent updated")
	assert.Equal(t, requests, a.cloud.API.Requests(), "the retry only reports")
}

func TestCommentThatGitHubRefusesRepeatsNothingElse(t *testing.T) {
	a := deployed(t, private, "eng")
	pull := a.open("edit", file("eng/SOUL.md", "Be brief.\n"))
	a.settle()
	locked := a.github.Inject(fake.Fault{Method: "POST", Path: "/comments$", Status: 403, Message: "The issue is locked."})
	commit := a.merge(pull)
	assert.Equal(t, "success", a.waitCheck(commit, gitops.ApplyCheck).Conclusion)
	locked.Clear()
	assert.Contains(t, a.comment(pull, "apply").Body, "Deployed: 1 agent updated")
	assert.Len(t, a.repo.CheckRuns(commit), 1)
	assert.Len(t, a.repo.Deployments(), 2)
}

func TestInterruptedApplySaysSoAndResumesAtTheNextStart(t *testing.T) {
	for name, moves := range map[string]bool{"on the same commit": false, "on a newer one": true} {
		t.Run(name, func(t *testing.T) {
			a := deployed(t, private, "eng")
			defer a.stallCloud("POST /volumes")()
			pull := a.open("add", fleetOf("eng", "pm"))
			commit := a.merge(pull)
			a.untilShown(pull, "Creating the volume")
			a.stop()
			assert.Equal(t, "cancelled", a.repo.CheckRuns(commit)[0].Conclusion)
			assert.Contains(t, comments(pull, "apply")[0].Body, "goes on when it starts again")
			a.cloud.API.ClearFaults()
			if moves {
				commit = a.repo.Commit("main", "Document", file("README.md", "Hello.\n"))
			}

			assert.Equal(t, "success", a.start().check(commit, gitops.ApplyCheck).Conclusion)
			assert.Contains(t, a.comment(pull, "apply").Body, "Deployed: 1 agent created")
			assert.Len(t, a.cloud.API.Servers(), 2)
			assert.NotContains(t, a.states(), "queued")
			assert.Equal(t, moves, len(a.states()) == 3, "the same commit keeps its deployment")
		})
	}
}

func TestApplyThatEndedWithoutAWordLeavesNothingInProgress(t *testing.T) {
	a := deployed(t, private, "eng")
	defer a.stallCloud("POST /volumes")()
	base, pull := a.repo.Tip("main"), a.open("add", fleetOf("eng", "pm"))
	commit := a.merge(pull)
	a.untilShown(pull, "⏳ Creating the volume") // the comment comes after the check run and the deployment
	mute := a.github.Inject(fake.Fault{Status: 400})
	a.stop()
	mute.Clear()
	a.cloud.API.ClearFaults()
	require.Equal(t, "in_progress", a.repo.CheckRuns(commit)[0].Status)
	a.repo.ForcePush("main", base)

	assert.Equal(t, "neutral", a.start().check(commit, gitops.ApplyCheck).Conclusion)
	assert.Equal(t, []string{"success", "inactive"}, a.states())
	assert.NotContains(t, a.comment(pull, "apply").Body, "⏳")
}

func TestCommitThatCannotBeFetchedIsDeployedOnceItCan(t *testing.T) {
	a := deployed(t, private, "eng")
	pull := a.open("edit", file("eng/SOUL.md", "Be brief.\n"))
	a.settle()
	outage := a.github.Inject(fake.Fault{Path: "^/acme/fleet", Status: 503})
	commit := a.merge(pull)
	paused := a.waitCheck(commit, gitops.ApplyCheck)
	assert.Equal(t, "cancelled", paused.Conclusion)
	assert.Contains(t, paused.Summary, "503")
	outage.Clear()
	assert.Contains(t, a.comment(pull, "apply").Body, "Deployed: 1 agent updated")
}

func TestCopyOfAFleetRepoIsRefused(t *testing.T) {
	t.Parallel()
	files := fleetOf("eng")
	a := newApp(t, private, files).withCloud()
	a.config.Repos = append(a.config.Repos, "acme/copy")
	a.start().repo.Commit("main", "Deploy", file("README.md", "Hello.\n"))
	a.settle()
	require.Len(t, a.cloud.API.Servers(), 1)

	requests, copied := a.cloud.API.Requests(), fleetOf("other")
	copied["secrets.yaml"] = files["secrets.yaml"]
	a.repo = a.github.NewRepo("acme/copy", private)
	check := a.check(a.repo.Commit("main", "Copy", copied), gitops.ApplyCheck)
	assert.Equal(t, "failure", check.Conclusion)
	assert.Contains(t, check.Summary, "another repo deploys the fleet")
	assert.Equal(t, requests, a.cloud.API.Requests())
}
