//go:build e2e && linux

package main_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	fakegithub "github.com/clawup/clawup/internal/fake/github"
	fakehetzner "github.com/clawup/clawup/internal/fake/hetzner"
	fakehost "github.com/clawup/clawup/internal/fake/host"
	fakepostgres "github.com/clawup/clawup/internal/fake/postgres"
	"github.com/clawup/clawup/internal/fake/served"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/server"
)

// replica is a `clawup serve` with a data folder of its own.
type replica struct{ *served.App }

func startReplica(t *testing.T, binary string, github *fakegithub.Server, env []string) *replica {
	r := &replica{served.Start(t, binary, github, env...)}
	t.Cleanup(func() {
		r.Stop()
		assert.NotContains(t, r.Log(), fakepostgres.Password)
	})
	return r
}

func (r *replica) idle() bool {
	response, err := http.Get(r.URL + "/metrics")
	if err != nil {
		return false
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return strings.Contains(string(text), "\nclawup_jobs_unfinished 0\n")
}

// TestReplicas_OneIsKilledUnderLoadAndInMidApply kills the replica that runs an apply, while it has plans under way too.
func TestReplicas_OneIsKilledUnderLoadAndInMidApply(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	until := func(what string, done func() bool) {
		t.Helper()
		require.Eventually(t, done, patience, 20*time.Millisecond, "gave up waiting until %s", what)
	}
	github, err := fakegithub.Start()
	require.NoError(t, err)
	t.Cleanup(github.Close)
	cloud, binary := fakehost.Start(t), build(t)
	key, err := secret.GenerateKey()
	require.NoError(t, err)
	env := append(cloud.Environ(), "CLAWUP_KEY="+key.Reveal(), "CLAWUP_SECRET_ANTHROPIC_API_KEY="+secretValue("model"),
		"CLAWUP_DATABASE_URL="+fakepostgres.Start(t).NewDatabase(t))

	// They start together, on an empty database.
	replicas := []*replica{startReplica(t, binary, github, env), startReplica(t, binary, github, env)}
	until("both answer", func() bool { return replicas[0].idle() && replicas[1].idle() })
	// A first round of catching up that found the repo would rightly deploy its first commit.
	for _, r := range replicas {
		until("its first round is over", func() bool { return strings.Contains(r.Log(), `tries again" repo=acme/fleet`) })
	}
	github.Hold()
	repo := github.NewRepo("acme/fleet", fakegithub.RepoOptions{Private: true})
	fleet := fakefleet.Small().With("secrets.yaml", string(secret.NewFile(key).Marshal()))
	repo.Commit("main", "Start", filesOf(fleet))
	github.TakeHeld()
	// Like a load balancer, with each event also sent a second time, to the next replica.
	sent := 0
	deliver := func() {
		for _, event := range github.TakeHeld() {
			sent++
			for i := range 2 {
				github.SendWebhooksTo(replicas[(sent+i)%len(replicas)].URL + server.HookPath)
				require.NoError(t, github.Deliver(event))
			}
		}
	}
	var pulls []*fakegithub.Pull
	load := func(n int) {
		for range n {
			branch := fmt.Sprint("edit-", len(pulls))
			repo.Commit(branch, "Draft", filesOf(fakefleet.Repo{"eng/SOUL.md": "A draft.\n"}))
			pulls = append(pulls, repo.OpenPull(fakegithub.PullOptions{Head: branch}))
			deliver()
			repo.Commit(branch, "Finish", filesOf(fakefleet.Repo{"eng/SOUL.md": "The soul of " + branch + ".\n"}))
			deliver()
		}
	}

	// The apply buys one machine, and hangs in the call for the other.
	cloud.API.Inject(fakehetzner.Fault{Route: "POST /servers", Skip: 1, Stall: make(chan struct{})})
	repo.Commit("add", "Add", filesOf(fleet.Append("clawup.yaml", "  - identity: ./ops\n").With("ops/identity.yaml", fakefleet.Identity("ops"))))
	add := repo.OpenPull(fakegithub.PullOptions{Head: "add"})
	deliver()
	_, err = add.WaitComment(ctx, "1 agent to create")
	require.NoError(t, err)
	merged, err := add.Merge()
	require.NoError(t, err)
	deliver()
	load(4)
	for _, pull := range pulls {
		_, err := repo.WaitCheckRun(ctx, pull.Head(), "clawup/plan")
		require.NoError(t, err, "a slow apply delays no plan")
	}
	applying := -1
	until("one host is up", func() bool {
		applying = slices.IndexFunc(replicas, func(r *replica) bool { return strings.Contains(r.Log(), "host done") })
		return applying >= 0
	})

	// GitHub takes the comments and does not answer, until every worker of both replicas is caught in that call.
	stall := github.Inject(fakegithub.Fault{Method: http.MethodPost, Path: "/comments$", StallReply: true})
	load(20)
	until("16 plans have posted", func() bool {
		return len(slices.DeleteFunc(slices.Clone(pulls[4:]), func(p *fakegithub.Pull) bool { return len(p.Comments()) == 0 })) >= 16
	})
	require.Len(t, cloud.API.Servers(), 1)
	replicas[applying].Kill()
	killed := time.Now()
	replicas = []*replica{replicas[1-applying]}
	stall.Clear()
	load(4)
	until("its jobs are taken over", func() bool { return strings.Contains(replicas[0].Log(), "resuming the jobs") })
	t.Logf("its jobs were taken over after %s", time.Since(killed).Round(100*time.Millisecond))
	until("the jobs are done", replicas[0].idle)

	for i, pull := range pulls {
		require.Len(t, pull.Comments(), 1, "edit-%d", i)
		assert.Contains(t, pull.Comments()[0].Body, fmt.Sprintf("+The soul of edit-%d.", i))
		assert.NotEmpty(t, repo.CheckRuns(pull.Head()), "edit-%d", i)
	}
	for _, run := range repo.CheckRuns("") {
		assert.Equal(t, "completed success", run.Status+" "+run.Conclusion, run.Summary)
	}
	assert.Len(t, repo.CheckRuns(merged), 1)
	require.Len(t, add.Comments(), 2, "a plan and an outcome")
	assert.Contains(t, add.Comments()[1].Body, "Deployed")
	require.Len(t, repo.Deployments(), 1)
	statuses := repo.Deployments()[0].Statuses
	assert.Equal(t, "success", statuses[len(statuses)-1].State)

	writes := map[string]int{}
	for _, write := range cloud.API.Writes() {
		writes[write.Route]++
	}
	assert.Equal(t, []int{2, 2}, []int{writes["POST /servers"], writes["POST /volumes"]}, "machines and volumes bought")
	for _, host := range []string{"agent-eng", "agent-ops"} {
		assert.True(t, cloud.Host("team-"+host+"-fsn1").Gateway.Running(), host)
	}
}
