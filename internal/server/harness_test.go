package server_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/controller"
	fake "github.com/clawup/clawup/internal/fake/github"
	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/flow/gitops"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/server"
	"github.com/clawup/clawup/internal/store"
)

const patience = 2 * time.Minute

// app is the real server with a fleet repo on a GitHub stand-in.
type app struct {
	t      testing.TB
	github *fake.Server
	repo   *fake.Repo
	cloud  *fakehost.Cloud // nil if the App has no credentials
	key    *secret.Key
	config server.Config
	url    string
	log    *logBuffer
	stop   func()
}

type logBuffer struct {
	sync.Mutex
	text strings.Builder
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(p)
}

func (l *logBuffer) String() string {
	l.Lock()
	defer l.Unlock()
	return l.text.String()
}

func manifest(agents ...string) string {
	text := "stackName: test\nprovider: hetzner\nregion: fsn1\ninstanceType: cpx22\nownerName: Owner\nagents:\n"
	for _, name := range agents {
		text += fmt.Sprintf("  - name: %s\n    identity: ./%[1]s\n", name)
	}
	return text
}

func identityOf(name string) fake.Files {
	return fake.Files{
		name + "/identity.yaml": fake.Text(fmt.Sprintf("name: %s\ndisplayName: %[1]s\nrole: worker\nemoji: robot_face\n"+
			"description: An agent\nvolumeSize: 10\nskills: []\ntemplateVars: []\n", name)),
		name + "/SOUL.md": fake.Text("Be kind.\n"),
	}
}

// fleetOf is a manifest with these agents, and the identity of each.
func fleetOf(agents ...string) fake.Files {
	files := file("clawup.yaml", manifest(agents...))
	for _, name := range agents {
		for path, content := range identityOf(name) {
			files[path] = content
		}
	}
	return files
}

func file(path, text string) fake.Files { return fake.Files{path: fake.Text(text)} }

// newApp commits files to main while nobody listens. The App has no credentials, and is not started.
func newApp(t testing.TB, options fake.RepoOptions, files fake.Files) *app {
	gh, err := fake.Start()
	require.NoError(t, err)
	t.Cleanup(gh.Close)
	a := &app{t: t, github: gh, repo: gh.NewRepo("acme/fleet", options), log: &logBuffer{}}
	a.key, err = secret.GenerateKey()
	require.NoError(t, err)
	files["secrets.yaml"] = fake.Text(string(secret.NewFile(a.key).Marshal()))
	a.repo.Commit("main", "Start the fleet", files)
	a.config = server.Config{
		AppID: gh.AppID, PrivateKey: gh.PrivateKey(), WebhookSecret: gh.WebhookSecret, Repos: []string{"ACME/Fleet"},
		GitHub: github.Endpoints{API: gh.URL}, DataDir: t.TempDir(), Grace: time.Millisecond,
		Log: slog.New(slog.NewTextHandler(a.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}
	database, err := emptyDatabase()
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(a.config.DataDir, "clawup.db"), database, 0o600))
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(a.log)
		}
	})
	t.Cleanup(a.assertNoLeak)
	return a
}

// emptyDatabase spares each test the migrations, which are slow under the race detector.
var emptyDatabase = sync.OnceValues(func() ([]byte, error) {
	dir, err := os.MkdirTemp("", "clawup")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	db, err := store.Open(context.Background(), dir, "", slog.Default())
	if err == nil {
		err = db.Close()
	}
	if err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(dir, "clawup.db"))
})

var private = fake.RepoOptions{Private: true}

// planning is a running App with no credentials.
func planning(t *testing.T, agents ...string) *app {
	t.Parallel()
	return newApp(t, private, fleetOf(agents...)).start()
}

// deployed is a running App that has deployed these agents.
func deployed(t *testing.T, options fake.RepoOptions, agents ...string) *app {
	t.Parallel()
	a := newApp(t, options, fleetOf(agents...)).withCloud().start()
	require.NoError(t, a.github.Deliver(a.github.Deliveries()...))
	check := a.check(a.repo.Tip("main"), gitops.ApplyCheck)
	require.Equal(t, "success", check.Conclusion, check.Summary)
	return a
}

func (a *app) withCloud() *app {
	a.cloud = fakehost.Start(a.t)
	a.config.Controller = controller.Config{
		Key: a.key, HetznerToken: a.cloud.Token, HetznerEndpoint: a.cloud.URL, Dial: a.cloud.Dial,
		Fallback: func(name string) (string, error) { return "a value for " + name + ".", nil },
	}
	return a
}

func (a *app) start() *app {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(a.t, err)
	return a.startOn(listener)
}

