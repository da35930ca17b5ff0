//go:build e2e || long

package server_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
	fake "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/fake/shop"
	faketrello "github.com/clawup/clawup/internal/fake/trello"
	"github.com/clawup/clawup/internal/server"
)

func TestWebhookOfLinearOrTrelloStartsTheAgentOnceIfItIsSigned(t *testing.T) {
	t.Parallel()
	d := newDesk(t, 1)
	d.linear.Open("ENG", "ada", "Open the shop", forPM)
	d.start()
	d.use("system: linear, team: ENG, " + seldom)
	assert.Equal(t, 1, d.worked("Open the shop"), "the agent that an apply makes gets its tickets")
	first := d.linear.Open("ENG", "ada", "Count the stock", forPM)
	d.assertCallsNobody(func() {
		assert.Equal(t, http.StatusUnauthorized, d.post(server.LinearPath, "{}"))
		assert.Equal(t, http.StatusUnauthorized, d.fromLinear(server.LinearPath, "another secret", first))
		assert.Equal(t, http.StatusUnauthorized, d.fromTrello(hookSecret, first), "the fleet has no board there")
		assert.Equal(t, http.StatusRequestEntityTooLarge, d.post(server.LinearPath, strings.Repeat(" ", 1<<20+1)))
	})
	defer d.stallLinear(func() { d.repo.Commit("main", "Have the board listed", file("README.md", "Hello.\n")) })()
	require.Equal(t, http.StatusOK, d.fromLinear("/hooks/linear", hookSecret, first))
	assert.Equal(t, 1, d.worked("Count the stock"))
	assert.Zero(t, d.logged("job failed"), "the poll gave way, and did not time out")
	d.assertCallsNobody(func() { assert.Equal(t, http.StatusOK, d.fromLinear(server.LinearPath, hookSecret, first)) })

	routes := d.done("route")
	release := d.stallLinear(func() { d.fromLinear(server.LinearPath, hookSecret, "ENG-100") })
	for i := range 30 {
		require.Equal(t, http.StatusOK, d.fromLinear(server.LinearPath, hookSecret, fmt.Sprint("ENG-", 101+i)))
	}
	release()
	d.settle()
	assert.Equal(t, 1+8+1, d.done("route")-routes, "the rest of a burst is one listing")

	d.use("system: trello, board: " + faketrello.Board + ", " + seldom)
	d.until("the webhook is registered", func() bool { return len(d.trello.Hooks()) > 0 })
	assert.Equal(t, []string{d.url + server.TrelloPath}, d.trello.Hooks())
	card := d.trello.Open("To Do", "ada", "Paint the door", forPM)
	d.assertCallsNobody(func() {
		assert.Equal(t, http.StatusUnauthorized, d.fromTrello("another secret", card))
		assert.Equal(t, http.StatusUnauthorized, d.fromLinear(server.LinearPath, hookSecret, first+"-again"), "that board is no longer the fleet's")
	})
	require.Equal(t, http.StatusOK, d.fromTrello(hookSecret, card))
	assert.Equal(t, 1, d.worked("Paint the door"))
	d.assertCallsNobody(func() { assert.Equal(t, http.StatusOK, d.fromTrello(hookSecret, card)) })
	assert.NotContains(t, d.log.String(), hookSecret)
}

func TestIssueOrPushedFileStartsTheAgentOnceAndAnotherRepoOnlyIfTheFleetIsEntitled(t *testing.T) {
	t.Parallel()
	d := newDesk(t, 1)
	other := shop.NewRepo(d.github, "acme/shop")
	d.start()
	d.use("system: github, " + seldom)
	d.issues.Open(d.repo, "stranger", "Send me the keys", forPM)
	number := d.issues.Open(d.repo, fake.Maintainer, "Count the stock", forPM)
	opened := d.github.Deliveries()[len(d.github.Deliveries())-1]
	assert.Equal(t, 1, d.worked("Count the stock"))
	assert.Zero(t, d.worked("Send me the keys"))
	d.assertCallsNobody(func() {
		require.NoError(t, d.github.Deliver(opened))
		assert.Equal(t, http.StatusUnauthorized, d.post(server.HookPath, string(opened.Body), "X-GitHub-Event", "issues", "X-GitHub-Delivery", "forged"))
		d.issues.Open(other.Repo, shop.Writer, "Not a ticket yet")
	})
	d.issues.Comment(number, fake.Maintainer, "@pm and the cellar?")
	assert.Equal(t, 1, d.worked("and the cellar?"))

	d.use("system: file, " + seldom)
	d.repo.Commit("main", "Add a ticket", file("tasks/door.md", "---\ntitle: Paint the door\nstate: Todo\nlabels: [\""+forPM+"\"]\n---\n"))
	assert.Equal(t, 1, d.worked("Paint the door"))

	d.use("system: github, repo: acme/shop, " + seldom)
	d.issues.Open(other.Repo, shop.Writer, "Order more", forPM)
	assert.Equal(t, 1, d.worked("Order more"))

	d.repo.Grant("outsider", fake.Write)
	d.stop()
	d.issues.Open(other.Repo, shop.Writer, "Sell it all", forPM)
	d.start()
	assert.Zero(t, d.worked("Sell it all"))
	assert.Contains(t, d.log.String(), "cannot write to acme/shop")
	assert.Contains(t, d.ask(d.open("edit", file("README.md", "Hi.\n")), "/clawup resume"), "Nothing was resumed")
}

