package review

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakegithub "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/flow"
)

func TestAssign_AForkWaitsForAWriterAtEachCommit(t *testing.T) {
	w := newWorld(t, "approve: true", "checks: [grep 5 price]")
	w.testerSays(passingResult())
	base, fork := w.repo.Tip("main"), w.repo.Fork("guest")
	fork.Commit("main", "Change", fakegithub.Files{"price": fakegithub.Text("4\n")})
	p := w.repo.OpenPull(fakegithub.PullOptions{Head: "main", From: fork})
	pull, waiting := w.where(p), "action_required: "+testNeedsWriter.title
	for range 2 {
		assert.Empty(t, w.do(flow.Assign{Pull: pull}))
	}
	assert.Equal(t, []string{waiting}, w.testChecks(p.Head()))

	late := w.command(p, "test")
	head := fork.Commit("main", "Change", fakegithub.Files{"price": fakegithub.Text("5\n")})
	assert.Empty(t, w.do(flow.Assign{Pull: pull, Asked: late}))
	assert.Contains(t, lastComment(p), "The head has moved")

	asked := flow.Assign{Pull: pull, Asked: w.command(p, "test")}
	for range 2 {
		w.follow(asked)
	}
	assert.Len(t, p.Comments(), 4)
	assert.Equal(t, []string{waiting, "success: Passed"}, w.testChecks(head))
	assert.Equal(t, []string{"COMMENTED"}, reviewStates(p))

	fork.Commit("main", "Change", fakegithub.Files{"price": fakegithub.Text("55\n")})
	assert.Empty(t, w.do(flow.Assign{Pull: pull}))
	w.assigned(flow.Assign{Pull: pull, Asked: w.command(p, "test")})
	p.MarkDraft()
	w.do(flow.Stop{Pull: pull})
	p.MarkReady()
	assert.Empty(t, w.do(flow.Assign{Pull: pull}))
	assert.Equal(t, []string{waiting, "cancelled: Not tested", waiting}, w.testChecks(p.Head()))
	assert.Len(t, w.turns(testerAgent), 1)
	assert.Equal(t, base, w.repo.Tip("main"))
}

func TestAssign_StartsNothing(t *testing.T) {
	for name, c := range map[string]struct {
		draft        bool
		change       func(*world)
		says         string
		checksPosted int
	}{
		"draft":        {draft: true, says: "is a draft"},
		"no work repo": {change: func(w *world) { w.files = deployed.files }, says: "work.repos"},
		"broken fleet": {change: func(w *world) { w.files = w.files.Append("clawup.yaml", "  rounds: many\n") }, says: "have errors"},
		"own work":     {change: func(w *world) { w.logins[testerAgent] = writer }, says: "its own pull request", checksPosted: 1},
		"disabled": {says: "no enabled agent", change: func(w *world) {
			w.files = w.files.Replace("clawup.yaml", "./tester,", "./tester, enabled: false,")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			if c.change != nil {
				c.change(w)
			}
			p := w.repo.OpenPull(fakegithub.PullOptions{Head: "fix", Author: writer, Draft: c.draft})
			assert.Empty(t, w.do(flow.Assign{Pull: w.where(p), Asked: w.command(p, "test")}))
			assert.Contains(t, lastComment(p), c.says)
			assert.Len(t, w.repo.CheckRuns(""), c.checksPosted)
			assert.Empty(t, p.Labels())
		})
	}
}

func TestAssign_PrefersTheTesterThatHasTheTicket(t *testing.T) {
	w := newWorld(t)
	w.files = w.files.Replace("spare/identity.yaml", "role: spare", "role: tester")
	own, err := w.client.Login(t.Context())
	require.NoError(t, err)
	for i, name := range []string{spareAgent, spareAgent, testerAgent} { // without the marker, they would take turns
		branch := name + strings.Repeat("-more", i)
		w.repo.Commit(branch, branch, fakegithub.Files{"price": fakegithub.Text(branch)})
		p := w.repo.OpenPull(fakegithub.PullOptions{Head: branch, Author: own, Body: flow.TesterMarker(name) + "\n\nText"})
		assert.Equal(t, name, w.assigned(flow.Assign{Pull: w.where(p)}).Agent)
	}
}

func TestAssign_KeepsItsTesterWhileThatOnesHostAnswers(t *testing.T) {
	w := newWorld(t)
	w.files = w.files.Replace("spare/identity.yaml", "role: spare", "role: tester")
	p, pull := w.open(writer)
	first := w.assigned(flow.Assign{Pull: pull, Asked: w.command(p, "test "+spareAgent), Agent: spareAgent})
	require.Equal(t, spareAgent, first.Agent)
	assert.Equal(t, first, w.assigned(flow.Assign{Pull: pull, Asked: w.command(p, "test "+engAgent), Agent: engAgent}))
	assert.Contains(t, lastComment(p), "`agent-eng` cannot test")

	w.push("3\n")
	assert.Equal(t, spareAgent, w.assigned(flow.Assign{Pull: pull}).Agent)
	assert.Equal(t, []flow.Job{flow.Assign{Pull: pull}}, w.do(first))
	assert.Equal(t, []string{"cancelled: Superseded"}, w.testChecks(first.Commit))

	w.setDown(spareHost, true)
	w.push("4\n")
	assert.Equal(t, testerAgent, w.assigned(flow.Assign{Pull: pull}).Agent)
	assert.Equal(t, []string{"tester:agent-tester"}, p.Labels())
}

func TestAssign_AGuestCannotHideAVerdictOnTheSameCommit(t *testing.T) {
	w := newWorld(t)
	p, pull := w.open(writer)
	w.assigned(flow.Assign{Pull: pull})
	fork := w.repo.Fork("guest")
	other := w.repo.OpenPull(fakegithub.PullOptions{Head: "fix", From: fork})
	require.Equal(t, p.Head(), other.Head())
	assert.Empty(t, w.do(flow.Assign{Pull: w.where(other)}))
	other.Close()
	w.do(flow.Stop{Pull: w.where(other)})
	assert.Equal(t, []string{": agent-tester is testing"}, w.testChecks(p.Head()))
}

func TestTestersFor(t *testing.T) {
	a, b := &fleet.Agent{Name: "a"}, &fleet.Agent{Name: "b"}
	assert.Equal(t, []string{"b"}, testersFor([]*fleet.Agent{a, b}, []string{"a", "eng"}))
	assert.Equal(t, []string{"a"}, testersFor([]*fleet.Agent{a}, []string{"a", "eng"}))
	assert.Empty(t, testersFor([]*fleet.Agent{a, b}, []string{"a", "b"}))
}
