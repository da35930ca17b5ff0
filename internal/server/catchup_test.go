//go:build e2e || long

package server_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fake "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/flow/gitops"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/store"
)

func (a *app) loseDatabase() { a.config.DataDir = a.t.TempDir() }

// down is an App with no credentials whose last round found nothing to do, and which is now stopped.
func down(t *testing.T) *app {
	t.Parallel()
	a := newApp(t, private, fleetOf("eng"))
	a.github.AgeDeliveries(time.Minute)
	a.catchUp().stop()
	require.Empty(t, a.repo.CheckRuns(""), "a push from before the first start")
	a.github.ResetCalls()
	return a
}

func TestMergeWhileTheAppIsDownIsDeployedWithNoWebhook(t *testing.T) {
	a := deployed(t, private, "eng")
	edit := a.open("edit", file("eng/SOUL.md", "Be brief.\n"))
	a.settle()
	a.catchUp().stop()
	a.merge(edit)
	a.catchUp()
	assert.Contains(t, a.comment(edit, "apply").Body, "Deployed: 1 agent updated")
	assert.Equal(t, "Be brief.\n", a.soul("eng"))
	assert.Regexp(t, `clawup_webhooks_total\{result="recovered"\} [12]\n`, a.get("/metrics"), "the push, and the close until the tip has been read")

	var open *fake.Pull
	a.unsent(func() {
		a.repo.Commit("main", "Edit", file("eng/SOUL.md", "Be bold.\n"))
		open = a.open("add", fleetOf("pm"))
	})
	a.catchUp()
	assert.Equal(t, "Be bold.\n", a.soul("eng"), "GitHub never sent these")
	assert.Contains(t, a.comment(open, "plan").Body, "pm")

	a.loseDatabase()
	a.github.ResetCalls()
	a.catchUp().assertNoWrite()
	assert.Len(t, a.repo.Deployments(), 3)
}

func TestMissedWebhookIsRecoveredOnceWhileTheAddressIsBroken(t *testing.T) {
	a := down(t)
	a.config.CatchUpEvery = 20 * time.Millisecond
	a.start().github.SendWebhooksTo(a.url + "/wrong")
	pull := a.open("edit", file("eng/SOUL.md", "Be brief.\n"))
	a.until("it is recovered", func() bool { return a.logged("recovered a missed webhook") == 1 })
	assert.Contains(t, a.comment(pull, "plan").Body, "1 agent to update")

	read := len(a.callsTo("/deliveries/"))
	a.catchUp()
	assert.Len(t, a.callsTo("/deliveries/"), read, "nor is an event that meant nothing read twice")
}

func TestOnlyDeliveriesThatNeverArrivedAreReadAndOnlyAsFarBackAsNeeded(t *testing.T) {
	a := down(t)
	for i := range 250 {
		require.Error(t, a.github.Deliver(fake.Delivery{ID: fmt.Sprint(i), Event: "check_run", Action: "completed", Body: []byte("{}")}))
	}
	a.github.AgeDeliveries(time.Hour)
	a.repo.Commit("other", "Edit", file("README.md", "Hello.\n"))
	a.config.CatchUpEvery = 0
	redelivered := a.github.Deliveries()[1]
	require.NoError(t, a.start().github.Deliver(redelivered))

	a.loseDatabase()
	a.catchUp()
	assert.Len(t, a.callsTo("/deliveries/"), 1, "the repo's first push")
	assert.Len(t, a.callsTo("/deliveries"), 1+3)
	a.github.ResetCalls()
	assert.Len(t, a.catchUp().callsTo("/deliveries"), 1)
}

func TestDeliveryThatCannotBeReadHoldsUpNoOtherAndIsGivenUp(t *testing.T) {
	a := down(t)
	require.Error(t, a.github.Deliver(fake.Delivery{ID: "empty", Event: "push"}))
	require.Error(t, a.github.Deliver(fake.Delivery{ID: "bad", Event: "push", Body: []byte("{}")}))
	a.open("edit", file("eng/SOUL.md", "Be brief.\n"))
	bad := fmt.Sprint("/deliveries/", 1<<61+2)
	a.github.Inject(fake.Fault{Path: bad, Status: 422})
	a.config.CatchUpEvery = time.Millisecond
	a.start().until("it gives up", func() bool { return a.logged("gave up on a missed webhook") == 1 })
	a.catchUp()
	assert.Len(t, a.callsTo(bad), 5)
	assert.Equal(t, 1, a.logged("refused a missed webhook"))
	log := a.log.String()
	assert.Contains(t, log[strings.Index(log, "shutting down"):strings.Index(log, "gave up")], "recovered a missed webhook")
}

