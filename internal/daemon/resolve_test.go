package daemon

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/controller"
	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
	fakegithub "github.com/clawup/clawup/internal/fake/github"
	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/fake/shop"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/secret"
)

func TestPoller_AnswersItsUsersReviewOfAnEngineersPullRequest(t *testing.T) {
	hub, err := fakegithub.Start()
	require.NoError(t, err)
	t.Cleanup(hub.Close)
	repo := hub.NewRepo("acme/shop", fakegithub.RepoOptions{Private: true})
	repo.Commit("main", "Start", fakegithub.Files{"price": fakegithub.Text("1\n")})
	cloud, err := fakehost.New(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, cloud.Close()) })

	key, err := secret.GenerateKey()
	require.NoError(t, err)
	env := map[string]string{"GITHUB_API_URL": hub.URL, "GITHUB_SERVER_URL": hub.URL, "GH_TOKEN": repo.PersonalToken(shop.Writer, fakegithub.Write), "ANTHROPIC_API_KEY": "a key for the model"}
	config, err := controller.FromEnv(func(name string) string { return env[name] })
	require.NoError(t, err)
	config.Key, config.HetznerToken, config.HetznerEndpoint, config.Dial = key, cloud.Token, cloud.URL, cloud.Dial
	config.Fallback = func(name string) (string, error) { return env[name], nil }
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, fakefleet.Repo{
		secret.FileName:  string(secret.NewFile(key).Marshal()),
		"clawup.yaml":    fakefleet.Header + "agents: [{preset: eng, host: studio}]\nwork: {repos: [acme/shop]}\ntasks: {system: file}\n",
		"tasks/price.md": "---\ntitle: Raise the price\nassignee: agent-eng\n---\n",
	}.FS()))
	poller := Poller{Home: Home(filepath.Join(t.TempDir(), "poller")), Open: func(ctx context.Context) (Site, reconcile.Run, error) {
		f, err := config.Open(ctx, fleet.Tree{FS: os.DirFS(dir)}, "")
		return Site{Fleet: f, Dir: dir, Top: dir}, reconcile.Run{WorkingTree: true}, err
	}}
	site, run, err := poller.Open(t.Context())
	require.NoError(t, err)
	defer site.Close()
	require.NoError(t, failureOf(site.Apply(t.Context(), run)))
	gateway := cloud.Host(shop.Host).Gateway
	gateway.Answer(func(turn fakegateway.Turn) (string, error) {
		if turn.Skill() != "pr-review-resolver" {
			return `{"pullRequest": {"title": "Raise the price", "description": "It is higher now."}}`, turn.Write("price", "2\n")
		}
		answer, _, err := shop.Resolve(turn)
		require.NoError(t, err)
		return answer, turn.Write("price", "3\n")
	})

	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- poller.Run(ctx) }()
	await := func(what string, done func() bool) {
		if !assert.Eventually(t, done, 2*time.Minute, 200*time.Millisecond, what) {
			log, _ := os.ReadFile(poller.Home.Log())
			t.Fatal(string(log))
		}
	}
	await("a pull request", func() bool { return len(repo.Pulls()) == 1 })
	pull := repo.Pulls()[0]
	_, err = pull.Review(shop.Writer, "COMMENT", "", fakegithub.LineComment{Path: "price", Line: 1, Body: "It must be -ge 3."})
	require.NoError(t, err)
	await("a resolved thread", func() bool {
		_, err := poller.Home.Wake()
		return err == nil && pull.ReviewThreads()[0].Resolved
	})
	stop()
	require.NoError(t, <-ended)

	assert.Equal(t, "3\n", repo.Files(pull.Head())["price"].Data)
	assert.Len(t, gateway.Turns(), 2)
	activity, err := site.Runs().List(t.Context(), "", "agent-eng")
	require.NoError(t, err)
	require.Len(t, activity, 2)
	assert.EqualValues(t, "finished", activity[0].State, "a round that led to a pull request was not called off")
}
