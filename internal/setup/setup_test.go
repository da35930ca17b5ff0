package setup

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fake/browser"
	fake "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/server"
)

func options(t *testing.T) (*fake.Server, Options) {
	gh, err := fake.Start()
	require.NoError(t, err)
	t.Cleanup(gh.Close)
	gh.NewOrg("acme")
	gh.NewRepo("acme/fleet", fake.RepoOptions{NotInstalled: true})
	return gh, Options{
		GitHub: github.Endpoints{API: gh.URL, Server: gh.URL}, Repos: []string{"acme/fleet"}, URL: "clawup.example.com",
		Dir: filepath.Join(t.TempDir(), "my $app"),
	}
}

// begin returns the first page, and a function that waits for the end.
func begin(ctx context.Context, t *testing.T, o Options) (browser.Page, func() (Result, error)) {
	f, err := Start(ctx, o)
	require.NoError(t, err)
	var result Result
	ended := make(chan struct{})
	go func() {
		result, err = f.Wait(ctx)
		close(ended)
	}()
	return browser.New(t, nil).Open(f.Page()), func() (Result, error) {
		<-ended
		return result, err
	}
}

func read(t *testing.T, path ...string) string {
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(data)
}

func TestCreate_SavesWhatServeReads(t *testing.T) {
	gh, o := options(t)
	page, wait := begin(t.Context(), t, o)
	require.Len(t, page.Forms, 1)
	assert.Equal(t, gh.URL+"/apps/clawup-acme/installations/new", page.Submit(0).URL)
	result, err := wait()
	require.NoError(t, err)
	assert.Empty(t, result.Notes)
	assert.Equal(t, "https://clawup.example.com/api/github/hook", result.Webhook)
	assert.Empty(t, result.Surplus())
	for _, need := range github.Needs {
		assert.Empty(t, result.Lacks(need))
	}
	assert.Contains(t, page.Forms[0].Fields.Get("manifest"), `"public":false`)

	entries, err := os.ReadDir(o.Dir)
	require.NoError(t, err)
	assert.Len(t, entries, 5)
	for _, entry := range entries {
		info, err := entry.Info()
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o600), info.Mode(), entry.Name())
	}
	env := secret.ParseDotenv(EnvFile, []byte(read(t, o.Dir, EnvFile)), new(problem.List))
	config, err := server.FromEnv(func(name string) string {
		return map[bool]string{true: o.Dir, false: env[name]}[name == "CLAWUP_DATA_DIR"]
	})
	require.NoError(t, err)
	assert.Equal(t, []any{gh.AppID, gh.WebhookSecret, o.Repos, o.GitHub}, []any{config.AppID, config.WebhookSecret, config.Repos, config.GitHub})
	assert.Equal(t, []string{fake.ClientID, gh.ClientSecret, result.Webhook}, []string{config.ClientID, config.ClientSecret, config.URL + server.HookPath})
	assert.Contains(t, page.Forms[0].Fields.Get("manifest"), `"callback_urls":["`+config.URL+`/dashboard/callback"]`)

	key, err := exec.Command("sh", "-c", `. "$0" && cat "$CLAWUP_APP_PRIVATE_KEY_FILE"`, filepath.Join(o.Dir, EnvFile)).Output()
	require.NoError(t, err)
	assert.Equal(t, gh.PrivateKey(), key)

	_, err = Start(t.Context(), o)
	assert.ErrorContains(t, err, "already holds app.pem")
}

func TestCreate_ForAPersonAsksForNoOrganisationPermission(t *testing.T) {
	gh, o := options(t)
	o.Repos = []string{gh.NewRepo("someone/fleet", fake.RepoOptions{}).FullName}
	page, wait := begin(t.Context(), t, o)
	require.Len(t, page.Forms, 1)
	assert.True(t, strings.HasPrefix(page.Forms[0].Action, gh.URL+"/settings/apps/new?state="))
	page.Submit(0)
	result, err := wait()
	require.NoError(t, err)
	assert.NotContains(t, result.Permissions, "members")
	require.Len(t, result.Notes, 1, "the browser was logged in as somebody else")
	assert.Contains(t, result.Notes[0], "Transfer it to someone")
}

func TestCreate_OnAnOldEnterpriseServer(t *testing.T) {
	_, o := options(t)
	gh, _ := fake.StartEnterprise(10, false)
	defer gh.Close()
	gh.NewOrg("acme")

	o.GitHub = github.Endpoints{API: gh.URL, Server: gh.URL}
	_, err := Start(t.Context(), o)
	require.ErrorContains(t, err, "is not GitHub's API")

	o.GitHub.API += "/api/v3"
	page, wait := begin(t.Context(), t, o)
	require.Len(t, page.Forms, 2, "the server does not tell a stranger what acme is")
	install := page.Submit(0)
	assert.Equal(t, gh.URL+"/github-apps/clawup-acme/installations/new", install.URL)
	assert.Equal(t, http.StatusOK, install.Status)
	result, err := wait()
	require.NoError(t, err)
	assert.NotContains(t, result.Events, "merge_group")
}

