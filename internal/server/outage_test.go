//go:build e2e || long

package server_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fake "github.com/clawup/clawup/internal/fake/github"
	fakehetzner "github.com/clawup/clawup/internal/fake/hetzner"
	"github.com/clawup/clawup/internal/flow/gitops"
)

func TestCommitThatMeetsAnOutageOfTheCloudIsDeployedAfterIt(t *testing.T) {
	a := deployed(t, private, "eng")
	a.cloud.API.Inject(fakehetzner.Fault{Route: "GET /servers", Code: "unavailable", Times: 100})
	commit := a.repo.Commit("main", "Edit", file("eng/SOUL.md", "Be brief.\n"))
	require.Equal(t, "Deploy paused", a.waitCheck(commit, gitops.ApplyCheck).Title)
	a.cloud.API.ClearFaults()

	assert.Equal(t, "success", a.check(commit, gitops.ApplyCheck).Conclusion)
	assert.Equal(t, "Be brief.\n", a.soul("eng"))
}

func TestLostCallForTheTipFailsNoRetirement(t *testing.T) {
	a := deployed(t, private, "eng", "pm")
	a.github.Inject(fake.Fault{Path: "/heads/main$", Status: http.StatusBadGateway, Times: 3, Match: func(fake.Call) bool {
		return !a.host("pm").Gateway.Running()
	}})
	check := a.check(a.repo.Commit("main", "Retire", fleetOf("eng")), gitops.ApplyCheck)
	assert.Equal(t, "success", check.Conclusion, check.Summary)
	assert.Len(t, a.cloud.API.Servers(), 1)
}

func TestRoundThatAnOutageCutsShortIsSoonFollowedByAnother(t *testing.T) {
	a := down(t)
	pull := a.open("edit", file("eng/SOUL.md", "Be brief.\n"))
	outage := a.github.Inject(fake.Fault{Status: http.StatusBadGateway})
	a.config.CatchUpEvery = time.Hour
	a.start().until("the round has ended", func() bool { return a.logged("caught up") == 2 })
	outage.Clear()
	assert.Equal(t, "success", a.waitCheck(pull.Head(), gitops.PlanCheck).Conclusion)
}

func TestPlansFollowAPushThatOnlyAnEarlierPushsApplyHasSeen(t *testing.T) {
	a := deployed(t, private, "eng")
	pull := a.open("edit", file("eng/SOUL.md", "Be brief.\n"))
	require.Contains(t, a.comment(pull, "plan").Body, "1 agent to update")
	var tip string
	a.unsent(func() { tip = a.repo.Commit("main", "The same edit", file("eng/SOUL.md", "Be brief.\n")) })
	a.repo.Rerequest(a.check(a.repo.Deployments()[0].SHA, gitops.ApplyCheck).ID)
	require.Equal(t, "success", a.check(tip, gitops.ApplyCheck).Conclusion)

	assert.NotContains(t, a.catchUp().comment(pull, "plan").Body, "1 agent to update")
}

func TestCommentThatAnOutageLeavesUnfinishedIsEndedByTheNextPush(t *testing.T) {
	a := deployed(t, private, "eng")
	earlier, pull := a.open("note", file("eng/NOTE.md", "A note.\n")), a.open("add", fleetOf("eng", "pm"))
	a.waitCheck(pull.Head(), gitops.PlanCheck)
	a.waitCheck(earlier.Head(), gitops.PlanCheck)
	a.github.Hold() // so that one apply has both
	a.merge(earlier)
	a.merge(pull)
	resume := a.stallCloud("POST /volumes")
	for _, event := range a.github.TakeHeld() {
		require.NoError(t, a.github.Deliver(event))
	}
	a.untilShown(pull, "⏳")
	a.untilShown(earlier, "⏳")
	outage := a.github.Inject(fake.Fault{Method: http.MethodPatch, Path: "/comments/", Status: http.StatusBadGateway})
	resume()
	a.until("the report has failed", func() bool { return a.logged("reporting the apply") > 0 })
	a.stop()
	outage.Clear()
	var commit string
	for i := range 40 { // more than an apply otherwise looks back
		commit = a.repo.Commit("main", "Document", file("README.md", strings.Repeat("Hello.\n", i+1)))
	}
	outage = a.github.Inject(fake.Fault{Path: "git-upload-pack", Status: http.StatusBadGateway})
	require.Equal(t, "Deploy paused", a.start().waitCheck(commit, gitops.ApplyCheck).Title)
	outage.Clear()

	assert.Equal(t, "success", a.check(commit, gitops.ApplyCheck).Conclusion)
	assert.Contains(t, a.comment(pull, "apply").Body, "### ✅")
	assert.Contains(t, a.comment(earlier, "apply").Body, "### ✅")
}

