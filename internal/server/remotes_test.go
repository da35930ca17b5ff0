package server_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	fake "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/flow/gitops"
)

const remoteSoul = "Words from another repo."

func (a *app) identityRepo(name string, options fake.RepoOptions) *fake.Repo {
	repo := a.github.NewRepo(name, options)
	files := identityOf("scout")
	files["scout/SOUL.md"] = fake.Text(remoteSoul + "\n")
	repo.Commit("main", "Add an identity", files)
	return repo
}

// withScout adds an agent from a pinned commit, which a cache could serve without asking anyone.
func withScout(repo *fake.Repo) fake.Files {
	return file("clawup.yaml", manifest("eng")+"  - name: scout\n    identity: "+repo.CloneURL+"#scout\n    identityVersion: "+repo.Tip("main")+"\n")
}

func TestForkWhoseBranchIsNamedMainIsPlannedAndNotDeployed(t *testing.T) {
	t.Parallel()
	a := newApp(t, fake.RepoOptions{}, fleetOf("eng")).withCloud().start()
	tip, fork := a.repo.Tip("main"), a.repo.Fork("stranger")
	head := fork.Commit("main", "Edit", file("eng/SOUL.md", "From a fork.\n"))
	body := a.comment(a.repo.OpenPull(fake.PullOptions{From: fork, Head: "main"}), "plan").Body
	assert.Contains(t, body, "+From a fork.")
	assert.Contains(t, body, head)
	assert.False(t, a.called("/stranger/"))
	assert.Equal(t, tip, a.repo.Tip("main"))
	assert.Zero(t, a.cloud.API.Requests())
}

func TestStrangersNewSourceIsFetchedOnlyOnceAWriterAsks(t *testing.T) {
	t.Parallel()
	a := newApp(t, fake.RepoOptions{}, fleetOf("eng")).start()
	fork := a.repo.Fork("stranger")
	head := fork.Commit("scout", "Add", withScout(a.identityRepo("stranger/identities", fake.RepoOptions{NotInstalled: true})))
	pull := a.repo.OpenPull(fake.PullOptions{From: fork, Head: "scout"})
	withheld := a.check(head, gitops.PlanCheck)
	assert.Equal(t, "failure", withheld.Conclusion)
	assert.Contains(t, a.comment(pull, "plan").Body, "re-run the `clawup/plan` check")

	a.repo.Grant(fake.Maintainer, fake.Read)
	a.repo.Rerequest(withheld.ID)
	assert.Equal(t, withheld.ID, a.check(head, gitops.PlanCheck).ID, "a reader cannot ask")
	assert.False(t, a.called("/stranger/identities"))

	a.repo.Grant(fake.Maintainer, fake.Write)
	a.repo.Rerequest(withheld.ID)
	assert.Contains(t, a.comment(pull, "plan").Body, remoteSoul)

	a.repo.Commit("main", "Document", file("README.md", "Hello.\n"))
	assert.Equal(t, "success", a.check(head, gitops.PlanCheck).Conclusion, "it stays allowed when the base moves")

	next := fork.Commit("scout", "Swap", withScout(a.identityRepo("stranger/other", fake.RepoOptions{NotInstalled: true})))
	assert.Equal(t, "failure", a.check(next, gitops.PlanCheck).Conclusion, "a new head needs asking again")
	assert.False(t, a.called("/stranger/other"))
}

func TestStrangerGetsAPlanWithTheSourcesThatTheBaseHas(t *testing.T) {
	t.Parallel()
	a := newApp(t, fake.RepoOptions{}, fleetOf("eng"))
	a.repo.Commit("main", "Add", withScout(a.identityRepo("acme/identities", fake.RepoOptions{})))
	fork := a.start().repo.Fork("stranger")
	head := fork.Commit("edit", "Edit", file("eng/SOUL.md", "Be brief.\n"))
	a.repo.OpenPull(fake.PullOptions{From: fork, Head: "edit"})
	assert.Contains(t, a.check(head, gitops.PlanCheck).Title, "1 agent to update")
}

func TestPrivateIdentityIsShownOnlyToThoseWhoCanReadIt(t *testing.T) {
	t.Parallel()
	a := newApp(t, private, fleetOf("eng"))
	a.config.Repos = append(a.config.Repos, "acme/open")
	identities := a.start().identityRepo("acme/identities", private)

	a.repo.Grant("contractor", fake.Read)
	pull := a.open("scout", withScout(identities))
	refused := a.check(pull.Head(), gitops.PlanCheck)
	assert.Equal(t, "failure", refused.Conclusion)
	assert.Contains(t, refused.Summary, "1 reader of this repo who cannot read it")
	assert.NotContains(t, a.posted(), remoteSoul)

	identities.Grant("contractor", fake.Read)
	a.repo.Rerequest(refused.ID)
	assert.Contains(t, a.comment(pull, "plan").Body, remoteSoul)

	// The App has the commit in its cache now.
	a.github.ResetCalls()
	a.repo = a.github.NewRepo("acme/open", fake.RepoOptions{})
	a.repo.Commit("main", "Start", fleetOf("eng"))
	assert.Contains(t, a.comment(a.open("scout", withScout(identities)), "plan").Body, "only public identities")
	assert.NotContains(t, a.posted(), remoteSoul)
}

func TestProblemInARemoteIdentityIsNoAnnotation(t *testing.T) {
	a := planning(t, "eng")
	identities := a.identityRepo("acme/identities", fake.RepoOptions{})
	identities.Commit("main", "Break it", file("scout/identity.yaml", "name: ["))
	check := a.check(a.open("scout", withScout(identities)).Head(), gitops.PlanCheck)
	assert.Equal(t, "failure", check.Conclusion)
	assert.Contains(t, check.Summary, "scout/identity.yaml")
	assert.Empty(t, check.Annotations)
}
