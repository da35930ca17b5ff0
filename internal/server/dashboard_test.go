package server_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/dashboard"
	"github.com/clawup/clawup/internal/fake/browser"
	fake "github.com/clawup/clawup/internal/fake/github"
	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/flow/gitops"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/server"
)

const fleetPage = dashboard.Path + "/fleets/acme/fleet"

// startOpen starts an App that knows its address, and lets people sign in.
func (a *app) startOpen() *app {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(a.t, err)
	a.config.URL, a.config.ClientID, a.config.ClientSecret = "http://"+listener.Addr().String(), fake.ClientID, a.github.ClientSecret
	a.github.AllowCallback(a.config.URL + dashboard.CallbackPath)
	return a.startOn(listener)
}

func (a *app) visitor() (browser.Browser, *http.Client) {
	jar, err := cookiejar.New(nil)
	require.NoError(a.t, err)
	client := &http.Client{Jar: jar}
	return browser.New(a.t, client), client
}

func (a *app) signIn(login string) (browser.Browser, browser.Page) {
	b, _ := a.visitor()
	a.github.LogIn(login)
	return b, b.Open(a.url + dashboard.Path + "/github")
}

// withLink opens a new link, whose button is yet to be pressed.
func (a *app) withLink(b browser.Browser) browser.Page {
	page := b.Open(a.url + dashboard.Path + "/link")
	page.Forms[0] = browser.Form{Action: page.URL, Fields: url.Values{"link": {dashboard.Link(a.url, a.key, a.repo.FullName, time.Now())}}}
	return page
}

// agentPage is the dashboard's, once the hosts have been read.
func (a *app) agentPage(agent string) (text string) {
	b, _ := a.visitor()
	address := a.withLink(b).Submit(0).URL + "/agents/" + agent
	a.until("the hosts are read", func() bool { text = b.Open(address).Text; return strings.Contains(text, "Seen ") })
	return text
}

func TestDashboardLetsInOnlyAFleetsWriters(t *testing.T) {
	t.Parallel()
	files := fleetOf("eng")
	files["clawup.yaml"] = fake.Text(manifest("eng") + "    envVars: {ANY_NAME: \"${env:ENG_TOKEN}\"}\n")
	a := newApp(t, private, files)
	token := a.repo.PersonalToken("Eng-Account", fake.Write)
	a.config.Controller = controller.Config{Key: a.key, Fallback: func(name string) (string, error) { return map[string]string{"ENG_TOKEN": token}[name], nil }}
	other := a.github.NewRepo("acme/other", private)
	other.Commit("main", "Start", file("README.md", "No fleet yet.\n"))
	other.Grant("neighbour", fake.Write)
	other.Grant("Eng-Account", fake.Write)
	a.repo.Grant("neighbour", fake.Read)
	a.config.Repos = append(a.config.Repos, other.FullName)
	a.startOpen()

	stranger, client := a.visitor()
	for _, path := range []string{"/", fleetPage, fleetPage + "/agents/eng/log", fleetPage + "/plans/x", dashboard.Path + "/fleets/no/such"} {
		page := stranger.Open(a.url + path)
		assert.Equal(t, http.StatusForbidden, page.Status, path)
		assert.Contains(t, page.Text, "Sign in with GitHub")
	}
	for login, why := range map[string]string{"nobody": "No access", "Eng-Account": "No access", "": "not authorized"} {
		b, page := a.signIn(login)
		assert.Contains(t, page.Text, why, login)
		assert.Equal(t, http.StatusForbidden, b.Open(a.url+fleetPage).Status, login)
	}

	b, page := a.signIn("neighbour")
	assert.Equal(t, a.url+dashboard.Path+"/fleets/acme/other", page.URL)
	assert.NotContains(t, strings.ToLower(page.Text), "acme/fleet")
	assert.Equal(t, b.Open(a.url+dashboard.Path+"/fleets/no/such").Text, b.Open(a.url+fleetPage+"/deployments").Text)

	b, page = a.signIn(fake.Maintainer)
	assert.Regexp(t, `(?s)ACME/Fleet.*acme/other`, page.Text)
	page.Forms[0].Action = a.url + page.Forms[0].Action
	assert.Equal(t, http.StatusForbidden, page.Submit(0).Status, "signed out")
	assert.Equal(t, http.StatusForbidden, b.Open(a.url+fleetPage).Status)

	// GitHub's answer is good only in the browser that asked: by its state, and by its verifier.
	client.CheckRedirect = func(r *http.Request, _ []*http.Request) error {
		if r.URL.Path == dashboard.CallbackPath {
			return http.ErrUseLastResponse
		}
		return nil
	}
	answer := func() *url.URL {
		resp, err := client.Get(a.url + dashboard.Path + "/github")
		require.NoError(t, err)
		defer resp.Body.Close()
		back, err := resp.Location()
		require.NoError(t, err)
		return back
	}
	first, second := answer(), answer()
	assert.Contains(t, stranger.Open(first.String()).Text, "another browser")
	mixed := url.Values{"state": second.Query()["state"], "code": first.Query()["code"]}
	assert.Contains(t, stranger.Open(a.url+dashboard.CallbackPath+"?"+mixed.Encode()).Text, "GitHub refused")

	page = a.withLink(stranger)
	assert.Equal(t, a.url+fleetPage, page.Submit(0).URL)
	assert.Equal(t, http.StatusNotFound, stranger.Open(a.url+dashboard.Path+"/fleets/acme/other").Status)
	a.stop()
	page.Forms[0].Action = a.start().url + dashboard.Path + "/link"
	assert.Contains(t, page.Submit(0).Text, "has been used")
}

