package server_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fake "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/flow/gitops"
)

func TestRerun_FromAnAgentsLoginStartsNoApply(t *testing.T) {
	a := newApp(t, private, fleetOf("eng")).withCloud()
	token := a.repo.PersonalToken("eng-account", fake.Write)
	a.config.Controller.Fallback = func(string) (string, error) { return token, nil }
	tip := a.start().repo.Commit("main", "Give a token", file("clawup.yaml", manifest("eng")+"    envVars: {GH_TOKEN: \"${env:ENG_TOKEN}\"}\n"))
	first := a.check(tip, gitops.ApplyCheck)

	a.repo.RerequestAs("eng-account", first.ID)
	assert.Equal(t, first.ID, a.check(tip, gitops.ApplyCheck).ID)
	a.repo.Rerequest(first.ID)
	assert.Greater(t, a.check(tip, gitops.ApplyCheck).ID, first.ID, "a person's press still counts")
}

func TestAgentConfirmsNothingWhileAnOutageHidesItsLogin(t *testing.T) {
	for name, confirm := range map[string]func(*app, *fake.Pull, fake.CheckRun){
		"re-run":  func(a *app, _ *fake.Pull, waiting fake.CheckRun) { a.repo.RerequestAs("eng-account", waiting.ID) },
		"command": func(_ *app, merged *fake.Pull, _ fake.CheckRun) { merged.Comment("eng-account", "/clawup apply") },
	} {
		t.Run(name, func(t *testing.T) {
			a, merged := squad(t, private, "a", "b", "eng")
			token := a.repo.PersonalToken("eng-account", fake.Write)
			// The login may write, and its token may not push.
			a.github.Inject(fake.Fault{Status: http.StatusForbidden, Match: func(c fake.Call) bool { return c.Token == token && c.Git }})
			scout := "  - name: scout\n    host: eng\n    identity: " + a.identityRepo("acme/identities", fake.RepoOptions{}).CloneURL + "#scout\n"
			tip := a.repo.Commit("main", "Retire most", file("clawup.yaml", manifest("eng")+"    envVars: {GH_TOKEN: "+token+"}\n"+scout))
			waiting := a.check(tip, gitops.ApplyCheck)
			require.Equal(t, "Waiting for a confirmation", waiting.Title, waiting.Summary)

			a.stop()
			outage := a.github.Inject(fake.Fault{Path: "^/acme/identities", Status: http.StatusBadGateway})
			a.github.Advance(2 * time.Second)
			confirm(a.start(), merged, waiting)
			a.until("the apply is put off", func() bool {
				return slices.ContainsFunc(a.repo.CheckRuns(tip), func(run fake.CheckRun) bool { return run.Title == "Deploy paused" })
			})
			outage.Clear()
			assert.Equal(t, waiting.Title, a.check(tip, gitops.ApplyCheck).Title)
		})
	}
}
