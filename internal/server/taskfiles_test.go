package server_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/flow/gitops"
)

func TestCommitOfATaskFileDeploysNothing(t *testing.T) {
	a := deployed(t, private, "eng")
	push := func(path, text string) string {
		check := a.check(a.repo.Commit("main", "Edit", file(path, text)), gitops.ApplyCheck)
		return check.Conclusion + ": " + check.Title
	}
	const tasks, failed = "tasks: {system: file, folder: team/tasks, " + seldom + "}\n", "failure: Deploy failed: 1 agent rolled back"
	push("clawup.yaml", manifest("eng")+tasks)
	a.open("edit", file("README.md", "Hello.\n"))
	a.settle()
	plans := a.done(flow.PlanPull{}.Kind())
	assert.Equal(t, "success: Only tickets changed", push("team/tasks/cart.md", "---\n---\n"))
	assert.Equal(t, plans, a.done(flow.PlanPull{}.Kind()), "no plan is made again")
	assert.Equal(t, "success: The fleet is up to date", push("team/notes.md", "Hello.\n"))
	assert.Equal(t, plans+1, a.done(flow.PlanPull{}.Kind()))

	a.host("eng").SetFaults(fakehost.Faults{FailStart: func(l fakehost.Launch) bool { return l.Env["MODE"] == "bad" }})
	assert.Equal(t, failed, push("clawup.yaml", manifest("eng")+"    envVars: {MODE: bad}\n"+tasks))
	launches := len(a.host("eng").Launches())
	assert.Equal(t, failed, push("team/tasks/cart.md", "---\nstate: Done\n---\n"))
	assert.Len(t, a.host("eng").Launches(), launches, "a ticket does not try a failed deploy again")
}
