package github_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fake "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/problem"
)

type world struct {
	*fake.Server
	repo   *fake.Repo
	pull   *fake.Pull
	client *github.Client
}

func newWorld(t *testing.T) world {
	t.Parallel()
	server, err := fake.Start()
	require.NoError(t, err)
	t.Cleanup(server.Close)
	server.LimitRates(5000, time.Hour)
	repo := server.NewRepo("acme/fleet", fake.RepoOptions{Private: true})
	repo.Commit("main", "Start", fake.Files{"README.md": fake.Text("one")})
	repo.Commit("edit", "Edit", fake.Files{"README.md": fake.Text("two")})
	app, err := github.NewApp(github.Endpoints{API: server.URL, Server: server.URL}, server.AppID, server.PrivateKey())
	require.NoError(t, err)
	return world{server, repo, repo.OpenPull(fake.PullOptions{Head: "edit"}), app.Client(repo.InstallationID, "Acme/Fleet")}
}

func (w world) calls(suffix string) []fake.Call {
	return slices.DeleteFunc(w.Calls(), func(c fake.Call) bool { return !strings.HasSuffix(c.Path, suffix) })
}

func TestTokenIsNarrowKeptAndRenewed(t *testing.T) {
	w := newWorld(t)
	for range 3 {
		_, err := w.client.Settings(t.Context())
		require.NoError(t, err)
	}
	minted := w.calls("/access_tokens")
	require.Len(t, minted, 1)
	assert.JSONEq(t, `{"repositories": ["fleet"], "permissions":
		{"metadata": "read", "contents": "read", "pull_requests": "write", "checks": "write", "deployments": "write"}}`, minted[0].Body)

	comment, err := w.client.Comment(t.Context(), w.pull.Number, "plan")
	require.NoError(t, err)
	w.Advance(61 * time.Minute)
	require.NoError(t, w.client.Write(t.Context(), comment, "after an hour"))
	assert.Contains(t, w.pull.Comments()[0].Body, "after an hour")
}

func TestShortRateLimitIsWaitedOutAndTheBodySentAgain(t *testing.T) {
	w := newWorld(t)
	comment, err := w.client.Comment(t.Context(), w.pull.Number, "plan")
	require.NoError(t, err)
	w.Inject(fake.Fault{Method: http.MethodPost, Path: "/comments$", Times: 1, Status: 429, Header: http.Header{"Retry-After": {"1"}}})
	require.NoError(t, w.client.Write(t.Context(), comment, "hello"))
	posts := w.calls("/comments")[1:]
	require.Len(t, posts, 2)
	assert.GreaterOrEqual(t, posts[1].Start.Sub(posts[0].Start), time.Second)
	assert.Contains(t, w.pull.Comments()[0].Body, "hello")
}

func TestLongRateLimitStopsAllCallsAndSaysUntilWhen(t *testing.T) {
	reset := time.Now().Add(40 * time.Minute)
	for name, c := range map[string]struct {
		fault fake.Fault
		wait  time.Duration
	}{
		"primary": {fake.Fault{Status: 403, Header: http.Header{
			"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {fmt.Sprint(reset.Unix())}}}, 40 * time.Minute},
		"secondary": {fake.Fault{Status: 403, Message: "You have exceeded a secondary rate limit."}, time.Minute},
		"bare 429":  {fake.Fault{Status: 429}, time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			c.fault.Path = "/repos/"
			w.Inject(c.fault)
			for range 2 {
				_, err := w.client.Settings(t.Context())
				var limit *github.RateLimitError
				require.ErrorAs(t, err, &limit)
				assert.WithinDuration(t, time.Now().Add(c.wait), limit.Until, 30*time.Second)
			}
			assert.Len(t, w.calls("/fleet"), 1)
		})
	}
}

func TestServerErrorRepeatsAReadButNeverAPost(t *testing.T) {
	w := newWorld(t)
	w.Inject(fake.Fault{Method: http.MethodGet, Path: "/comments$", Times: 2, Status: 502})
	comment, err := w.client.Comment(t.Context(), w.pull.Number, "plan")
	require.NoError(t, err)
	w.Inject(fake.Fault{Method: http.MethodPost, Path: "/comments$", Times: 1, Status: 502})
	require.ErrorContains(t, w.client.Write(t.Context(), comment, "hello"), "502")
	assert.Empty(t, w.pull.Comments())
}

func TestPlainTokenFindsItsOwnComment(t *testing.T) {
	w := newWorld(t)
	w.pull.Comment("someone", "<!-- clawup:plan -->\nmine")
	client := github.NewClient(w.client.Endpoints, "acme/fleet", w.repo.PersonalToken("runner", fake.Write), "runner")
	for _, text := range []string{"first", "second", "second"} {
		comment, err := client.Comment(t.Context(), w.pull.Number, "plan")
		require.NoError(t, err)
		require.NoError(t, client.Write(t.Context(), comment, text))
	}
	comments := w.pull.Comments()
	require.Len(t, comments, 2)
	assert.Equal(t, "<!-- clawup:plan -->\nsecond", comments[1].Body)
	assert.Equal(t, []int{0, 1}, []int{comments[0].Edits, comments[1].Edits})
}

func TestManyAnnotationsGoInBatchesWithErrorsFirst(t *testing.T) {
	w := newWorld(t)
	check := github.Check{Name: "clawup/plan", Commit: w.pull.Head(), Conclusion: github.Failure, Title: "Broken", Summary: "Broken"}
	for line := range 300 {
		check.Annotations.Warnf(problem.Position{File: "clawup.yaml", Line: line + 1}, "odd")
	}
	check.Annotations.Errorf(problem.Position{File: "clawup.yaml", Line: 400}, "wrong")
	require.NoError(t, w.client.PostCheck(t.Context(), &check))
	runs := w.repo.CheckRuns("")
	require.Len(t, runs, 1)
	assert.Len(t, runs[0].Annotations, github.MaxAnnotations)
	assert.Equal(t, fake.Annotation{Path: "clawup.yaml", StartLine: 400, EndLine: 400, Level: "failure", Message: "wrong"}, runs[0].Annotations[0])
}

func TestOnlyWriteAndAdminCanWrite(t *testing.T) {
	w := newWorld(t)
	for right, want := range map[fake.Permission]bool{fake.None: false, fake.Read: false, fake.Write: true, fake.Admin: true} {
		w.repo.Grant("sam", right)
		got, err := w.client.CanWrite(t.Context(), "sam")
		require.NoError(t, err)
		assert.Equal(t, want, got, right)
	}
}