func (a *app) startOn(listener net.Listener) *app {
	a.url, a.config.Listener = "http://"+listener.Addr().String(), listener
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func(config server.Config) { ended <- server.Run(ctx, config) }(a.config)
	a.stop = sync.OnceFunc(func() {
		cancel()
		assert.NoError(a.t, <-ended)
	})
	a.t.Cleanup(a.stop)
	require.Equal(a.t, "ok\n", a.get("/healthz"))
	a.github.SendWebhooksTo(a.url + server.HookPath)
	return a
}

func (a *app) get(path string) string {
	resp, err := http.Get(a.url + path)
	require.NoError(a.t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	require.NoError(a.t, err)
	return string(body)
}

func (a *app) until(what string, done func() bool) {
	a.t.Helper()
	// Most looks gather the metrics, which is costly, so a long wait looks less often.
	for began := time.Now(); !done(); time.Sleep(min(20*time.Millisecond+time.Since(began)/10, 100*time.Millisecond)) {
		require.True(a.t, time.Since(began) < patience, "gave up waiting until %s", what)
	}
}

// settle waits until no job is left, after which what has not happened never will.
func (a *app) settle() {
	a.t.Helper()
	a.until("the jobs are done", func() bool { return strings.Contains(a.get("/metrics"), "\nclawup_jobs_unfinished 0\n") })
}

func (a *app) await(event <-chan struct{}) {
	a.t.Helper()
	select {
	case <-event:
	case <-time.After(patience):
		require.FailNow(a.t, "gave up waiting")
	}
}

func (a *app) open(branch string, files fake.Files) *fake.Pull {
	a.repo.Commit(branch, "Change the fleet", files)
	return a.repo.OpenPull(fake.PullOptions{Head: branch})
}

// merge waits for the plan, as a reviewer would.
func (a *app) merge(pull *fake.Pull) string {
	a.t.Helper()
	a.waitCheck(pull.Head(), gitops.PlanCheck)
	commit, err := pull.Merge()
	require.NoError(a.t, err)
	return commit
}

// waitCheck is for when other jobs are still under way.
func (a *app) waitCheck(commit, name string) fake.CheckRun {
	a.t.Helper()
	ctx, cancel := context.WithTimeout(a.t.Context(), patience)
	defer cancel()
	run, err := a.repo.WaitCheckRun(ctx, commit, name)
	require.NoError(a.t, err)
	return run
}

// check settles, and returns a commit's newest check run of this name.
func (a *app) check(commit, name string) fake.CheckRun {
	a.t.Helper()
	a.settle()
	for _, run := range a.repo.CheckRuns("") {
		require.Equal(a.t, "completed", run.Status, "%s is left in progress", run.Title)
	}
	runs := slices.DeleteFunc(a.repo.CheckRuns(commit), func(run fake.CheckRun) bool { return run.Name != name })
	require.NotEmpty(a.t, runs, "no %s on %s", name, commit)
	return runs[len(runs)-1]
}

func comments(pull *fake.Pull, kind string) []fake.Comment {
	return slices.DeleteFunc(pull.Comments(), func(c fake.Comment) bool {
		return !c.ByApp || !strings.HasPrefix(c.Body, "<!-- clawup:"+kind)
	})
}

// comment settles, and returns clawup's one comment of this kind.
func (a *app) comment(pull *fake.Pull, kind string) fake.Comment {
	a.t.Helper()
	a.settle()
	found := comments(pull, kind)
	require.Len(a.t, found, 1)
	return found[0]
}

// states has the last state of each deployment, oldest first.
func (a *app) states() (states []string) {
	for _, d := range a.repo.Deployments() {
		states = append(states, d.Statuses[len(d.Statuses)-1].State)
	}
	return states
}

func (a *app) host(agent string) *fakehost.Host { return a.cloud.Host("test-" + agent + "-fsn1") }

func (a *app) soul(agent string) string {
	text, err := a.host(agent).ReadFile(agent, "SOUL.md")
	require.NoError(a.t, err)
	return text
}

// lastPush is the newest push event once more, under a new delivery id.
func (a *app) lastPush() fake.Delivery {
	pushes := slices.DeleteFunc(a.github.Deliveries(), func(d fake.Delivery) bool { return d.Event != "push" })
	again := pushes[len(pushes)-1]
	again.ID += "-again"
	return again
}

func (a *app) called(part string) bool {
	return slices.ContainsFunc(a.github.Calls(), func(c fake.Call) bool { return strings.Contains(c.Path, part) })
}

// posted is all that clawup has sent to the API, old versions of comments included.
func (a *app) posted() string {
	var text strings.Builder
	for _, call := range a.github.Calls() {
		text.WriteString(call.Body)
	}
	return text.String()
}