func TestDashboardIsClosedWhileAnAgentCouldPassForAPerson(t *testing.T) {
	t.Parallel()
	a := newApp(t, private, fleetOf("eng"))
	other, err := secret.GenerateKey()
	require.NoError(t, err)
	refused := func(key *secret.Key, cause string) {
		a.config.Controller.Key = key
		_, page := a.startOpen().signIn(fake.Maintainer)
		assert.Equal(t, http.StatusServiceUnavailable, page.Status, cause)
		a.stop()
		assert.Regexp(t, "visitor's access.*"+cause, a.log.String())
	}
	refused(nil, "without CLAWUP_KEY")
	refused(other, "not the key of this fleet")
	for i := range 10 {
		a.repo.Commit("main", "Break it", file("clawup.yaml", fmt.Sprint("agents: [", i)))
	}
	refused(a.key, "clawup.yaml")
}

func TestALinkNeedsTheKeyThatItsFleetHasNow(t *testing.T) {
	t.Parallel()
	a := newApp(t, private, fleetOf("eng"))
	own := a.key
	other, err := secret.GenerateKey()
	require.NoError(t, err)
	a.config.Controller.Key = other.With(own)
	b, _ := a.startOpen().visitor()
	assert.Equal(t, a.url+fleetPage, a.withLink(b).Submit(0).URL)
	a.key = other // as of another fleet, or from before a rotation
	assert.Contains(t, a.withLink(b).Submit(0).Text, "not made with the key that acme/fleet has now")
}

func TestACutPlanLinksToItsWhole(t *testing.T) {
	t.Parallel()
	a := newApp(t, private, fleetOf("eng"))
	a.config.Controller.Key = a.key
	a.startOpen()
	assert.NotContains(t, a.comment(a.open("short", file("eng/SOUL.md", "Be brief.\n")), "plan").Body, a.url)

	const lines = 9000
	long := a.open("long", file("eng/SOUL.md", strings.Repeat("One more <rule> to follow.\n", lines)+"The last rule.\n"))
	comment := a.comment(long, "plan").Body
	assert.NotContains(t, comment, "The last rule.")
	toWhole := regexp.MustCompile(`\[See the whole plan\]\(<(.*)>\)`)
	link := toWhole.FindStringSubmatch(comment)
	require.NotNil(t, link, comment)

	b, _ := a.visitor()
	a.github.LogIn(fake.Maintainer)
	page := b.Open(a.url + regexp.MustCompile(`href="([^"]*/github\?[^"]*)"`).FindStringSubmatch(b.Open(link[1]).Text)[1])
	require.Equal(t, link[1], page.URL)
	whole := page.Text + b.Open(link[1]+"?page=2").Text + b.Open(link[1]+"?page=3").Text
	assert.Equal(t, lines, strings.Count(whole, "+One more &lt;rule&gt; to follow."))
	assert.Contains(t, whole, "+The last rule.")

	group, err := long.Enqueue()
	require.NoError(t, err)
	link = toWhole.FindStringSubmatch(a.check(group.Head, gitops.PlanCheck).Summary)
	require.NotNil(t, link, "the merge queue's check has no link")
	assert.Contains(t, link[1], group.Head)
	assert.Contains(t, b.Open(link[1]+"?page=2").Text+b.Open(link[1]+"?page=3").Text, "+The last rule.")
}

