package server_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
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

// syntax would act in Markdown, HTML, a shell or a workflow's log.
const syntax = "<img src=x> ![i](//x.invalid/i) </table> | $(echo r''an) ::error::x"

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

// front stands before a service, and keeps what it is sent. While quoting, it refuses each call and repeats its credential.
type front struct {
	url     string
	sent    logBuffer
	quoting atomic.Bool
	quoted  atomic.Int64
}

func newFront(t *testing.T, service, refusal string) *front {
	target, err := url.Parse(service)
	require.NoError(t, err)
	f, proxy := &front{}, httputil.NewSingleHostReverseProxy(target)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		fmt.Fprintln(&f.sent, r.URL, string(body))
		if !f.quoting.Load() {
			proxy.ServeHTTP(w, r)
			return
		}
		f.quoted.Add(1)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprintf(w, refusal, "refused "+leak.Printed(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))+syntax)
	}))
	t.Cleanup(web.Close)
	f.url = web.URL
	return f
}

// assertAllText renders each text that a JSON request holds, as GitHub would.
func assertAllText(t *testing.T, request gjson.Result) {
	markdown := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	request.ForEach(func(key, value gjson.Result) bool {
		if value.IsObject() || value.IsArray() {
			assertAllText(t, value)
		} else if slices.Contains([]string{"body", "summary", "text", "description"}, key.Str) {
			var page strings.Builder
			require.NoError(t, markdown.Convert([]byte(value.Str), &page))
			assert.NotRegexp(t, `<img|href="//x`, page.String(), value.Str)
			assert.Equal(t, strings.Count(page.String(), "<table"), strings.Count(page.String(), "</table>"), value.Str)
		}
		return true
	})
}

