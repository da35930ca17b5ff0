package github_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
	"github.com/golang-jwt/jwt/v4"
	sdk "github.com/google/go-github/v62/github"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fake/github"
)

const owner, name = "acme", "fleet"

// site is a private repo with one open pull request, and GitHub's own SDK logged in as the App.
type site struct {
	*testing.T
	*github.Server
	repo     *github.Repo
	pull     *github.Pull
	app, api *sdk.Client
}

func file(name, data string) github.Files { return github.Files{name: github.Text(data)} }

func newSite(t *testing.T) *site {
	server, err := github.Start()
	require.NoError(t, err)
	t.Cleanup(server.Close)
	s := &site{T: t, Server: server, repo: server.NewRepo(owner+"/"+name, github.RepoOptions{Private: true})}
	s.repo.Commit("main", "first", file("list", "1\n2\n3\n4\n5\n"))
	s.repo.Commit("feature", "edit", file("list", "one\n2\n3\n4\n5\n"))
	s.pull = s.repo.OpenPull(github.PullOptions{Head: "feature"})
	signer, err := ghinstallation.NewAppsTransport(http.DefaultTransport, server.AppID, server.PrivateKey())
	require.NoError(t, err)
	s.app = s.client(&http.Client{Transport: signer})
	s.api = s.as(s.token(nil))
	return s
}

func (s *site) client(transport *http.Client) *sdk.Client {
	client, err := sdk.NewClient(transport).WithEnterpriseURLs(s.URL, s.URL)
	require.NoError(s, err)
	return client
}

func (s *site) as(token string) *sdk.Client { return s.client(nil).WithAuthToken(token) }

func (s *site) token(opts *sdk.InstallationTokenOptions) string {
	installation := got(s.app.Apps.FindRepositoryInstallation(s.Context(), owner, name))
	return got(s.app.Apps.CreateInstallationToken(s.Context(), installation.GetID(), opts)).GetToken()
}

func (s *site) comment(ctx context.Context, body string) (*sdk.IssueComment, *sdk.Response, error) {
	return s.api.Issues.CreateComment(ctx, owner, name, s.pull.Number, &sdk.IssueComment{Body: &body})
}

