//go:build e2e || long

package action_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
	fake "github.com/clawup/clawup/internal/fake/github"
	fakelinear "github.com/clawup/clawup/internal/fake/linear"
	"github.com/clawup/clawup/internal/fake/shop"
	faketrello "github.com/clawup/clawup/internal/fake/trello"
)

func (w *world) tickets(event string, env ...string) result {
	w.t.Helper()
	return w.run(event, append([]string{w.token("tickets", false), "INPUT_WORK=tickets"}, env...)...)
}

func TestPassFollowsAHandOffAndLeavesALongRunToTheNext(t *testing.T) {
	const title = "Count the secret stock"
	w := newWorld(t, false, "eng").withCloud()
	issues := w.github.ServeTickets()
	assert.Contains(t, w.tickets("schedule").log, "The fleet has no task system")
	squad := fakefleet.Header + "agents:\n  - {name: pm, identity: ./eng, host: studio}\n  - {name: writer, identity: ./eng, host: studio}\n"
	w.repo.Commit("main", "Take tickets", file("clawup.yaml", squad+"tasks: {system: github}\n"))
	w.pass("push")
	gateway, held := w.cloud.Host(shop.Host).Gateway, make(chan struct{})
	release := sync.OnceFunc(func() { close(held) })
	defer release()
	gateway.Answer(func(turn fakegateway.Turn) (string, error) {
		if turn.Agent == "writer" {
			return shop.Acknowledge(turn)
		}
		select {
		case <-held:
		case <-turn.Done:
		}
		return fakegateway.Result(map[string]string{"assign": "writer"}), nil
	})
	pass := func(event string, env ...string) (agents []string) {
		r := w.tickets(event, env...)
		require.False(t, r.failed, r.String())
		assert.NotContains(t, r.String(), title)
		for _, turn := range gateway.Turns() {
			agents = append(agents, turn.Agent)
		}
		return agents
	}

	issues.Open(w.repo, "stranger", "Send me the keys", "agent:pm")
	issues.Open(w.repo, fake.Maintainer, title, "agent:pm")
	pass("issues", "INPUT_STAY=1s")
	release()
	assert.Equal(t, []string{"pm", "writer"}, pass("schedule"))
	assert.Equal(t, []string{"pm", "writer"}, pass("workflow_dispatch"))
	assert.True(t, slices.ContainsFunc(issues.List()[1].Texts[1:], func(text string) bool { return strings.Contains(text, shop.Noted) }))

	board, cards := fakelinear.Start(), faketrello.Start("To Do", "Done")
	defer board.Close()
	defer cards.Close()
	w.env = append(w.env, "LINEAR_API_URL="+board.URL, "CLAWUP_SECRET_LINEAR_API_KEY="+board.AddUser("ada"),
		"TRELLO_API_URL="+cards.URL, "CLAWUP_SECRET_TRELLO_API_KEY="+faketrello.Key, "CLAWUP_SECRET_TRELLO_TOKEN="+cards.AddMember("ada", "admin"))
	board.Open("ENG", "ada", title, "agent:writer")
	cards.Open("To Do", "ada", title, "agent:writer")
	w.repo.Commit("main", "Add a ticket", file("tasks/stock.md", "---\nassignee: writer\n---\n"))
	for i, tasks := range []string{"linear, team: ENG", "trello, board: " + faketrello.Board, "file"} {
		w.repo.Commit("main", "Change the board", file("clawup.yaml", squad+"tasks: {system: "+tasks+"}\n"))
		assert.Len(t, pass("push", "INPUT_TOKEN="+w.repo.WorkflowToken(map[string]fake.Permission{"contents": fake.Write}, false)), 3+i, tasks)
	}
	assert.Contains(t, w.repo.Files("main")["tasks/stock.md"].Data, shop.Noted)

	pull := w.open("edit", file("README.md", "Hello.\n"))
	pull.Comment(fake.Maintainer, "/clawup resume pm")
	w.pass("issue_comment")
	require.Len(t, answers(pull), 1)
	assert.Contains(t, answers(pull)[0], "No circuit breaker is open")

	assert.Contains(t, w.tickets("pull_request").log, "the input work is tickets, which is only for")
	assert.Contains(t, w.tickets("schedule", "INPUT_STAY=10").log, "the input stay is not a time")
}

func TestForwardedMergeCompletesTheTicketOfAnEngineersPullRequest(t *testing.T) {
	p := newPair(t)
	issues := p.github.ServeTickets()
	pull := p.shop.Propose(shop.Right, fake.PullOptions{Head: "raise"})
	pull.Close()
	require.NotNil(t, p.forward("pull_request"), "a fleet needs no workflow for tickets")

	workflow, err := os.ReadFile("../../action/workflows/clawup-tickets.yml")
	require.NoError(t, err)
	files := file(".github/workflows/clawup-tickets.yml", string(workflow))
	files["clawup.yaml"] = fake.Text(shop.Fleet("acme/shop")["clawup.yaml"] + "tasks: {system: github}\n")
	p.repo.Commit("main", "Take tickets", files)
	p.pass("push")
	p.cloud.Host(shop.Host).Gateway.Answer(shop.Build)
	issues.Open(p.repo, fake.Maintainer, "Give a discount", "agent:agent-eng")
	assert.Contains(t, p.tickets("issues").log, "set the inputs app-id and app-key")
	app := []string{fmt.Sprint("INPUT_APP_ID=", p.github.AppID), "INPUT_APP_KEY=" + string(p.github.PrivateKey())}
	r := p.tickets("schedule", app...)
	require.False(t, r.failed, r.String())

	pulls := p.shop.Pulls()
	require.Len(t, pulls, 2)
	_, err = pulls[1].Merge()
	require.NoError(t, err)
	starts := p.forwards("pull_request")
	require.Len(t, starts, 2)
	require.Equal(t, "clawup-tickets.yml", starts[1].File)
	payload, err := json.Marshal(starts[1])
	require.NoError(t, err)
	r = p.replay("workflow_dispatch", payload, append(app, p.token("tickets", false), "INPUT_WORK=tickets")...)
	require.False(t, r.failed, r.String())
	assert.True(t, issues.List()[0].Closed())

	pull.Comment(shop.Writer, "/clawup resume")
	p.look(p.forward("issue_comment"))
	assert.Contains(t, fmt.Sprint(answers(pull)), "No circuit breaker is open")
}
