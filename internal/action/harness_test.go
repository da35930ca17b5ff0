package action_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/action"
	"github.com/clawup/clawup/internal/controller"
	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	fake "github.com/clawup/clawup/internal/fake/github"
	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/secret"
)

const (
	modelKey   = "a key for the model"
	sealedText = "{\r\n  first line, 100% secret\r\n  second line\r\n}"
)

// world is a fleet repo whose jobs have the permissions of the example workflows.
type world struct {
	t      *testing.T
	github *fake.Server
	repo   *fake.Repo
	key    *secret.Key
	cloud  *fakehost.Cloud
	env    []string // of the jobs that have secrets
	runs   int
}

func file(path, text string) fake.Files { return fake.Files{path: fake.Text(text)} }

func manifest(agents ...string) string {
	text := fakefleet.Header + "agents:\n"
	for _, name := range agents {
		text += "  - {name: " + name + ", identity: ./eng}\n"
	}
	return text
}

func newWorld(t *testing.T, private bool, agents ...string) *world {
	t.Parallel()
	gh, err := fake.Start()
	require.NoError(t, err)
	t.Cleanup(gh.Close)
	w := &world{t: t, github: gh, repo: gh.NewRepo("acme/fleet", fake.RepoOptions{Private: private})}
	w.key, err = secret.GenerateKey()
	require.NoError(t, err)
	secrets := secret.NewFile(w.key)
	require.NoError(t, secrets.Set("SERVICE_ACCOUNT", sealedText))
	files, err := fake.FilesOf(fakefleet.Small().With("clawup.yaml", manifest(agents...)).With("secrets.yaml", string(secrets.Marshal())).FS())
	require.NoError(t, err)
	w.repo.Commit("main", "Start the fleet", files)
	w.env = []string{"INPUT_KEY=" + w.key.Reveal(), "CLAWUP_SECRET_ANTHROPIC_API_KEY=" + modelKey}
	return w
}

func (w *world) withCloud() *world {
	w.cloud = fakehost.Start(w.t)
	w.env = append(w.env, "INPUT_HCLOUD_TOKEN="+w.cloud.Token, "HCLOUD_ENDPOINT="+w.cloud.URL)
	return w
}

func (w *world) host(agent string) *fakehost.Host { return w.cloud.Host("team-" + agent + "-fsn1") }

func (w *world) soul(agent string) string {
	text, err := w.host(agent).ReadFile(agent, "SOUL.md")
	require.NoError(w.t, err)
	return text
}

func (w *world) open(branch string, files fake.Files) *fake.Pull {
	w.repo.Commit(branch, "Change the fleet", files)
	return w.repo.OpenPull(fake.PullOptions{Head: branch})
}

func (w *world) token(workflow string, readOnly bool) string {
	return "INPUT_TOKEN=" + w.repo.WorkflowToken(fake.JobPermissions(os.DirFS("../../action/workflows"), "clawup-"+workflow+".yml"), readOnly)
}

// result is what the runner has after a step. The log is without the lines that set masks.
type result struct {
	failed       bool
	log, summary string
	masks        []string
	outputs      map[string]string
}

func (r result) String() string { return r.log + r.summary }

// run handles the newest event of this name. Later variables replace earlier ones.
func (w *world) run(event string, env ...string) result {
	if event == "schedule" || event == "workflow_dispatch" {
		return w.replay(event, []byte("{}"), env...)
	}
	return w.replay(event, w.github.LastEvent(event), env...)
}

func (w *world) replay(event string, payload []byte, env ...string) result {
	w.t.Helper()
	dir := w.t.TempDir()
	path := func(name string) string { return filepath.Join(dir, name) }
	require.NoError(w.t, os.WriteFile(path("event"), payload, 0o600))
	job := append([]string{w.token("deploy", false)}, w.env...)
	switch event {
	case "pull_request", "merge_group":
		job = []string{w.token("plan", false)}
	case "issue_comment":
		job[0] = w.token("command", false)
	}
	w.runs++
	var log strings.Builder
	earlier := len(w.github.Calls())
	err := action.Run(w.t.Context(), action.Config{
		Environ: slices.Concat([]string{
			"GITHUB_ACTIONS=true", "GITHUB_EVENT_NAME=" + event, "GITHUB_EVENT_PATH=" + path("event"), "GITHUB_REPOSITORY=acme/fleet",
			fmt.Sprint("GITHUB_RUN_ID=", w.runs), "GITHUB_API_URL=" + w.github.URL, "GITHUB_SERVER_URL=" + w.github.URL, "RUNNER_TEMP=" + dir,
			"GITHUB_OUTPUT=" + path("outputs"), "GITHUB_STEP_SUMMARY=" + path("summary"), "AWS_EC2_METADATA_DISABLED=true",
		}, job, env),
		Stdout: &log, Pause: time.Millisecond,
		Controller: func(c *controller.Config) {
			if w.cloud != nil {
				c.Dial, c.Patience = w.cloud.Dial, reconcile.Patience{Reach: time.Second}
			}
		},
	})
	if err != nil {
		require.ErrorIs(w.t, err, action.ErrFailed)
	}
	r := result{failed: err != nil, summary: read(w.t, path("summary")), outputs: outputsIn(w.t, path("outputs"))}
	for line := range strings.Lines(log.String()) {
		if mask, ok := strings.CutPrefix(line, "::add-mask::"); ok {
			r.masks = append(r.masks, strings.TrimSuffix(mask, "\n"))
			continue
		}
		require.Regexp(w.t, `^(clawup: |::(error|warning|notice) [^:]*::)[^\r]*$`, line)
		require.NotContains(w.t, line, "##[")
		r.log += line
	}
	calls := w.github.Calls()
	w.assertNoLeak(r, calls[min(earlier, len(calls)):])
	return r
}

func (w *world) pass(event string, env ...string) result {
	w.t.Helper()
	r := w.run(event, env...)
	require.False(w.t, r.failed, r.String())
	return r
}

func (w *world) fail(event, why string, env ...string) result {
	w.t.Helper()
	r := w.run(event, env...)
	require.True(w.t, r.failed, r.String())
	require.Contains(w.t, r.String(), why)
	return r
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func outputsIn(t *testing.T, path string) map[string]string {
	outputs := map[string]string{}
	for line := range strings.Lines(read(t, path)) {
		name, value, ok := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		require.True(t, ok, line)
		outputs[name] = value
	}
	return outputs
}
