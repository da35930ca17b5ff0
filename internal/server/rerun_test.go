package server_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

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