func TestDashboardAndMetricsShowTheLiveFleet(t *testing.T) {
	t.Parallel()
	a := newApp(t, private, fleetOf("eng")).withCloud()
	a.config.MetricsToken = "the-token-of-a-scraper"
	require.NoError(t, a.startOpen().github.Deliver(a.github.Deliveries()...))
	require.Equal(t, "success", a.check(a.repo.Tip("main"), gitops.ApplyCheck).Conclusion)
	const key = "a value for ANTHROPIC_API_KEY."
	a.host("eng").Gateway.Spend("eng", time.Now(), 12_000, 3000)
	a.host("eng").SetFaults(fakehost.Faults{Journal: "<b>started</b> with " + key})
	require.NoError(t, a.host("eng").WriteFile("eng", "SOUL.md", "My own words.\n"))

	b, page := a.signIn(fake.Maintainer)
	a.until("the hosts are read", func() bool { page = b.Open(page.URL); return strings.Contains(page.Text, "Seen ") })
	assert.Regexp(t, `(?s)1 host created.*Healthy</span>.*`+a.repo.Tip("main")[:7]+`.*Edited files.*12\.3k.*€20\.56`, page.Text)
	assert.NotContains(t, page.Text, "could not be read")
	assert.Contains(t, b.Open(page.URL+"/agents/eng").Text, "<code>clawup adopt eng</code>")
	assert.Contains(t, b.Open(page.URL+"/agents/eng/log").Text, "&lt;b&gt;started&lt;/b&gt; with [redacted]")

	scrape := func(token string) string {
		req, err := http.NewRequest(http.MethodGet, a.url+"/metrics", nil)
		require.NoError(t, err)
		req.Header.Set("Authorization", "Bearer "+token)
		resp, err := http.DefaultClient.Do(req)
		require.NoError(t, err)
		defer resp.Body.Close()
		body, err := io.ReadAll(resp.Body)
		require.NoError(t, err)
		return resp.Status + "\n" + string(body)
	}
	assert.Regexp(t, `(?s)clawup_agent_tokens_today\{agent="eng",repo="ACME/Fleet"\} 12300\n.*clawup_agent_up\{[^}]*\} 1\n.*clawup_jobs_unfinished`, scrape(a.config.MetricsToken))
	assert.Regexp(t, `^401[^{]*$`, scrape("a guess"))
	assert.NotRegexp(t, `(?i)acme|"eng"`, a.get("/metrics"))

	a.stop()
	database, err := os.ReadFile(filepath.Join(a.config.DataDir, "clawup.db"))
	require.NoError(t, err)
	assert.Contains(t, string(database), "clawup adopt eng")
	assert.False(t, regexp.MustCompile(`ghu_|started</b>|`+key+"|"+a.github.ClientSecret).Match(database))
}

func TestDashboardsVariablesAreChecked(t *testing.T) {
	for fault, env := range map[string]map[string]string{
		"CLAWUP_URL is not an address": {"CLAWUP_URL": "clawup.example.com"},
		"set all three":                {"CLAWUP_CLIENT_ID": "Iv1", "CLAWUP_CLIENT_SECRET": "s"},
		"could be guessed":             {"CLAWUP_METRICS_TOKEN": "short"},
	} {
		_, err := server.FromEnv(func(name string) string { return env[name] })
		assert.ErrorContains(t, err, fault)
	}
	config, _ := server.FromEnv(func(name string) string {
		return map[string]string{"CLAWUP_URL": "HTTPS://Example.com/Claw/dashboard/"}[name]
	})
	assert.Equal(t, "https://example.com/Claw", config.URL)
}