func TestDeliveryThatWasGivenUpCanBeRedeliveredByHand(t *testing.T) {
	a := down(t)
	push := fmt.Sprintf(`{"ref": "refs/heads/main", "installation": {"id": 1}, "repository": {"full_name": %q, "default_branch": "main"}}`, a.config.Repos[0])
	lost := fake.Delivery{ID: "lost", Event: "push", Body: []byte(push)}
	require.Error(t, a.github.Deliver(lost))
	a.github.Inject(fake.Fault{Path: "/deliveries/", Status: 422})
	a.config.CatchUpEvery = time.Millisecond
	a.start().until("it gives up", func() bool { return a.logged("gave up on a missed webhook") > 0 })
	rounds := a.logged("caught up")
	a.until("the round has ended", func() bool { return a.logged("caught up") > rounds })
	require.NoError(t, a.github.Deliver(lost))
	assert.Contains(t, a.get("/metrics"), `clawup_webhooks_total{result="queued"} 1`)
}

func TestMissedRequestIsCarriedOutOnlyIfFreshAndNewerThanTheDatabase(t *testing.T) {
	for name, c := range map[string]struct {
		age, database time.Duration
		runs          int
	}{
		"fresh":                   {50 * time.Minute, 24 * time.Hour, 2},
		"old":                     {70 * time.Minute, 24 * time.Hour, 1},
		"older than the database": {time.Minute, 0, 1},
	} {
		t.Run(name, func(t *testing.T) {
			a := planning(t, "eng")
			pull := a.open("edit", file("eng/SOUL.md", "Be brief.\n"))
			check := a.check(pull.Head(), gitops.PlanCheck)
			a.stop()
			a.repo.Rerequest(check.ID)
			a.github.AgeDeliveries(c.age)
			db, err := store.Open(t.Context(), a.config.DataDir, "", slog.Default())
			require.NoError(t, err)
			require.NoError(t, db.UpdateWatch(t.Context(), "deliveries", func(string) (string, error) {
				return fmt.Sprintf(`{"began": %q}`, time.Now().Add(-c.database).Format(time.RFC3339)), nil
			}))
			require.NoError(t, db.Close())

			assert.Len(t, a.catchUp().repo.CheckRuns(pull.Head()), c.runs)
			assert.Equal(t, 2-c.runs, a.logged("too old to carry out"))
		})
	}
}

func TestTipIsLeftAloneWithoutAKeyOrAManifestAndAfterAFailure(t *testing.T) {
	t.Parallel()
	files := fleetOf("eng")
	a := newApp(t, private, files)
	a.github.AgeDeliveries(time.Minute)
	a.github.NewRepo("acme/empty", private)
	a.config.Repos = append([]string{"acme/empty"}, a.config.Repos...)
	commit := func(files fake.Files) (tip string) {
		a.unsent(func() { tip = a.repo.Commit("main", "Change", files) })
		return tip
	}
	assert.Empty(t, a.catchUp().repo.CheckRuns(""), "no key")

	commit(fake.Files{"clawup.yaml": fake.Deleted()})
	assert.Empty(t, a.withCloud().catchUp().repo.CheckRuns(""), "no manifest yet")

	tip := commit(files)
	assert.Equal(t, "success", a.catchUp().check(tip, gitops.ApplyCheck).Conclusion)

	tip = commit(fake.Files{"clawup.yaml": fake.Deleted()})
	assert.Contains(t, a.catchUp().check(tip, gitops.ApplyCheck).Summary, "there is no clawup.yaml")

	a.loseDatabase()
	a.github.ResetCalls()
	a.catchUp().assertNoWrite()
	assert.Zero(t, a.logged("could not catch up"))
}

// leftOpen is an App whose apply of a pull request was cut off with no word to GitHub, and whose database is lost.
func leftOpen(t *testing.T) (*app, *fake.Pull, string) {
	a := deployed(t, private, "eng")
	defer a.stallCloud("POST /volumes")()
	pull := a.open("add", fleetOf("eng", "pm"))
	commit := a.merge(pull)
	a.until("the deployment has begun", func() bool { d := a.repo.Deployments(); return len(d) == 2 && len(d[1].Statuses) > 0 })
	mute := a.github.Inject(fake.Fault{Status: 400})
	a.stop()
	mute.Clear()
	a.cloud.API.ClearFaults()
	require.Equal(t, "in_progress", a.repo.CheckRuns(commit)[0].Status)
	a.loseDatabase()
	return a, pull, commit
}

