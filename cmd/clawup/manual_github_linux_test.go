package main_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fake/browser"
	fakegithub "github.com/clawup/clawup/internal/fake/github"
	fakehost "github.com/clawup/clawup/internal/fake/host"
)

// cloudReader also has an empty repo on GitHub, and a Hetzner project.
type cloudReader struct {
	*reader
	github   *fakegithub.Server
	repo     *fakegithub.Repo
	cloud    *fakehost.Cloud
	services []string // the stand-ins' addresses, and no credential
}

func newCloudReader(t *testing.T, options fakegithub.RepoOptions) *cloudReader {
	gh, err := fakegithub.Start()
	require.NoError(t, err)
	t.Cleanup(gh.Close)
	gh.NewOrg("acme")
	r := &cloudReader{reader: newReader(t), github: gh, repo: gh.NewRepo("acme/fleet", options), cloud: fakehost.Start(t)}
	r.services = slices.DeleteFunc(r.cloud.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "HCLOUD_TOKEN=") })
	r.services = append(r.services, "GITHUB_SERVER_URL="+gh.URL, "GITHUB_API_URL="+gh.URL, "AWS_EC2_METADATA_DISABLED=true")
	r.env = append(r.env, r.services...)
	r.own = []string{"https://github.com/acme/fleet.git", r.repo.CloneURL, "YOUR-HETZNER-TOKEN", r.cloud.Token}
	login := base64.StdEncoding.EncodeToString([]byte("ada:" + r.repo.PersonalToken("ada", fakegithub.Write)))
	// ALL_PROXY leads to the hosts alone, so Git must not take it.
	config := fmt.Sprintf("[user]\nname = Ada\nemail = ada@example.com\n[http]\nproxy =\nextraHeader = Authorization: Basic %s\n", login)
	require.NoError(t, os.WriteFile(filepath.Join(r.home, ".gitconfig"), []byte(config), 0o600))

	var pull *fakegithub.Pull
	r.acts = map[string]func(){
		"open a pull request": func() { pull = r.repo.OpenPull(fakegithub.PullOptions{Head: "shorter", Author: "ada"}) },
		"read the plan": func() {
			require.NoError(t, gh.Wait(r.ctx, func() bool { return len(pull.Comments()) > 0 }))
			r.seen = pull.Comments()[0].Body
		},
		"merge": func() {
			_, err := pull.Merge()
			require.NoError(t, err)
		},
	}
	return r
}

// followToRemoval expects the page to leave nothing that costs money.
func (r *cloudReader) followToRemoval(path string) {
	r.follow(path)
	assert.Empty(r.t, r.cloud.API.Servers())
	assert.Empty(r.t, r.cloud.API.Volumes())
}

// runWorkflow runs the step of a workflow in the reader's repo, with its permissions and the secrets that it names.
func (r *cloudReader) runWorkflow(name, event string) {
	workflows, temp := filepath.Join(r.dir, ".github/workflows"), r.t.TempDir()
	payload := filepath.Join(temp, "event.json")
	require.NoError(r.t, os.WriteFile(payload, r.github.LastEvent(event), 0o600))
	step := exec.CommandContext(r.ctx, build(r.t), "action")
	step.Env = slices.Concat(r.services, []string{
		"GITHUB_ACTIONS=true", "GITHUB_EVENT_NAME=" + event, "GITHUB_EVENT_PATH=" + payload, "GITHUB_REPOSITORY=" + r.repo.FullName,
		"GITHUB_RUN_ID=1", "RUNNER_TEMP=" + temp, "INPUT_TOKEN=" + r.repo.WorkflowToken(fakegithub.JobPermissions(os.DirFS(workflows), name), false),
	})
	workflow, err := os.ReadFile(filepath.Join(workflows, name))
	require.NoError(r.t, err)
	for _, input := range regexp.MustCompile(`([\w-]+): \$\{\{ secrets\.(\w+) }}`).FindAllStringSubmatch(string(workflow), -1) {
		value, _ := os.ReadFile(filepath.Join(r.home, "clawup-secrets", input[2])) // one that is not set is empty
		step.Env = append(step.Env, "INPUT_"+strings.ToUpper(strings.ReplaceAll(input[1], "-", "_"))+"="+strings.TrimSpace(string(value)))
	}
	r.see(step)
}

func TestManual_WithTheAction(t *testing.T) {
	t.Parallel()
	r := newCloudReader(t, fakegithub.RepoOptions{Private: true})
	const gh = "#!/bin/sh\n[ \"$1 $2 $4\" = 'secret set --env' ] && mkdir -p ~/\"$5\" && cat >~/\"$5/$3\"\n"
	require.NoError(t, os.Mkdir(filepath.Join(r.home, "bin"), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(r.home, "bin/gh"), []byte(gh), 0o755))
	r.acts["run the plan workflow"] = func() { r.runWorkflow("clawup-plan.yml", "pull_request") }
	r.acts["run the deploy workflow"] = func() { r.runWorkflow("clawup-deploy.yml", "push") }
	r.followToRemoval("docs/first-fleet-action.md")
}

func TestManual_WithTheApp(t *testing.T) {
	t.Parallel()
	r := newCloudReader(t, fakegithub.RepoOptions{Private: true, NotInstalled: true})
	var app atomic.Pointer[url.URL]
	app.Store(&url.URL{})
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(request *httputil.ProxyRequest) { request.SetURL(app.Load()) }})
	t.Cleanup(proxy.Close)
	r.own = append(r.own, "https://clawup.example.com", proxy.URL, "127.0.0.1:8080", "127.0.0.1:0")
	r.acts["confirm in the browser"] = func() {
		r.run = func(create *exec.Cmd) {
			browser.New(t, &http.Client{}).Open(r.start(create, `(http://\S+state=\w+)`)).Submit(0)
			require.NoError(t, create.Wait())
			r.repo.Install()
		}
	}
	r.acts["leave it running"] = func() {
		r.run = func(serve *exec.Cmd) {
			serve.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			app.Store(&url.URL{Scheme: "http", Host: r.start(serve, `serving address=(\S+)`)})
			stop := sync.OnceFunc(func() {
				assert.NoError(t, syscall.Kill(-serve.Process.Pid, syscall.SIGINT))
				assert.NoError(t, serve.Wait())
			})
			r.acts["stop the App"] = stop
			t.Cleanup(stop)
		}
	}
	r.acts["wait for the apply"] = func() {
		apply, err := r.repo.WaitCheckRun(r.ctx, r.repo.Tip("main"), "clawup/apply")
		require.NoError(t, err)
		require.Equal(t, "success", apply.Conclusion, apply.Summary)
	}
	r.followToRemoval("docs/first-fleet-app.md")
}
