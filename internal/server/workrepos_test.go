package server_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fake "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/fake/shop"
	"github.com/clawup/clawup/internal/secret"
)

// A guest's pull request gets this check run without a host, which shows that a fleet has taken the repo on.
var waits = []string{"Waiting for someone with write access"}

func guestsPull(repo shop.Repo, branch string) *fake.Pull {
	return repo.Propose(branch, fake.PullOptions{Head: branch, Author: "guest"}) // so each has a commit of its own
}

func (w *working) takesOn(repo shop.Repo, branch string) bool {
	w.t.Helper()
	return assert.ObjectsAreEqual(waits, w.tests(repo, guestsPull(repo, branch).Head()))
}

func (w *working) name(workRepos ...string) {
	w.repo.Commit("main", "Change the work repos", filesOf(w.t, shop.Fleet(workRepos...)))
}

func TestWorkReposFollowTheManifest(t *testing.T) {
	t.Parallel()
	w := newWorking(t)
	w.start().settle()
	w.github.ResetCalls()
	guestsPull(w.shop, "unnamed").Comment(shop.Writer, "/clawup help")
	assert.Contains(t, w.get("/metrics"), "\nclawup_jobs_unfinished 0\n")
	assert.Empty(t, w.github.Calls(), "a repo that no fleet names")

	slow := w.github.Inject(fake.Fault{Path: "/acme/fleet/installation", Stall: true})
	w.name("ACME/Shop")
	pull := guestsPull(w.shop, "at-once")
	slow.Clear()
	assert.Equal(t, waits, w.tests(w.shop, pull.Head()), "an event that came before the push was read")

	w.github.ResetCalls()
	assert.True(t, w.takesOn(w.shop, "warm"))
	assert.Empty(t, w.callsTo("/acme/fleet"), "nothing was pushed since")

	w.repo.Commit("main", "Break it", file("clawup.yaml", "agents: [\n"))
	assert.True(t, w.takesOn(w.shop, "broken"))

	w.settle()
	w.stop()
	w.name()
	w.start()
	assert.False(t, w.takesOn(w.shop, "removed"), "a push while the App was down")
}

func TestTipThatIsToldTwiceIsReadOnce(t *testing.T) {
	t.Parallel()
	w := newWorking(t)
	w.start().settle()
	w.name("acme/shop")
	w.settle()
	w.github.ResetCalls()
	require.NoError(t, w.github.Deliver(fake.Delivery{ID: "once-more", Event: "push", Body: w.github.LastEvent("push")}))
	w.settle()
	assert.Empty(t, w.callsTo("/ACME/Fleet/installation"), "a tip is asked for by its name in CLAWUP_REPOS")
	assert.True(t, w.takesOn(w.shop, "after"))
}

func TestWorkRepoGetsNoPlanApplyOrFleetCommand(t *testing.T) {
	t.Parallel()
	w := newWorking(t, "acme/shop", "acme/fleet")
	w.start()
	w.shop.Commit("main", "Look like a fleet", fleetOf("eng"))
	pull := guestsPull(w.shop, "raise")
	assert.Equal(t, waits, w.tests(w.shop, ""))
	assert.Empty(t, w.shop.Deployments())

	help := w.askAs(shop.Writer, pull, "/clawup status")
	assert.Contains(t, help, "There is no command `status`")
	assert.Regexp(t, "(?s)help.*test \\[agent\\].*resolve.*stop", help)
	assert.NotRegexp(t, "plan|apply|logs|fleet", help)
	assert.Contains(t, w.askAs("guest", pull, "/clawup test"), "needs write access")
	assert.Contains(t, w.askAs(shop.Writer, pull, "/clawup test nobody"), "`nobody` cannot test")
	w.github.Inject(fake.Fault{Path: "/writer/permission$", Status: 403, Message: "a raw cause", Times: 1})
	assert.NotContains(t, w.askAs(shop.Writer, pull, "/clawup stop"), "a raw cause")

	own := shop.Repo{Repo: w.repo}.Propose(shop.Wrong, fake.PullOptions{Head: "own", Draft: true})
	assert.Regexp(t, "(?s)/clawup apply.*/clawup resolve", w.ask(own, "/clawup help"), "a fleet repo that names itself")
}