func TestDeploymentIsClosedThoughTheTipThatOvertookItCouldNotBeFetchedAtFirst(t *testing.T) {
	a := deployed(t, private, "eng", "pm")
	lastLook := a.github.Inject(fake.Fault{Path: "/heads/main$", Stall: true, Match: func(fake.Call) bool { return !a.host("pm").Gateway.Running() }})
	overtaken := a.repo.Commit("main", "Replace", fleetOf("eng", "qa"))
	a.await(lastLook.Hit())
	a.until("its deployment is open", func() bool { return a.repo.Deployments()[len(a.repo.Deployments())-1].SHA == overtaken })
	outage := a.github.Inject(fake.Fault{Path: "git-upload-pack", Status: http.StatusBadGateway})
	tip := a.repo.Commit("main", "Document", file("README.md", "Hello.\n"))
	lastLook.Clear()
	a.until("the tip's apply has paused", func() bool {
		return slices.ContainsFunc(a.repo.CheckRuns(tip), func(c fake.CheckRun) bool { return strings.HasPrefix(c.Title, "Deploy paused") })
	})
	outage.Clear()

	assert.Equal(t, "success", a.check(tip, gitops.ApplyCheck).Conclusion)
	for _, d := range a.repo.Deployments() {
		assert.NotEqual(t, "in_progress", d.Statuses[len(d.Statuses)-1].State, d.SHA)
	}
}

func TestWorkOfAnApplyThatCouldTellNobodyIsReportedByTheNext(t *testing.T) {
	t.Parallel()
	for name, pushes := range map[string]int{"of the same commit": 0, "of a later commit": 1} {
		t.Run(name, func(t *testing.T) {
			a := deployed(t, private, "eng", "pm")
			pull := a.open("edit", file("eng/SOUL.md", "Be brief.\n"))
			a.settle()
			deployments := len(a.repo.Deployments())
			outage := a.github.Inject(fake.Fault{Status: http.StatusBadGateway, Match: func(c fake.Call) bool {
				return c.Method != http.MethodGet && strings.HasPrefix(c.Path, "/repos/") && !strings.HasSuffix(c.Path, "/check-runs")
			}})
			commit := a.merge(pull)
			a.until("the report has failed", func() bool { return a.logged("reporting the apply") > 0 })
			a.stop()
			outage.Clear()
			require.Equal(t, "Be brief.\n", a.soul("eng"))
			for range pushes {
				commit = a.repo.Commit("main", "Document", file("README.md", "Hello.\n"))
			}

			const title = "Deployed: 1 agent done by an earlier attempt"
			assert.Equal(t, title, a.start().check(commit, gitops.ApplyCheck).Title)
			assert.Equal(t, 1, a.logged(title))
			comment := a.comment(pull, "apply").Body
			assert.Contains(t, comment, "eng` | ✅ Done by an earlier attempt")
			assert.Contains(t, comment, "1 other agent needed no change")
			assert.Equal(t, []string{"success"}, a.states()[deployments:])
		})
	}
}