func got[T any](value T, _ *sdk.Response, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// status returns 0 for a call that got no answer.
func status[T any](_ T, response *sdk.Response, _ error) int {
	if response == nil {
		return 0
	}
	return response.StatusCode
}

func TestApp_ChecksItsJWT(t *testing.T) {
	s := newSite(t)
	assert.Equal(t, s.AppSlug, got(s.app.Apps.Get(t.Context(), "")).GetSlug())

	key, err := jwt.ParseRSAPrivateKeyFromPEM(s.PrivateKey())
	require.NoError(t, err)
	sign := func(issuer int64, life time.Duration) string {
		claims := jwt.MapClaims{"iss": issuer, "iat": time.Now().Unix() - 60, "exp": time.Now().Add(life).Unix()}
		text, err := jwt.NewWithClaims(jwt.SigningMethodRS256, claims).SignedString(key)
		require.NoError(t, err)
		return text
	}
	assert.Equal(t, 200, status(s.as(sign(s.AppID, 9*time.Minute)).Apps.Get(t.Context(), "")))
	for _, token := range []string{sign(1, time.Minute), sign(s.AppID, time.Hour), sign(s.AppID, -time.Second), s.token(nil)} {
		assert.Equal(t, 401, status(s.as(token).Apps.Get(t.Context(), "")))
	}
}

func TestInstallationToken_IsLongNarrowAndExpires(t *testing.T) {
	s := newSite(t)
	s.NewRepo(owner+"/other", github.RepoOptions{Private: true})
	s.NewRepo(owner+"/bare", github.RepoOptions{NotInstalled: true})
	assert.Equal(t, 404, status(s.app.Apps.FindRepositoryInstallation(t.Context(), owner, "bare")))
	assert.Equal(t, 200, status(s.api.Repositories.Get(t.Context(), owner, "other")))

	token := s.token(&sdk.InstallationTokenOptions{Repositories: []string{name}, Permissions: &sdk.InstallationPermissions{Contents: new("read")}})
	assert.Regexp(t, `^ghs_\d+_[\w.-]{300,}$`, token)
	s.api = s.as(token)
	assert.Equal(t, 200, status(s.api.Git.GetRef(t.Context(), owner, name, "heads/main")))
	assert.Equal(t, 404, status(s.api.Repositories.Get(t.Context(), owner, "other")))
	assert.Equal(t, 403, status(s.comment(t.Context(), "hello")))

	s.Advance(61 * time.Minute)
	assert.Equal(t, 401, status(s.api.Repositories.Get(t.Context(), owner, name)))
	assert.Equal(t, 200, status(s.as(s.token(nil)).Repositories.Get(t.Context(), owner, name)))
}

func TestRepo_ShowsRightsAndProtection(t *testing.T) {
	s := newSite(t)
	s.repo.Protect("main")
	repo := got(s.as(s.repo.PersonalToken("writer", github.Write)).Repositories.Get(t.Context(), owner, name))
	assert.Equal(t, []any{s.repo.ID, "main", true}, []any{repo.GetID(), repo.GetDefaultBranch(), repo.GetPrivate()})
	assert.Equal(t, map[string]bool{"admin": false, "maintain": false, "push": true, "triage": true, "pull": true}, repo.Permissions)
	assert.Equal(t, 404, status(s.client(nil).Repositories.Get(t.Context(), owner, name)))

	branch := got(s.api.Repositories.GetBranch(t.Context(), owner, name, "main", 0))
	assert.True(t, branch.GetProtected())
	assert.Equal(t, s.repo.Tip("main"), branch.GetCommit().GetSHA())
	for user, want := range map[string]string{"writer": "write", "stranger": "none", github.Maintainer: "admin"} {
		assert.Equal(t, want, got(s.api.Repositories.GetPermissionLevel(t.Context(), owner, name, user)).GetPermission())
	}
}

func TestPull_TestMergeIsStaleUntilAskedFor(t *testing.T) {
	s := newSite(t)
	mergeable := func() []*bool {
		get := func() *bool { return got(s.api.PullRequests.Get(t.Context(), owner, name, 1)).Mergeable }
		return []*bool{get(), get()}
	}
	const ref = "refs/pull/1/merge"
	assert.Equal(t, []*bool{nil, new(true)}, mergeable())

	first := s.repo.Tip(ref)
	s.repo.Commit("main", "edit", file("list", "1\n2\n3\n4\nfive\n"))
	assert.Equal(t, first, s.repo.Tip(ref))
	assert.Equal(t, []*bool{nil, new(true)}, mergeable())
	second := s.repo.Tip(ref)
	assert.NotEqual(t, first, second)

	s.repo.Commit("main", "edit the next line", file("list", "1\ntwo\n3\n4\nfive\n"))
	assert.Equal(t, []*bool{nil, new(false)}, mergeable())
	assert.Equal(t, second, s.repo.Tip(ref))
	_, err := s.pull.Merge()
	assert.ErrorIs(t, err, github.ErrConflict)
}

func TestPulls_AreListedByStateAndByCommit(t *testing.T) {
	s := newSite(t)
	fork := s.repo.Fork("visitor")
	head := fork.Commit("main", "add", file("new", "1"))
	fromFork := s.repo.OpenPull(github.PullOptions{From: fork, Head: "main"})
	base := s.repo.Tip("main")
	merged, err := s.pull.Squash()
	require.NoError(t, err)
	s.repo.DeleteBranch("feature")

	open := got(s.api.PullRequests.List(t.Context(), owner, name, &sdk.PullRequestListOptions{Base: "main"}))
	require.Len(t, open, 1)
	assert.Equal(t, []string{"visitor", "visitor/fleet", head}, []string{*open[0].User.Login, *open[0].Head.Repo.FullName, *open[0].Head.SHA})
	for commit, want := range map[string][]int{merged: {1}, head: {fromFork.Number}, base: nil} {
		var numbers []int
		for _, p := range got(s.api.PullRequests.ListPullRequestsWithCommit(t.Context(), owner, name, commit, nil)) {
			numbers = append(numbers, p.GetNumber())
		}
		assert.Equal(t, want, numbers)
	}
}

func TestComments_ArePagedAndLimited(t *testing.T) {
	s := newSite(t)
	for i := range 150 {
		s.pull.Comment("visitor", fmt.Sprint(i))
	}
	own := got(s.comment(t.Context(), strings.Repeat("é", 65536)))
	assert.Equal(t, []string{"clawup[bot]", "Bot"}, []string{own.GetUser().GetLogin(), own.GetUser().GetType()})
	assert.Equal(t, 422, status(s.comment(t.Context(), strings.Repeat("x", 65537))))
	got(s.api.Issues.EditComment(t.Context(), owner, name, own.GetID(), &sdk.IssueComment{Body: new("edited")}))

	for perPage, want := range map[int][]int{0: {30, 6}, 500: {100, 2}} {
		page, response, err := s.api.Issues.ListComments(t.Context(), owner, name, 1, &sdk.IssueListCommentsOptions{ListOptions: sdk.ListOptions{PerPage: perPage}})
		require.NoError(t, err)
		assert.Equal(t, want, []int{len(page), response.LastPage})
		assert.Contains(t, response.Header.Get("Link"), "<"+s.URL+"/api/v3/repos/")
	}
	comment, err := s.pull.WaitComment(t.Context(), "edited")
	require.NoError(t, err)
	assert.Equal(t, []any{own.GetID(), 1}, []any{comment.ID, comment.Edits})
}

func TestCheckRuns_EnforceLimitsAndAppendAnnotations(t *testing.T) {
	s := newSite(t)
	create := sdk.CreateCheckRunOptions{Name: "plan", HeadSHA: s.pull.Head()}
	got(s.api.Checks.CreateCheckRun(t.Context(), owner, name, create))
	id := got(s.api.Checks.CreateCheckRun(t.Context(), owner, name, create)).GetID()
	assert.Equal(t, 403, status(s.as(s.repo.PersonalToken("admin", github.Admin)).Checks.CreateCheckRun(t.Context(), owner, name, create)))
	update := func(summary string, annotations int, conclusion *string) int {
		output := &sdk.CheckRunOutput{Title: new("title"), Summary: &summary}
		for range annotations {
			output.Annotations = append(output.Annotations, &sdk.CheckRunAnnotation{
				Path: new("list"), StartLine: new(1), EndLine: new(1), AnnotationLevel: new("failure"), Message: new("wrong"),
			})
		}
		return status(s.api.Checks.UpdateCheckRun(t.Context(), owner, name, id, sdk.UpdateCheckRunOptions{Name: "plan", Output: output, Conclusion: conclusion}))
	}
	assert.Equal(t, 422, update(strings.Repeat("é", 32768), 0, nil))
	assert.Equal(t, 422, update("", 51, nil))
	assert.Equal(t, 422, update("", 0, new("fine")))
	assert.Equal(t, 200, update("", 50, nil))
	go update("done", 3, new("failure"))

	run, err := s.repo.WaitCheckRun(t.Context(), s.pull.Head(), "plan")
	require.NoError(t, err)
	assert.Equal(t, []any{"failure", "done", 53}, []any{run.Conclusion, run.Summary, len(run.Annotations)})
	assert.Equal(t, 1, got(s.api.Checks.ListCheckRunsForRef(t.Context(), owner, name, "feature", nil)).GetTotal())
	assert.Equal(t, 2, got(s.api.Checks.ListCheckRunsForRef(t.Context(), owner, name, "feature", &sdk.ListCheckRunsOptions{Filter: new("all")})).GetTotal())
}

func TestDeployments_SpringGitHubsTraps(t *testing.T) {
	s := newSite(t)
	deploy := func(request sdk.DeploymentRequest) int {
		return status(s.api.Repositories.CreateDeployment(t.Context(), owner, name, &request))
	}
	behind := s.pull.Head()
	tip := s.repo.Commit("main", "add", file("new", "1"))
	assert.Equal(t, 202, deploy(sdk.DeploymentRequest{Ref: new("feature")}))
	assert.NotEqual(t, behind, s.pull.Head())
	got(s.api.Checks.CreateCheckRun(t.Context(), owner, name, sdk.CreateCheckRunOptions{Name: "apply", HeadSHA: tip}))
	assert.Equal(t, 409, deploy(sdk.DeploymentRequest{Ref: &tip, AutoMerge: new(false)}))
	assert.Equal(t, 201, deploy(sdk.DeploymentRequest{Ref: &tip, AutoMerge: new(false), RequiredContexts: &[]string{}}))

	listed := got(s.api.Repositories.ListDeployments(t.Context(), owner, name, &sdk.DeploymentsListOptions{SHA: tip}))
	require.Len(t, listed, 1)
	report := func(state string, length int) int {
		request := &sdk.DeploymentStatusRequest{State: &state, Description: new(strings.Repeat("é", length))}
		return status(s.api.Repositories.CreateDeploymentStatus(t.Context(), owner, name, listed[0].GetID(), request))
	}
	assert.Equal(t, []int{201, 422, 201}, []int{report("in_progress", 140), report("success", 141), report("success", 0)})
	assert.Equal(t, "success", got(s.api.Repositories.ListDeploymentStatuses(t.Context(), owner, name, listed[0].GetID(), nil))[0].GetState())
	assert.Len(t, s.repo.Deployments()[0].Statuses, 2)
}

func TestFaults_FailDropAndStallChosenCalls(t *testing.T) {
	s := newSite(t)
	s.ResetCalls()
	s.Inject(github.Fault{Method: http.MethodPost, Path: "/comments$", Times: 1, Status: 502})
	s.Inject(github.Fault{Path: "/comments$", Times: 1, Drop: true})
	stall := s.Inject(github.Fault{Path: "/comments$", Stall: true})

	assert.Equal(t, 502, status(s.comment(t.Context(), "failed")))
	assert.Equal(t, 0, status(s.comment(t.Context(), "dropped")))
	result := make(chan int)
	go func() { result <- status(s.comment(t.Context(), "stalled")) }()
	<-stall.Hit()
	assert.Equal(t, 200, status(s.api.Repositories.Get(t.Context(), owner, name)))
	require.Len(t, s.pull.Comments(), 1)
	assert.Equal(t, "dropped", s.pull.Comments()[0].Body)
	stall.Clear()
	assert.Equal(t, 201, <-result)

	s.SetLatency(20 * time.Millisecond)
	got(s.api.Repositories.Get(t.Context(), owner, name))
	calls := s.Calls()
	require.Len(t, calls, 5)
	assert.Equal(t, []any{"/repos/acme/fleet/issues/1/comments", 502}, []any{calls[0].Path, calls[0].Status})
	assert.GreaterOrEqual(t, calls[4].End.Sub(calls[4].Start), 20*time.Millisecond)
}