func TestManifestIsNoWayIntoAnothersRepo(t *testing.T) {
	t.Parallel()
	w := newWorking(t, "other/shop", "acme/second")
	theirs, second := shop.NewRepo(w.github, "other/shop"), w.github.NewRepo("acme/second", private)
	second.Commit("main", "Start", fleetOf("eng"))
	w.config.Repos = append(w.config.Repos, "acme/second")
	w.start()
	pull := guestsPull(theirs, "refused")
	pull.Comment(shop.Writer, "/clawup help")
	w.settle()
	w.assertNoWrite()
	assert.Contains(t, w.log.String(), "cannot write to other/shop, such as acme")

	theirs.Grant("acme", fake.Write)
	assert.True(t, w.takesOn(theirs, "allowed"), "on another installation")

	pull = guestsPull(shop.Repo{Repo: second}, "deploy")
	w.settle()
	require.Len(t, second.CheckRuns(pull.Head()), 1)
	assert.Equal(t, "clawup/plan", second.CheckRuns(pull.Head())[0].Name, "another fleet's repo")
}

func TestFirstOfTwoFleetsWorksOnARepo(t *testing.T) {
	t.Parallel()
	w := newWorking(t, "acme/shop")
	key, err := secret.GenerateKey()
	require.NoError(t, err)
	// Its key is not the App's, so no job of its fleet could end.
	unusable := shop.Fleet("acme/shop").With(secret.FileName, string(secret.NewFile(key).Marshal()))
	w.github.NewRepo("acme/second", private).Commit("main", "Start", filesOf(t, unusable))
	w.config.Repos = append(w.config.Repos, "acme/second")
	w.start()
	assert.True(t, w.takesOn(w.shop, "raise"))
}

func TestCommandCountsOnlyForAHeadFromBeforeIt(t *testing.T) {
	t.Parallel()
	w := newWorking(t, "acme/shop")
	w.start()
	// The draft's refusal comes from the tester's flow, so a command that gets it has been let through.
	const letThrough, refused = "is a draft", "has changed since your comment"
	ask := func(pull *fake.Pull, meanwhile func()) string {
		w.github.Advance(2 * time.Second)
		w.github.Hold()
		asked := pull.Comment(shop.Writer, "/clawup test")
		w.github.Advance(2 * time.Second)
		meanwhile()
		require.NoError(t, w.github.Release())
		return w.answerTo(pull, asked)
	}
	fork := w.shop.Fork("guest")
	forked := w.shop.Propose(shop.Wrong, fake.PullOptions{From: fork, Head: "raise", Draft: true})
	first := forked.Head()
	assert.Contains(t, ask(forked, func() {}), letThrough)
	assert.Contains(t, ask(forked, func() { shop.Discount(fork, "raise", shop.Right) }), refused)
	assert.Contains(t, ask(forked, func() { fork.ForcePush("raise", first) }), refused, "back to a commit that is old")

	guests := w.shop.Propose(shop.Wrong, fake.PullOptions{Head: "guest", Author: "guest", Draft: true})
	assert.Contains(t, ask(guests, func() { guests.Comment("guest", "Thanks.") }), letThrough)
	assert.Contains(t, ask(guests, func() { shop.Discount(w.shop.Repo, "guest", shop.Right) }), refused)

	trusted := w.shop.Propose(shop.Wrong, fake.PullOptions{Head: "trusted", Draft: true})
	assert.Contains(t, ask(trusted, func() { shop.Discount(w.shop.Repo, "trusted", shop.Right) }), letThrough)
}

func TestCatchUpFindsAWorkReposLostEvents(t *testing.T) {
	t.Parallel()
	w := newWorking(t, "acme/shop")
	var old, unsent *fake.Pull
	w.github.Advance(-time.Minute)
	w.unsent(func() { old = guestsPull(w.shop, "old") })
	w.github.Advance(2 * time.Minute)
	w.catchUp()
	assert.Empty(t, w.tests(w.shop, old.Head()), "it is from before the repo was a work repo")

	w.unsent(func() { unsent = guestsPull(w.shop, "unsent") })
	w.stop()
	asked := old.Comment(shop.Writer, "/clawup help")
	w.catchUp()
	assert.Equal(t, waits, w.tests(w.shop, unsent.Head()))
	assert.Contains(t, w.answerTo(old, asked), "/clawup resolve")
}
