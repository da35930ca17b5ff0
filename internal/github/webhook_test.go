package github_test

import (
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"hash"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/github"
)

// sign signs the body {}.
func sign(algorithm func() hash.Hash, secret string) string {
	mac := hmac.New(algorithm, []byte(secret))
	mac.Write([]byte("{}"))
	return fmt.Sprintf("%x", mac.Sum(nil))
}

func TestOnlyASHA256SignatureByTheSecretPasses(t *testing.T) {
	t.Parallel()
	const modern, old = "X-Hub-Signature-256", "X-Hub-Signature"
	huge := strings.Repeat(" ", github.MaxPayload+1)
	for name, c := range map[string]struct {
		secret, header, signature, body string
		want                            error
	}{
		"right":                   {"s3cret", modern, "sha256=" + sign(sha256.New, "s3cret"), "{}", nil},
		"another secret":          {"s3cret", modern, "sha256=" + sign(sha256.New, "other"), "{}", github.ErrSignature},
		"another body":            {"s3cret", modern, "sha256=" + sign(sha256.New, "s3cret"), "{ }", github.ErrSignature},
		"unsigned":                {"s3cret", modern, "", "{}", github.ErrSignature},
		"SHA-1":                   {"s3cret", old, "sha1=" + sign(sha1.New, "s3cret"), "{}", github.ErrSignature},
		"SHA-1 in the new header": {"s3cret", modern, "sha1=" + sign(sha1.New, "s3cret"), "{}", github.ErrSignature},
		"empty secret":            {"", modern, "sha256=" + sign(sha256.New, ""), "{}", github.ErrSignature},
		"too large":               {"s3cret", modern, "sha256=00", huge, github.ErrTooLarge},
	} {
		r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(c.body))
		r.ContentLength = -1
		r.Header.Set(c.header, c.signature)
		r.Header.Set("X-GitHub-Delivery", "id-1")
		_, err := github.Verify(r, c.secret)
		assert.Equal(t, c.want, err, name)
	}
}

func TestGitHubsOwnPayloadsParse(t *testing.T) {
	t.Parallel()
	shared := os.Getenv("CLAWUP_TEST_SHARED")
	if shared == "" {
		t.Skip("CLAWUP_TEST_SHARED is not set")
	}
	hello := github.Origin{Repo: "Codertocat/Hello-World", Installation: 1, DefaultBranch: "master"}
	want := map[string]github.Event{
		"pull_request.opened":                 github.PullChanged{Origin: hello, Number: 2},
		"pull_request.synchronize":            github.PullChanged{Origin: hello, Number: 2},
		"push":                                github.Pushed{Origin: hello, Branch: "master", Commit: "6113728f27ae82c7b1a177c8d03f9e96e0adf246", Before: "0000000000000000000000000000000000000000"},
		"pull_request.closed":                 github.PullClosed{Origin: hello, Number: 2},
		"issues.labeled":                      github.IssueChanged{Origin: github.Origin{Repo: hello.Repo, DefaultBranch: "master"}, Number: 1},
		"issue_comment.created":               github.IssueChanged{Origin: hello, Number: 1},
		"pull_request_review_comment.created": github.Reviewed{Origin: hello, Number: 2},
		"check_run.rerequested": github.RerunAsked{
			Origin: github.Origin{Repo: "github/hello-world", Installation: 1, DefaultBranch: "master"},
			Check:  "randscape", Run: 4, Commit: "d6fde92930d4715a2b49857d24b940956b26d2d3", By: "octocat",
		},
	}
	files, err := filepath.Glob(filepath.Join(shared, "specs", "github-webhooks", "*.json"))
	require.NoError(t, err)
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".json")
		payload, err := os.ReadFile(file)
		require.NoError(t, err)
		event, _, _ := strings.Cut(name, ".")
		got, err := github.Parse(event, payload)
		if want[name] == nil {
			assert.ErrorIs(t, err, github.ErrIgnored, name)
			continue
		}
		require.NoError(t, err, name)
		assert.Equal(t, want[name], got, name)
		delete(want, name)
	}
	assert.Empty(t, want, "payloads that were not found")
}

func TestEventsThatLeadToNothingAreIgnored(t *testing.T) {
	t.Parallel()
	const repo = `"repository": {"full_name": "acme/fleet"}`
	for _, c := range []struct {
		event, fields string
		wanted        bool
	}{
		{"pull_request", `"action": "edited", "changes": {"title": {"from": "a"}}`, false},
		{"pull_request", `"action": "edited", "changes": {"body": {"from": ""}}`, true},
		{"pull_request", `"action": "edited", "changes": {"base": {"ref": {"from": "a"}}}`, true},
		{"pull_request", `"action": "unlabeled"`, false},
		{"pull_request_review", `"action": "submitted", "review": {"state": "changes_requested", "body": null}`, true},
		{"pull_request_review", `"action": "submitted", "review": {"state": "commented", "body": null}`, false},
		{"pull_request_review", `"action": "submitted", "review": {"state": "commented", "body": "<!-- clawup:test -->"}`, false},
		{"pull_request_review_comment", `"action": "created", "comment": {"body": "A leak.", "user": {"type": "Bot"}}`, true},
		{"pull_request_review_comment", `"action": "created", "comment": {"body": "<!-- clawup:reply -->", "user": {"type": "User"}}`, false},
		{"push", `"ref": "refs/tags/main"`, false},
		{"push", `"ref": "refs/heads/main", "deleted": true`, false},
		{"merge_group", `"action": "destroyed"`, false},
		{"check_run", `"action": "completed"`, false},
		{"check_suite", `"action": "rerequested"`, true},
		{"ping", `"zen": "Keep it logically awesome."`, false},
	} {
		_, err := github.Parse(c.event, []byte("{"+repo+","+c.fields+"}"))
		if c.wanted {
			assert.NoError(t, err, c.fields)
		} else {
			assert.ErrorIs(t, err, github.ErrIgnored, c.fields)
		}
	}
	_, err := github.Parse("push", []byte(`{"ref": "refs/heads/main"}`))
	assert.ErrorContains(t, err, "names no repo")
}

func TestOneEndpointFollowsFromTheOther(t *testing.T) {
	t.Parallel()
	for _, want := range []github.Endpoints{
		{API: "https://api.github.com", Server: "https://github.com"},
		{API: "https://git.acme.example/api/v3", Server: "https://git.acme.example"},
		{API: "https://api.acme.ghe.com", Server: "https://acme.ghe.com"},
	} {
		for _, given := range [][2]string{{want.API + "/", ""}, {"", want.Server + "/"}, {want.API, want.Server}} {
			got, err := github.NewEndpoints(given[0], given[1])
			require.NoError(t, err)
			assert.Equal(t, want, got)
		}
	}
	_, err := github.NewEndpoints("git.acme.example", "")
	assert.ErrorContains(t, err, "GITHUB_API_URL is not an address")
}

func TestRepoAtKnowsOnlyThisGitHub(t *testing.T) {
	t.Parallel()
	endpoints, err := github.NewEndpoints("", "")
	require.NoError(t, err)
	repo, ok := endpoints.RepoAt("https://GitHub.com/Acme/.identities.git/")
	assert.True(t, ok)
	assert.Equal(t, "acme/.identities", repo)
	for _, url := range []string{"https://github.com.example/acme/x", "https://github.com/acme/..", "https://github.com/acme/x/../y", "http://github.com/acme/x"} {
		_, ok := endpoints.RepoAt(url)
		assert.False(t, ok, url)
	}
}