func TestCreate_TakesOnlyItsOwnState(t *testing.T) {
	gh, o := options(t)
	ctx, stop := context.WithCancel(t.Context())
	page, wait := begin(ctx, t, o)
	var manifest struct {
		Redirect string `json:"redirect_url"`
	}
	require.NoError(t, json.Unmarshal([]byte(page.Forms[0].Fields.Get("manifest")), &manifest))
	root, _, _ := strings.Cut(page.URL, "?")
	for _, address := range []string{root, manifest.Redirect + "?code=abc", manifest.Redirect + "?code=abc&state=other"} {
		assert.Equal(t, http.StatusForbidden, browser.New(t, nil).Open(address).Status)
	}
	stop()
	_, err := wait()
	assert.ErrorIs(t, err, context.Canceled)
	assert.Len(t, gh.Calls(), 1, "only the account was looked up")
	_, err = Start(t.Context(), o)
	assert.NoError(t, err, "it can be run again")
}

func TestCreate_AReloadTriesAgainAfterGitHubFails(t *testing.T) {
	gh, o := options(t)
	gh.Inject(fake.Fault{Path: "/conversions", Status: http.StatusBadGateway, Times: 1})
	page, wait := begin(t.Context(), t, o)
	failed := page.Submit(0)
	assert.Contains(t, failed.Text, "Reload")
	assert.Equal(t, "Install clawup-acme\n", browser.New(t, nil).Open(failed.URL).Text)
	_, err := wait()
	assert.NoError(t, err)
}

func TestCreate_CtrlCDoesNotLoseCredentialsOnTheirWay(t *testing.T) {
	gh, o := options(t)
	slow := gh.Inject(fake.Fault{Path: "/conversions", StallReply: true})
	ctx, stop := context.WithCancel(t.Context())
	page, wait := begin(ctx, t, o)
	go func() {
		<-slow.Hit()
		stop()
		slow.Clear()
	}()
	page.Submit(0)
	_, err := wait()
	require.NoError(t, err)
	assert.Equal(t, string(gh.PrivateKey()), read(t, o.Dir, keyFile))
}

func TestCreate_KeepsBothWhenAFileAppearsMeanwhile(t *testing.T) {
	gh, o := options(t)
	page, wait := begin(t.Context(), t, o)
	require.NoError(t, os.WriteFile(filepath.Join(o.Dir, secretFile), []byte("another App's"), 0o600))
	page.Submit(0)
	result, err := wait()
	require.NoError(t, err)
	assert.Equal(t, "another App's", read(t, o.Dir, secretFile))
	assert.NoFileExists(t, filepath.Join(o.Dir, keyFile))
	assert.Equal(t, gh.WebhookSecret+"\n", read(t, result.Dir, secretFile))
	assert.Contains(t, read(t, result.Dir, EnvFile), filepath.Join(result.Dir, keyFile))
	assert.Len(t, result.Notes, 1)
}

func TestCreate_InAGitWorkTreeOnlyWhenAskedAndIgnored(t *testing.T) {
	_, o := options(t)
	home := t.TempDir()
	repo, err := git.PlainInit(home, false)
	require.NoError(t, err)
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	o.Dir = ""
	_, err = Start(t.Context(), o)
	require.ErrorContains(t, err, "is in a Git work tree")

	o.Dir = home
	require.NoError(t, os.WriteFile(filepath.Join(home, FleetKeyFile), []byte("mine"), 0o600))
	page, wait := begin(t.Context(), t, o)
	page.Submit(0)
	_, err = wait()
	require.NoError(t, err)
	assert.Equal(t, "mine", read(t, home, FleetKeyFile))
	tree, err := repo.Worktree()
	require.NoError(t, err)
	status, err := tree.Status()
	require.NoError(t, err)
	assert.Equal(t, "?? .gitignore\n", status.String())
}

func TestStart_RefusesBeforeGitHubIsAsked(t *testing.T) {
	for want, spoil := range map[string]func(*Options){
		"serves one account":    func(o *Options) { o.Repos = []string{"acme/a", "other/b"} },
		"not a repo's name":     func(o *Options) { o.Repos = []string{"acme/fleet.git"} },
		"at most 34":            func(o *Options) { o.Name = strings.Repeat("n", 35) },
		"--url is not":          func(o *Options) { o.URL = "" },
		"a quote":               func(o *Options) { o.Dir += "'s" },
		"that you can write to": func(o *Options) { o.Dir = filepath.Join(os.DevNull, "app") },
	} {
		gh, o := options(t)
		spoil(&o)
		_, err := Start(t.Context(), o)
		assert.ErrorContains(t, err, want)
		assert.Empty(t, gh.Calls())
	}
}

func TestWebhookURL(t *testing.T) {
	hosted, own := github.Endpoints{Server: "https://github.com"}, github.Endpoints{Server: "https://git.example.com"}
	for _, public := range []string{"a.example", " https://a.example/ ", "HTTPS://a.example/api/github/hook", "a.example/api/github/hook/"} {
		got, err := webhookURL(public, hosted)
		require.NoError(t, err)
		assert.Equal(t, "https://a.example/api/github/hook", got)
	}
	for _, public := range []string{"10.0.0.5", "100.64.1.1", "[fd00::1]", "clawup:8080", "box.local", "ci.corp.Internal", "http://a.example/x"} {
		_, err := webhookURL(public, hosted)
		assert.Error(t, err, public)
		got, err := webhookURL(public, own)
		assert.NoError(t, err, public)
		assert.True(t, strings.HasSuffix(got, public+server.HookPath), got)
	}
	for _, public := range []string{"localhost:8080", "https://127.0.0.1", "[::1]", "0.0.0.0", "ftp://a.example", "u:hunter2@a.example", "a.example?t=hunter2"} {
		_, err := webhookURL(public, own)
		require.Error(t, err, public)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