func TestReRunThatIsCutShortLeavesTheReportOfTheFirstRun(t *testing.T) {
	a := deployed(t, private, "eng")
	pull := a.open("edit", file("eng/SOUL.md", "Be brief.\n"))
	commit := a.merge(pull)
	first, deployments := a.check(commit, gitops.ApplyCheck), len(a.repo.Deployments())
	a.cloud.API.Inject(fakehetzner.Fault{Route: "GET /servers", Code: "unavailable", Times: 100})
	a.repo.Rerequest(first.ID)
	a.until("the re-run has paused", func() bool { return a.waitCheck(commit, gitops.ApplyCheck).Title == "Deploy paused" })
	a.cloud.API.ClearFaults()

	assert.Equal(t, "The fleet is up to date", a.check(commit, gitops.ApplyCheck).Title)
	assert.Contains(t, a.comment(pull, "apply").Body, "Deployed: 1 agent updated")
	assert.Len(t, a.repo.Deployments(), deployments)
}

func TestCommentOfAnApplyThatOnlyWaitedIsEnded(t *testing.T) {
	a := deployed(t, private, "eng")
	pull := a.open("note", file("clawup.yaml", manifest("eng")+"# A note.\n"))
	// Another controller has the host until the comment says so.
	lock := flock.New(a.host("eng").Path("/run/clawup.lock"))
	require.NoError(t, lock.Lock())
	a.merge(pull)
	a.untilShown(pull, "⏳")
	require.NoError(t, lock.Unlock())

	assert.Contains(t, a.comment(pull, "apply").Body, "The fleet is up to date")
}

func TestOutageAtARemoteIdentityIsNotBlamedOnTheManifest(t *testing.T) {
	a := deployed(t, private, "eng")
	scout := withScout(a.identityRepo("acme/identities", fake.RepoOptions{}))
	scout["clawup.yaml"] = fake.Text(strings.Split(scout["clawup.yaml"].Data, "    identityVersion")[0]) // so that no cache serves it
	outage := a.github.Inject(fake.Fault{Path: "^/acme/identities", Status: http.StatusBadGateway})
	pull := a.open("scout", scout)
	a.waitCheck(pull.Head(), gitops.PlanCheck)
	outage.Clear()
	assert.Equal(t, "success", a.check(pull.Head(), gitops.PlanCheck).Conclusion)

	outage = a.github.Inject(fake.Fault{Path: "^/acme/identities", Drop: true})
	commit := a.merge(pull)
	assert.Equal(t, "Deploy paused", a.waitCheck(commit, gitops.ApplyCheck).Title)
	outage.Clear()
	assert.Equal(t, "Deployed: 1 agent created", a.check(commit, gitops.ApplyCheck).Title)
}

func TestSourceThatStaysDownCanBeTakenOutOfTheFleet(t *testing.T) {
	t.Parallel()
	a := newApp(t, private, fleetOf("eng"))
	a.repo.Commit("main", "Add a scout", withScout(a.identityRepo("acme/identities", fake.RepoOptions{})))
	a.github.Inject(fake.Fault{Path: "^/acme/identities", Status: http.StatusBadGateway})
	check := a.start().waitCheck(a.open("drop", file("clawup.yaml", manifest("eng"))).Head(), gitops.PlanCheck)
	assert.Equal(t, "success", check.Conclusion, check.Summary)
}

func TestOutageWhileAnAgentsTokenIsVettedOnlyDelaysTheApply(t *testing.T) {
	a := deployed(t, private, "eng")
	token := a.repo.PersonalToken("eng-account", fake.Read)
	outage := a.github.Inject(fake.Fault{Status: http.StatusBadGateway, Match: func(c fake.Call) bool { return c.Token == token && c.Git }})
	commit := a.repo.Commit("main", "Add a token", file("clawup.yaml", manifest("eng")+"    envVars: {GITHUB_TOKEN: "+token+"}\n"))
	assert.Equal(t, "Deploy paused", a.waitCheck(commit, gitops.ApplyCheck).Title)
	outage.Clear()
	assert.Equal(t, "success", a.check(commit, gitops.ApplyCheck).Conclusion)
}
