package server_test

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/clawup/clawup/internal/flow"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
	fake "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/fake/shop"
	"github.com/clawup/clawup/internal/flow/gitops"
)

// working is an App whose fleet names the work repo acme/shop.
type working struct {
	*app
	shop    shop.Repo
	gateway *fakegateway.Server // nil until the fleet is deployed
}

func filesOf(t testing.TB, repo fakefleet.Repo) fake.Files {
	files, err := fake.FilesOf(repo.FS())
	require.NoError(t, err)
	return files
}

func (a *app) done(kind string) int {
	total := 0
	for _, m := range regexp.MustCompile(`_count\{kind="`+kind+`",.*\} (\d+)`).FindAllStringSubmatch(a.get("/metrics"), -1) {
		n, _ := strconv.Atoi(m[1])
		total += n
	}
	return total
}

// newWorking is not started. It lacks the model's key, so an apply reaches no host.
func newWorking(t testing.TB, workRepos ...string) *working {
	w := &working{app: newApp(t, private, filesOf(t, shop.Fleet(workRepos...))).withCloud()}
	w.shop = shop.NewRepo(w.github, "acme/shop")
	token := w.shop.PersonalToken(shop.Engineer, fake.Write)
	w.config.Controller.Fallback = func(name string) (string, error) { return map[string]string{"ENG_TOKEN": token}[name], nil }
	return w
}

func (w *working) deploy() *working {
	known := w.config.Controller.Fallback
	w.config.Controller.Fallback = func(name string) (string, error) {
		if name == "ANTHROPIC_API_KEY" {
			return "a key for the model", nil
		}
		return known(name)
	}
	w.start().repo.Commit("main", "Deploy", file("README.md", "Hello.\n"))
	check := w.check(w.repo.Tip("main"), gitops.ApplyCheck)
	require.Equal(w.t, "success", check.Conclusion, check.Summary)
	w.gateway = w.cloud.Host(shop.Host).Gateway
	w.gateway.Answer(shop.Answer)
	return w
}

// sweep restarts the App for at least this many sweeps, and then again without any.
func (a *app) sweep(times int) {
	a.t.Helper()
	a.stop()
	a.config.SweepEvery, a.config.Grace = 300*time.Millisecond, patience
	a.start().until("the sweeps are done", func() bool { return a.done("sweep") >= times })
	a.config.SweepEvery = time.Hour
	a.stop()
	a.config.Grace = time.Millisecond
	a.start().settle()
}

// squad is a running App that has deployed these agents on the host eng, and a merged pull request to comment on.
func squad(t *testing.T, options fake.RepoOptions, agents ...string) (*app, *fake.Pull) {
	t.Parallel()
	files := fleetOf(agents...)
	files["clawup.yaml"] = fake.Text(strings.ReplaceAll(manifest(agents...), "    identity:", "    host: eng\n    identity:"))
	a := newApp(t, options, files).withCloud().start()
	pull := a.open("readme", file("README.md", "Hello.\n"))
	check := a.check(a.merge(pull), gitops.ApplyCheck)
	require.Equal(t, "success", check.Conclusion, check.Summary)
	return a, pull
}

// tests settles, and returns the titles of the check runs on a commit of a work repo, oldest first.
func (a *app) tests(repo shop.Repo, commit string) (titles []string) {
	a.t.Helper()
	a.settle()
	for _, run := range repo.CheckRuns(commit) {
		require.Equal(a.t, flow.TestCheck, run.Name)
		titles = append(titles, run.Title)
	}
	return titles
}

func (a *app) callsTo(part string) []fake.Call {
	return slices.DeleteFunc(a.github.Calls(), func(c fake.Call) bool { return !strings.Contains(c.Path, part) })
}

func (a *app) askAs(user string, pull *fake.Pull, body string) string {
	a.t.Helper()
	return a.answerTo(pull, pull.Comment(user, body))
}

func (a *app) assertNoWrite() {
	a.t.Helper()
	for _, call := range a.callsTo("/repos/") {
		assert.Equal(a.t, http.MethodGet, call.Method, call.Path)
	}
}

// unsent does things of which GitHub sends no webhook and keeps no record.
func (a *app) unsent(do func()) {
	a.github.Hold()
	do()
	a.github.TakeHeld()
	require.NoError(a.t, a.github.Release())
}

// catchUp starts the App anew, which makes one round, and waits for the jobs that follow.
func (a *app) catchUp() *app {
	a.t.Helper()
	if a.stop != nil {
		a.stop()
	}
	a.config.CatchUpEvery = time.Hour
	before := a.logged("caught up")
	a.start().until("a round has ended", func() bool { return a.logged("caught up") > before })
	a.settle()
	return a
}

func (a *app) logged(text string) int { return strings.Count(a.log.String(), text) }