func TestNoSecretShowsAndTextStaysTextThoughAgentsAndServicesRepeatThem(t *testing.T) {
	t.Parallel()
	w := newWorking(t, "acme/shop")
	linear, slack := fakelinear.Start(), chat.Start()
	t.Cleanup(linear.Close)
	t.Cleanup(slack.Close)
	cloud := newFront(t, w.cloud.URL, `{"error": {"code": "forbidden", "message": %q}}`)
	board := newFront(t, linear.URL, `{"errors": [{"message": %q}]}`)
	alerts := newFront(t, slack.URL, `{"ok": false, "error": %q}`)
	c := &w.config.Controller
	token, _ := c.Fallback("ENG_TOKEN")
	given := map[string]string{
		"ENG_TOKEN": token, "ANTHROPIC_API_KEY": "the model's key/4711", "LINEAR_API_KEY": linear.AddUser("ada"), "LINEAR_WEBHOOK_SECRET": hookSecret,
	}
	w.config.MetricsToken = "the token for metrics"
	env := map[string]string{
		"LINEAR_API_URL": board.url, "CLAWUP_SLACK_API_URL": alerts.url + "/api", "CLAWUP_SLACK_TOKEN": chat.SlackToken,
		"CLAWUP_WEBHOOK_SECRET": w.github.WebhookSecret, "CLAWUP_CLIENT_SECRET": w.github.ClientSecret, "CLAWUP_METRICS_TOKEN": w.config.MetricsToken,
	}
	c.HetznerEndpoint, c.Getenv = cloud.url, func(name string) string { return env[name] }
	c.Fallback = func(name string) (string, error) { return given[name], nil }
	fleet := strings.Replace(shop.Fleet("acme/shop")["clawup.yaml"], shop.Check, "sh loud.sh", 1) + toSlack + "tasks: {system: linear, team: ENG, errors: 1, " + seldom + "}\n"
	w.repo.Commit("main", syntax, file("clawup.yaml", fleet))
	w.startOpen()
	require.Equal(t, "success", w.check(w.repo.Commit("main", syntax, file("README.md", "Hello.\n")), gitops.ApplyCheck).Conclusion)
	host := w.cloud.Host(shop.Host)
	trace := host.Trace()
	_, live := host.Gateway.Live()
	gatewayToken := gjson.GetBytes(live, "gatewayToken").Str
	require.NotEmpty(t, gatewayToken)
	loud := syntax + " " + leak.Printed(given["ANTHROPIC_API_KEY"], token, gatewayToken) + "\n```\n" + syntax
	quoted, _ := json.Marshal(loud)
	places := map[string]string{}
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
		_, err := shop.Build(turn)
		return fakegateway.Result(json.RawMessage(fmt.Sprintf(`{"pullRequest": {"title": %s, "description": %[1]s}}`, quoted))), err
	})
	linear.Open("ENG", "ada", syntax, "agent:agent-eng")
	w.repo.Commit("main", "Have the board listed", file("README.md", "Hi.\n"))
	w.settle()
	require.Len(t, w.shop.Pulls(), 1)
	require.Equal(t, []string{"Passed"}, w.tests(w.shop, w.shop.Pulls()[0].Head()))
	assert.Contains(t, w.shop.Pulls()[0].Reviews()[0].Body, "redacted")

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
	pull := w.open("edit", fake.Files{"eng/SOUL.md": fake.Text("Be brief.\n```\n" + syntax), "eng/<img src=x> | $(id).md": fake.Text(syntax)})
	assert.Contains(t, w.ask(pull, "/clawup ask agent-eng "+syntax), "redacted")
	assert.Contains(t, w.ask(pull, "/clawup status"), "Open since")
	assert.NotEmpty(t, slack.Messages(chat.SlackChannel))
	w.ask(pull, "/clawup spend")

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
	board.quoting.Store(true)
	alerts.quoting.Store(true)
	w.repo.Commit("main", "Have the board listed", file("README.md", "Ho.\n"))
	w.until("the board has refused", func() bool { return w.logged("Linear answered 403") > 0 })
	board.quoting.Store(false) // the job would be tried again and again
	cloud.quoting.Store(true)
	assert.Contains(t, w.ask(pull, "/clawup status"), "refused")
	require.Equal(t, "failure", w.check(w.repo.Commit("main", "Mend", file("clawup.yaml", fleet)), gitops.ApplyCheck).Conclusion)
	for _, command := range []string{"spend", "restart agent-eng", "ask agent-eng Hi"} {
		w.ask(pull, "/clawup "+command)
	}
	calls := w.github.Calls()
	refusal := w.github.Inject(fake.Fault{Path: "/reactions$", Status: http.StatusUnprocessableEntity, Message: "refused " + leak.Printed(calls[len(calls)-1].Token)})
	w.ask(pull, "/clawup help")
	w.await(refusal.Hit())
	for _, f := range []*front{cloud, board, alerts} {
		assert.NotZero(t, f.quoted.Load())
	}
	w.stop()
	w.config.SweepEvery, w.config.Backups = 300*time.Millisecond, drift.Backups{Schedule: always{}, Dir: t.TempDir(), Keep: 1}
	alerts.quoting.Store(false)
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
	require.Contains(t, cloud.sent.String(), "#cloud-config")
	maps.Copy(places, w.written())
	maps.Copy(places, map[string]string{
		"the metrics": string(metrics), "a command line": programsIn(string(commands)),
		"user data or labels": cloud.sent.String(), "a ticket": board.sent.String(), "an alert": alerts.sent.String(),
	})
	values := w.secrets()
	values[gatewayToken] = "the gateway's token"
	assert.Empty(t, leak.Find(values, places))
	for _, call := range w.github.Calls() {
		if !call.Git {
			assertAllText(t, gjson.Parse(call.Body))
		}
	}
	for _, request := range linear.Requests() {
		variables, _ := json.Marshal(request.Variables)
		assertAllText(t, gjson.ParseBytes(variables))
	}
	assert.NotContains(t, fmt.Sprint(slack.Messages(chat.SlackChannel)), "<img")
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
