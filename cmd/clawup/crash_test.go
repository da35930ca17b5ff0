//go:build unix

package main_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	fakegithub "github.com/clawup/clawup/internal/fake/github"
	fakehetzner "github.com/clawup/clawup/internal/fake/hetzner"
	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/fake/served"
	"github.com/clawup/clawup/internal/secret"
)

// crashing is the built App between stand-ins.
type crashing struct {
	*testing.T
	ctx     context.Context
	binary  string
	environ []string
	github  *fakegithub.Server
	repo    *fakegithub.Repo
	cloud   *fakehost.Cloud
	app     *served.App
}

func (c *crashing) start() {
	c.app = served.Start(c, c.binary, c.github, c.environ...).Connect()
}

func (c *crashing) until(done func() bool) {
	c.Helper()
	for !done() {
		require.NoError(c, c.ctx.Err())
		time.Sleep(10 * time.Millisecond)
	}
}

// resume starts the App and waits for a check to pass.
func (c *crashing) resume(commit, check string) {
	c.Helper()
	began := time.Now()
	c.start()
	run, err := c.repo.WaitCheckRun(c.ctx, commit, check)
	require.NoError(c, err)
	require.Equal(c, "success", run.Conclusion, run.Summary)
	c.Logf("%s passed %s after the restart", check, time.Since(began).Round(time.Millisecond))
}

func said(pull *fakegithub.Pull, kind string) (bodies []string) {
	for _, comment := range pull.Comments() {
		if strings.HasPrefix(comment.Body, "<!-- clawup:"+kind) {
			bodies = append(bodies, comment.Body)
		}
	}
	return bodies
}

func TestServe_FinishesItsWorkOnceAfterEachKill(t *testing.T) {
	t.Parallel()
	gh, err := fakegithub.Start()
	require.NoError(t, err)
	t.Cleanup(gh.Close)
	c := &crashing{T: t, binary: build(t), github: gh, repo: gh.NewRepo("acme/fleet", fakegithub.RepoOptions{Private: true}), cloud: fakehost.Start(t)}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	key, err := secret.GenerateKey()
	require.NoError(t, err)
	c.ctx, c.environ = ctx, append(c.cloud.Environ(), "CLAWUP_DATA_DIR="+t.TempDir(), "CLAWUP_KEY="+key.Reveal(), "CLAWUP_SECRET_ANTHROPIC_API_KEY=hunter2")
	// Only the jobs on disk may bring the work back, so catching up is shut out.
	gh.Inject(fakegithub.Fault{Path: "^/app/hook/|/installation$", Status: http.StatusBadRequest})
	c.repo.Commit("main", "Start", fakegithub.Files{"secrets.yaml": fakegithub.Text(string(secret.NewFile(key).Marshal()))})
	files, err := fakegithub.FilesOf(fakefleet.Small().FS())
	require.NoError(t, err)
	c.repo.Commit("fleet", "Add the fleet", files)

	// Right after a webhook is acknowledged.
	c.start()
	slow := gh.Inject(fakegithub.Fault{Path: "/pulls/1$", Stall: true})
	gh.Hold()
	pull := c.repo.OpenPull(fakegithub.PullOptions{Head: "fleet"})
	require.NoError(t, gh.Release())
	c.app.Kill()
	require.Empty(t, pull.Comments())
	slow.Clear()

	// With the comment posted, and no word of that.
	unheard := gh.Inject(fakegithub.Fault{Method: http.MethodPost, Path: "/comments$", StallReply: true})
	c.start()
	c.until(func() bool { return len(pull.Comments()) > 0 })
	c.app.Kill()
	unheard.Clear()
	c.resume(pull.Head(), "clawup/plan")

	// In an apply: between the volume and the machine, and then with the machine up and its host locked.
	stall := make(chan struct{})
	defer close(stall)
	c.cloud.API.Inject(fakehetzner.Fault{Route: "POST /servers", Stall: stall})
	host := c.cloud.Host("team-agent-eng-fsn1")
	host.SetFaults(fakehost.Faults{StartDelay: time.Second})
	commit, err := pull.Merge()
	require.NoError(t, err)
	c.until(func() bool {
		return len(c.cloud.API.Volumes()) > 0 && len(c.repo.CheckRuns(commit)) > 0 && len(said(pull, "apply")) > 0
	})
	c.app.Kill()
	c.cloud.API.ClearFaults()
	c.start()
	c.until(func() bool { return len(host.Launches()) > 0 })
	c.app.Kill()
	require.Equal(t, "in_progress", c.repo.CheckRuns(commit)[0].Status)
	c.resume(commit, "clawup/apply")

	assert.Len(t, said(pull, "plan"), 1)
	require.Len(t, said(pull, "apply"), 1)
	assert.Contains(t, said(pull, "apply")[0], "Deployed")
	assert.Len(t, c.cloud.API.Servers(), 1)
	assert.Len(t, c.cloud.API.Volumes(), 1)
	assert.True(t, host.Gateway.Running())
	assert.Len(t, c.repo.CheckRuns(""), 2)
	require.Len(t, c.repo.Deployments(), 1)
	statuses := c.repo.Deployments()[0].Statuses
	assert.Equal(t, "success", statuses[len(statuses)-1].State)
}
