//go:build e2e || long

package server_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/clawup/clawup/internal/fake/chat"
	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
	fake "github.com/clawup/clawup/internal/fake/github"
	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/fake/leak"
	fakelinear "github.com/clawup/clawup/internal/fake/linear"
	"github.com/clawup/clawup/internal/fake/shop"
	"github.com/clawup/clawup/internal/flow/drift"
	"github.com/clawup/clawup/internal/flow/gitops"
)

var linkToPage = regexp.MustCompile(fleetPage + `/[\w/-]+`)

// always is a schedule that is due at once.
type always struct{}

func (always) Next(last time.Time) time.Time { return last }

// programsIn keeps those commands of a shell's trace that others on the host can see: a builtin or a function starts no process.
func programsIn(trace string) string {
	starts := map[string]bool{"printf": false, "echo": false, "[": false, "test": false}
	return strings.Join(slices.DeleteFunc(regexp.MustCompile(`\n\++ `).Split(trace, -1), func(command string) bool {
		name, _, _ := strings.Cut(command, " ")
		if _, known := starts[name]; !known {
			_, err := exec.LookPath(name)
			starts[name] = err == nil || slices.Contains([]string{"exec", "openclaw", "npm", "node", "runuser", "systemctl", "systemd-run"}, name)
		}
		return !starts[name]
	}), "\n")
}

// assertText renders Markdown as GitHub would.
func assertText(t testing.TB, text string) {
	var page strings.Builder
	markdown := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	require.NoError(t, markdown.Convert([]byte(text), &page))
	assert.NotRegexp(t, `<img|href="//x`, page.String(), text)
	assert.Equal(t, strings.Count(page.String(), "<table"), strings.Count(page.String(), "</table>"), text)
}

// assertAllText is for each text that a JSON request holds.
func assertAllText(t testing.TB, request gjson.Result) {
	request.ForEach(func(key, value gjson.Result) bool {
		if value.IsObject() || value.IsArray() {
			assertAllText(t, value)
		} else if slices.Contains([]string{"body", "summary", "text", "description", "desc"}, key.Str) {
			assertText(t, value.Str)
		}
		return true
	})
}

func (a *app) assertAllPostedIsText() {
	for _, call := range a.github.Calls() {
		if !call.Git {
			assertAllText(a.t, gjson.Parse(call.Body))
		}
	}
}

func TestNoSecretShowsAndTextStaysTextThoughAgentsAndServicesRepeatThem(t *testing.T) {
	t.Parallel()
	assert.Empty(t, leak.Find(newWorking(t, "acme/shop").runEachFlowLoudly(t)))
}