func TestApplyWhoseJobIsLostIsFinished(t *testing.T) {
	a, pull, commit := leftOpen(t)
	assert.Equal(t, "success", a.catchUp().check(commit, gitops.ApplyCheck).Conclusion)
	assert.Contains(t, a.comment(pull, "apply").Body, "Deployed: 1 agent created")
	assert.Equal(t, []string{"success", "success"}, a.states())
	assert.Len(t, a.repo.CheckRuns(commit), 1)
}

func TestDeploymentLeftOpenBehindAFailedTipIsClosedWithNoApply(t *testing.T) {
	a, _, commit := leftOpen(t)
	a.github.Hold()
	tip := a.repo.Commit("main", "Break", file("clawup.yaml", "agents: ["))
	failed := github.Check{Name: gitops.ApplyCheck, Commit: tip, Conclusion: github.Failure, Title: "Failed", Summary: "Failed"}
	asApp, err := github.NewApp(github.Endpoints{API: a.github.URL}, a.config.AppID, a.config.PrivateKey)
	require.NoError(t, err)
	require.NoError(t, asApp.Client(a.repo.InstallationID, a.repo.FullName).PostCheck(t.Context(), &failed))

	assert.Equal(t, "neutral", a.catchUp().check(commit, gitops.ApplyCheck).Conclusion)
	assert.Equal(t, []string{"success", "inactive"}, a.states())
	assert.Len(t, a.repo.CheckRuns(tip), 1)
}

func TestSlowApplyOutlivesItsTokenAndIsNotAskedForAgain(t *testing.T) {
	a := deployed(t, private, "eng")
	a.stop()
	a.config.CatchUpEvery = 20 * time.Millisecond
	release := a.start().stallCloud("POST /volumes")
	pull := a.open("add", fleetOf("eng", "pm"))
	commit := a.merge(pull)
	a.untilShown(pull, "Creating the volume")
	for range 2 { // the first may have begun before the merge
		a.github.ResetCalls()
		rounds := a.logged("caught up")
		a.until("a whole round has passed", func() bool { return a.logged("caught up") > rounds+1 })
	}
	assert.Empty(t, a.callsTo(commit+"/check-runs"), "the tip is not looked at while its apply runs")
	a.github.Advance(61 * time.Minute)
	release()
	assert.Equal(t, "Deployed: 1 agent created", a.check(commit, gitops.ApplyCheck).Title)
}

func TestIdleRoundCostsAFewCallsHoweverManyPullRequestsAreOpen(t *testing.T) {
	a := deployed(t, private, "eng")
	a.unsent(func() {
		a.repo.Commit("readme", "Edit", file("README.md", "Hello.\n"))
		first := a.repo.OpenPull(fake.PullOptions{Head: "readme"})
		a.catchUp()
		for i := range 320 { // they share a head, and so its check run
			a.repo.ForcePush(fmt.Sprint("copy-", i), first.Head())
			a.repo.OpenPull(fake.PullOptions{Head: fmt.Sprint("copy-", i)})
		}
	})
	var oldest string
	a.unsent(func() { oldest = a.repo.Commit("readme", "Edit", file("README.md", "Goodbye.\n")) })
	a.stop()
	a.config.CatchUpEvery = 20 * time.Millisecond
	a.start().waitCheck(oldest, gitops.PlanCheck)
	a.settle()
	rounds := a.logged("caught up")
	a.until("every page has had its turn", func() bool { return a.logged("caught up") > rounds+3 })

	a.github.ResetCalls()
	a.until("two rounds have begun", func() bool { return len(a.callsTo("/deliveries")) >= 2 })
	var starts []int
	calls := a.github.Calls()
	for i, call := range calls {
		if strings.HasSuffix(call.Path, "/deliveries") {
			starts = append(starts, i)
		}
	}
	assert.Len(t, calls[starts[0]:starts[1]], 9)
}

func TestMissedCommandIsAnsweredOnceAndOneFromDaysAgoNever(t *testing.T) {
	a := down(t)
	pull := a.open("readme", file("README.md", "Hello.\n"))
	pull.Comment(fake.Maintainer, "/clawup help")
	a.github.AgeDeliveries(48 * time.Hour)
	a.loseDatabase()
	a.catchUp().stop()
	assert.Len(t, pull.Comments(), 1)

	pull.Comment(fake.Maintainer, "/clawup help")
	for range 2 {
		a.catchUp()
		assert.Len(t, pull.Comments(), 3)
	}
}