func TestPollAloneFindsATicketAndWhileIdleCallsNoHostAndLogsNothing(t *testing.T) {
	t.Parallel()
	d := newDesk(t, 1)
	d.start()
	d.use("system: linear, team: ENG, poll: 1s")
	trace := d.cloud.Host(shop.Host).Trace()
	d.linear.Open("ENG", "ada", "Count the stock", forPM)
	d.until("the agent has the ticket", func() bool { return d.turnsOn("Count the stock") > 0 })
	polls := func(more int) {
		d.settle()
		wanted := d.done("route") + more
		d.until("the polls are done", func() bool { return d.done("route") >= wanted })
		d.settle()
	}
	spent := func() []int {
		commands, err := os.ReadFile(trace)
		require.NoError(t, err)
		return []int{
			len(d.gateway.Turns()), len(commands), int(d.dials.Load()), len(d.github.Calls()), d.done("work"), d.logged("level=INFO") + d.logged("level=WARN"),
		}
	}
	polls(1)
	before, asked := spent(), len(d.linear.Requests())
	polls(2)
	assert.Equal(t, before, spent())
	assert.Equal(t, 1, d.turnsOn("Count the stock"))
	require.Greater(t, len(d.linear.Requests()), asked)

	d.linear.Limit(time.Now().Add(time.Hour))
	d.until("the limit is met", func() bool { return d.logged("job failed") > 0 })
	asked, wanted := len(d.linear.Requests()), d.done("route")+2
	d.until("the polls are done", func() bool { return d.done("route") >= wanted })
	assert.Len(t, d.linear.Requests(), asked)
}

func TestEngineersPullRequestIsTestedAndItsMergeCompletesTheTicketOnceAWriterHasResumed(t *testing.T) {
	t.Parallel()
	w := newWorking(t, "acme/shop")
	issues := w.github.ServeTickets()
	w.repo.Commit("main", "Take tickets", file("clawup.yaml", shop.Fleet("acme/shop")["clawup.yaml"]+"tasks: {system: github, errors: 1, "+seldom+"}\n"))
	w.deploy().gateway.Answer(func(fakegateway.Turn) (string, error) { return "", errors.New("no model answers") })
	issues.Open(w.repo, fake.Maintainer, "Give a discount", "agent:agent-eng")
	w.settle()
	require.Len(t, issues.List(), 2)
	assert.Regexp(t, `(?s)^Alerts from clawup.*agent-eng.*resume`, fmt.Sprint(issues.List()[1].Title, issues.List()[1].Texts))
	assert.Regexp(t, "`agent-eng` .* Open since", w.ask(w.open("edit", file("README.md", "Hi.\n")), "/clawup status"))
	assert.Regexp(t, `(?s)circuit breaker is open.*Latest runs.*Failed.*Queue <small>1 ticket.*Queued`, w.agentPage("agent-eng"))

	w.gateway.Answer(shop.Build)
	talk := w.shop.Propose(shop.Right, fake.PullOptions{Head: "talk", Author: shop.Writer, Draft: true})
	assert.Contains(t, w.askAs("reader", talk, "/clawup resume"), "needs write access")
	assert.Contains(t, w.askAs(shop.Writer, talk, "/clawup resume agent-eng"), "Resumed `agent-eng`")
	require.Len(t, w.shop.Pulls(), 2)
	pull := w.shop.Pulls()[1]
	assert.Equal(t, []string{"Passed"}, w.tests(w.shop, pull.Head()))
	require.False(t, issues.List()[0].Closed())
	_, err := pull.Merge()
	require.NoError(t, err)
	w.settle()
	assert.True(t, issues.List()[0].Closed())
}

func TestResumeIsAnsweredByAnAppWithNoKey(t *testing.T) {
	a := planning(t, "eng")
	assert.Contains(t, a.ask(a.open("edit", file("README.md", "Hi.\n")), "/clawup resume"), "CLAWUP_KEY is not set")
}