// runEachFlowLoudly returns the names of the secrets by value, and the texts to search by place.
func (w *working) runEachFlowLoudly(t *testing.T) (values, places map[string]string) {
	plant := leak.NewPlant(t)
	syntax := plant.Text
	linear, slack := fakelinear.Start(), chat.Start()
	t.Cleanup(linear.Close)
	t.Cleanup(slack.Close)
	cloud := leak.NewFront(t, w.cloud.URL, `{"error": {"code": "forbidden", "message": %q}}`)
	board := leak.NewFront(t, linear.URL, `{"errors": [{"message": %q}]}`)
	alerts := leak.NewFront(t, slack.URL, `{"ok": false, "error": %q}`)
	c := &w.config.Controller
	token, _ := c.Fallback("ENG_TOKEN")
	given := map[string]string{
		"ENG_TOKEN": token, "ANTHROPIC_API_KEY": "the model's key/4711", "LINEAR_API_KEY": linear.AddUser("ada"), "LINEAR_WEBHOOK_SECRET": hookSecret,
	}
	w.config.MetricsToken = "the token for metrics"
	env := map[string]string{
		"LINEAR_API_URL": board.URL, "CLAWUP_SLACK_API_URL": alerts.URL + "/api", "CLAWUP_SLACK_TOKEN": chat.SlackToken,
		"CLAWUP_WEBHOOK_SECRET": w.github.WebhookSecret, "CLAWUP_CLIENT_SECRET": w.github.ClientSecret, "CLAWUP_METRICS_TOKEN": w.config.MetricsToken,
	}
	c.HetznerEndpoint, c.Getenv = cloud.URL, func(name string) string { return env[name] }
	c.Fallback = func(name string) (string, error) { return given[name], nil }
	fleet := strings.Replace(shop.Fleet("acme/shop")["clawup.yaml"], shop.Check, "sh loud.sh", 1) + toSlack + "tasks: {system: linear, team: ENG, errors: 1, " + seldom + "}\n"
	w.repo.Commit("main", syntax, fake.Files{"clawup.yaml": fake.Text(fleet), "eng/" + plant.Name: fake.Text(syntax)})
	w.startOpen()
	require.Equal(t, "success", w.check(w.repo.Commit("main", syntax, file("README.md", "Hello.\n")), gitops.ApplyCheck).Conclusion)
	host := w.cloud.Host(shop.Host)
	require.FileExists(t, host.WorkspacePath("agent-eng", plant.Name))
	_, _ = host.Shell(`echo "` + plant.Name + `"`) // only what it leaves counts
	require.NoError(t, os.Remove(plant.File), "a plant that ran on the host would show")
	trace := host.Trace()
	_, live := host.Gateway.Live()
	gatewayToken := gjson.GetBytes(live, "gatewayToken").Str
	require.NotEmpty(t, gatewayToken)
	loud := syntax + " " + leak.Printed(given["ANTHROPIC_API_KEY"], token, gatewayToken) + "\n```\n" + syntax
	quoted, _ := json.Marshal(loud)
	places = map[string]string{}
	look := func(when string) {
		b, _ := w.visitor()
		for todo := []string{strings.TrimPrefix(w.withLink(b).Submit(0).URL, w.url)}; len(todo) > 0; todo = todo[1:] {
			if place := when + " " + todo[0]; places[place] == "" {
				places[place] = b.Open(w.url + todo[0]).Text
				assert.NotContains(t, places[place], "<img src=x", place)
				todo = append(todo, linkToPage.FindAllString(places[place], -1)...)
			}
		}
	}

	// A ticket becomes a pull request that is tested. The agents and the check print what their host has.
	w.shop.Commit("main", "Add a check", file("loud.sh", "cat <<'END'\n"+loud+"\nEND\n"+shop.Check+"\n"))
	var tried atomic.Bool
	host.Gateway.Answer(func(turn fakegateway.Turn) (string, error) {
		if turn.Agent == "agent-tester" {
			wrong := len(w.shop.Pulls()) > 1
			return fakegateway.Result(json.RawMessage(fmt.Sprintf(`{"verdict": %[4]q, "summary": %[1]s, "criteria": [{"criterion": %[1]s, "status": "met", "evidence": %[1]s}],
				"findings": [{"path": %[2]q, "line": 3, "blocks": %[3]t, "text": %[1]s}]}`, quoted, shop.Program, wrong, map[bool]string{false: "pass", true: "changes"}[wrong]))), nil
		}
		var task struct{ Threads []struct{ ID string } }
		if turn.Data(&task) == nil && len(task.Threads) > 0 {
			return fakegateway.Result(json.RawMessage(fmt.Sprintf(`{"threads": [{"id": %q, "decision": "declined", "reply": %s}]}`, task.Threads[0].ID, quoted))), nil
		}
		notes := syntax
		if !tried.Swap(true) {
			notes = loud // which is refused, and goes back to the agent
		}
		_, err := shop.Build(turn)
		err = errors.Join(err, turn.Write(plant.Name, notes))
		return fakegateway.Result(json.RawMessage(fmt.Sprintf(`{"pullRequest": {"title": %s, "description": %[1]s}}`, quoted))), err
	})
	linear.Open("ENG", "ada", syntax, "agent:agent-eng")
	w.repo.Commit("main", "Have the board listed", file("README.md", "Hi.\n"))
	w.settle()
	require.Len(t, w.shop.Pulls(), 1)
	require.Equal(t, []string{"Passed"}, w.tests(w.shop, w.shop.Pulls()[0].Head()))
	assert.Contains(t, w.shop.Pulls()[0].Reviews()[0].Body, "redacted")
	require.Contains(t, w.written()["a push"], plant.Name)

	// A writer's pull request fails the check, whose output is shown, and the engineer answers the review.
	wrong := w.shop.Propose(shop.Wrong, fake.PullOptions{Head: "wrong", Title: syntax, Author: shop.Writer})
	require.Equal(t, []string{"Changes requested"}, w.tests(w.shop, wrong.Head()))
	assert.Contains(t, wrong.Reviews()[0].Body, shop.Private)
	w.askAs(shop.Writer, wrong, "/clawup resolve")
	require.Len(t, wrong.ReviewThreads()[0].Comments, 2)

	// The model fails, which opens the breaker and sends an alert. So does a preview's.
	host.Gateway.Answer(func(fakegateway.Turn) (string, error) { return "", errors.New(loud) })
	host.AnswerPreviews(func(prompt string, _ fakegateway.Turn) (string, error) {
		if strings.Contains(prompt, "Be brief") {
			return "", errors.New(loud)
		}
		return loud, nil
	})
	linear.Open("ENG", "ada", "Again "+syntax, "agent:agent-eng")
	w.repo.Commit("main", "Have the board listed", file("README.md", "Hey.\n"))
	pull := w.open("edit", fake.Files{
		"eng/SOUL.md": fake.Text("Be brief.\n```\n" + syntax), "eng/<img src=x> | $(id).md": fake.Text(syntax),
		"eng/evals.yaml": fake.Text(fmt.Sprintf("evals:\n  - {name: %q, prompt: %q, must: [%[2]q], mustNot: [%[1]q]}\n", leak.Markup, syntax)),
	})
	assert.Contains(t, w.ask(pull, "/clawup preview"), "1 eval")
	assert.Contains(t, w.ask(pull, "/clawup ask agent-eng "+syntax), "redacted")
	assert.Contains(t, w.ask(pull, "/clawup status"), "Open since")
	assert.NotEmpty(t, slack.Messages(chat.SlackChannel))
	w.ask(pull, "/clawup spend")

	// A plan that is too long for its comment has a credential that someone wrote into the manifest.
	const literal = "w9Zq7LmT2xVb84KdPn3R"
	withLiteral := strings.Replace(fleet, "envVars: {", "envVars: {SHOP_TOKEN: "+literal+", ", 1)
	long := w.open("long", fake.Files{"clawup.yaml": fake.Text(withLiteral), "eng/notes.md": fake.Text(strings.Repeat(syntax+" "+literal+"\n", 500))})
	toWhole := regexp.MustCompile(`See the whole plan\]\(<(.*)>\)`).FindStringSubmatch(w.comment(long, "plan").Body)
	require.NotNil(t, toWhole)
	reader, _ := w.signIn(fake.Maintainer)
	places["a whole plan"] = reader.Open(toWhole[1]).Text
	assert.Contains(t, places["a whole plan"], "&lt;img src=x")
	assert.NotContains(t, places["a whole plan"], "<img src=x")
	long.Close()

	// A gateway logs even what it should never have had, and a release that makes it exit is taken back.
	host.SetFaults(fakehost.Faults{Journal: loud + "\n" + leak.Printed(given["LINEAR_API_KEY"], hookSecret, w.config.MetricsToken, w.github.ClientSecret)})
	assert.Contains(t, w.ask(pull, "/clawup logs agent-eng"), "redacted")
	host.SetFaults(fakehost.Faults{Journal: loud, FailStart: func(l fakehost.Launch) bool { return l.Env["MODE"] == "bad" }})
	bad := w.repo.Commit("main", syntax, file("clawup.yaml", strings.Replace(fleet, "envVars: {", "envVars: {MODE: bad, ", 1)))
	require.Equal(t, "failure", w.check(bad, gitops.ApplyCheck).Conclusion)
	w.agentPage("agent-eng")
	look("rolled back:")
	assert.Contains(t, places["rolled back: "+fleetPage+"/agents/agent-eng/log"], "&lt;img src=x")

	// Each service refuses, and repeats the credential.
	board.Quoting.Store(true)
	alerts.Quoting.Store(true)
	w.repo.Commit("main", "Have the board listed", file("README.md", "Ho.\n"))
	w.until("the board has refused", func() bool { return w.logged("Linear answered 403") > 0 })
	board.Quoting.Store(false) // the job would be tried again and again
	cloud.Quoting.Store(true)
	assert.Contains(t, w.ask(pull, "/clawup status"), "refused")
	require.Equal(t, "failure", w.check(w.repo.Commit("main", "Mend", file("clawup.yaml", fleet)), gitops.ApplyCheck).Conclusion)
	for _, command := range []string{"spend", "restart agent-eng", "ask agent-eng Hi"} {
		w.ask(pull, "/clawup "+command)
	}
	calls := w.github.Calls()
	refusal := w.github.Inject(fake.Fault{Path: "/reactions$", Status: http.StatusUnprocessableEntity, Message: "refused " + leak.Printed(calls[len(calls)-1].Token)})
	w.ask(pull, "/clawup help")
	w.await(refusal.Hit())
	for _, f := range []*leak.Front{cloud, board, alerts} {
		assert.NotZero(t, f.Quoted.Load())
	}
	w.stop()
	w.config.SweepEvery, w.config.Backups = 300*time.Millisecond, drift.Backups{Schedule: always{}, Dir: t.TempDir(), Keep: 1}
	alerts.Quoting.Store(false)
	w.startOpen().until("a sweep and a backup have failed", func() bool {
		heard := fmt.Sprint(slack.Messages(chat.SlackChannel))
		return strings.Contains(heard, "cannot be checked") && strings.Contains(heard, "The backup failed")
	})
	look("refused:")
	scrape, err := http.NewRequest(http.MethodGet, w.url+"/metrics", nil)
	require.NoError(t, err)
	scrape.Header.Set("Authorization", "Bearer "+w.config.MetricsToken)
	resp, err := http.DefaultClient.Do(scrape)
	require.NoError(t, err)
	defer resp.Body.Close()
	metrics, _ := io.ReadAll(resp.Body)
	w.stop()

	commands, err := os.ReadFile(trace)
	require.NoError(t, err)
	require.Contains(t, programsIn(string(commands)), "git ")
	require.Contains(t, cloud.Sent(), "#cloud-config")
	maps.Copy(places, w.written())
	maps.Copy(places, map[string]string{
		"the metrics": string(metrics), "a command line": programsIn(string(commands)),
		"user data or labels": cloud.Sent(), "a ticket": board.Sent(), "an alert": alerts.Sent(),
	})
	values = w.secrets()
	values[gatewayToken], values[literal] = "the gateway's token", "a token in the manifest"
	w.assertAllPostedIsText()
	for _, request := range linear.Requests() {
		variables, _ := json.Marshal(request.Variables)
		assertAllText(t, gjson.ParseBytes(variables))
	}
	assert.NotContains(t, fmt.Sprint(slack.Messages(chat.SlackChannel)), "<img")
	return values, places
}

func TestNoAgentIsGivenTheAppsClientSecret(t *testing.T) {
	t.Parallel()
	a := newApp(t, private, fleetOf("eng")).withCloud()
	a.config.Controller.Getenv = func(name string) string {
		return map[string]string{"CLAWUP_CLIENT_SECRET": a.github.ClientSecret}[name]
	}
	a.config.Controller.Fallback = func(string) (string, error) { return a.github.ClientSecret, nil }
	check := a.check(a.start().repo.Commit("main", "Deploy", file("README.md", "Hello.\n")), gitops.ApplyCheck)
	assert.Contains(t, check.Summary, "holds a credential of the controller's")
	assert.Empty(t, a.cloud.API.Servers())
}
