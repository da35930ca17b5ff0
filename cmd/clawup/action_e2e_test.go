//go:build e2e && linux

package main_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/action/workflows"
	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	fakegithub "github.com/clawup/clawup/internal/fake/github"
	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/secret"
)

const exampleWorkflows = "../../action/workflows"

func TestWorkflowsPassActionlint(t *testing.T) {
	dir := t.TempDir()
	fitted := fakefleet.Repo(workflows.Files("acme/tools@v2", "release/c++"))
	require.NoError(t, os.CopyFS(dir, fitted.FS()))
	files, err := filepath.Glob(exampleWorkflows + "/*.yml")
	require.NoError(t, err)
	require.Len(t, files, len(fitted)+3, "and those for work repos and tickets")
	for path, text := range fitted {
		assert.NotRegexp(t, `clawup/clawup|\[main\]`, text)
		files = append(files, filepath.Join(dir, path))
	}
	out, err := exec.Command("actionlint", files...).CombinedOutput()
	require.NoError(t, err, string(out))
}

// actRunner runs workflows with act, as processes of this machine. TestMain has cut off the network.
type actRunner struct {
	t           *testing.T
	github      *fakegithub.Server
	repo        *fakegithub.Repo
	dir, source string
	flags       []string
	runs        int
}

// cacheAction stands in for actions/cache, with a folder.
func cacheAction(script string) string {
	return `inputs: {path: {}, key: {}}
outputs: {cache-hit: {value: "${{ steps.copy.outputs.hit }}"}}
runs:
  using: composite
  steps:
    - id: copy
      shell: bash
      env: {FILE: "${{ inputs.path }}", KEY: "${{ inputs.key }}"}
      run: ` + script + "\n"
}

func newActRunner(t *testing.T) *actRunner {
	gh, err := fakegithub.Start()
	require.NoError(t, err)
	t.Cleanup(gh.Close)
	a := &actRunner{t: t, github: gh, repo: gh.NewRepo("acme/fleet", fakegithub.RepoOptions{}), dir: t.TempDir(), source: t.TempDir()}
	out, err := exec.Command("sh", "-c", `cd ../.. && cp -r action.yml action "$0"`, a.source).CombinedOutput()
	require.NoError(t, err, string(out))
	require.NoError(t, os.CopyFS(a.dir, fakefleet.Repo{
		"cache/restore/action.yml": cacheAction(`if install -D "$STORE/$KEY" "$FILE"; then echo hit=true >>"$GITHUB_OUTPUT"; fi`),
		"cache/save/action.yml":    cacheAction(`install -D "$FILE" "$STORE/$KEY"`),
		"empty/.keep":              "",
	}.FS()))
	a.flags = []string{
		"-C", filepath.Join(a.dir, "empty"), "-P", "ubuntu-latest=-self-hosted", "--container-daemon-socket", "-", "--action-offline-mode",
		"--no-cache-server", "--cache-server-addr", "127.0.0.1", "--artifact-server-addr", "127.0.0.1", "--action-cache-path", filepath.Join(a.dir, "act"),
		"--local-repository", workflows.Action + "=" + a.source, "--local-repository", "actions/cache@v5=" + filepath.Join(a.dir, "cache"),
	}
	a.setenv("GITHUB_API_URL="+gh.URL, "GITHUB_SERVER_URL="+gh.URL, "GITHUB_REPOSITORY=acme/fleet", "STORE="+filepath.Join(a.dir, "store"))
	return a
}

func (a *actRunner) setenv(variables ...string) {
	for _, variable := range variables {
		a.flags = append(a.flags, "--env", variable)
	}
}

func (a *actRunner) commit(repo *fakegithub.Repo, branch string, files fakefleet.Repo) {
	converted, err := fakegithub.FilesOf(files.FS())
	require.NoError(a.t, err)
	repo.Commit(branch, "Change the fleet", converted)
}

// release publishes the program under the version that the examples name.
func (a *actRunner) release(binary string) {
	program, err := os.ReadFile(binary)
	require.NoError(a.t, err)
	var archive bytes.Buffer
	zipped, err := gzip.NewWriterLevel(&archive, gzip.NoCompression)
	require.NoError(a.t, err)
	packed := tar.NewWriter(zipped)
	require.NoError(a.t, packed.WriteHeader(&tar.Header{Name: "clawup", Mode: 0o755, Size: int64(len(program))}))
	_, err = packed.Write(program)
	require.NoError(a.t, err)
	require.NoError(a.t, packed.Close())
	require.NoError(a.t, zipped.Close())

	name, tag, _ := strings.Cut(workflows.Action, "@")
	home, asset := a.github.NewRepo(name, fakegithub.RepoOptions{}), "clawup_linux_"+runtime.GOARCH+".tar.gz"
	home.Publish(tag, asset, archive.Bytes())
	home.Publish(tag, "checksums.txt", fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(archive.Bytes()), asset))
}

// run runs a workflow on the newest event of a name, with a token that has the permissions which the workflow asks for.
func (a *actRunner) run(workflow, event string, readOnly bool, flags ...string) (log string, err error) {
	payload := []byte("{}")
	if event != "schedule" && event != "workflow_dispatch" {
		payload = a.github.LastEvent(event)
	}
	return a.runOn(payload, workflow, event, readOnly, flags...)
}

func (a *actRunner) runOn(payload []byte, workflow, event string, readOnly bool, flags ...string) (log string, err error) {
	workflow, err = filepath.Abs(workflow)
	require.NoError(a.t, err)
	token := a.repo.WorkflowToken(fakegithub.JobPermissions(os.DirFS(filepath.Dir(workflow)), filepath.Base(workflow)), readOnly)
	eventFile := filepath.Join(a.dir, "event.json")
	require.NoError(a.t, os.WriteFile(eventFile, payload, 0o600))
	a.runs++
	cmd := exec.CommandContext(a.t.Context(), "act", slices.Concat(
		[]string{event, "-W", workflow, "-e", eventFile, "-s", "GITHUB_TOKEN=" + token, "--env", fmt.Sprint("GITHUB_RUN_ID=", a.runs)}, a.flags, flags)...)
	cmd.Env = append(os.Environ(), "ACT_DISABLE_VERSION_CHECK=1", "XDG_CONFIG_HOME="+a.dir, "DOCKER_HOST=unix://"+a.dir+"/none")
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (a *actRunner) pass(example, event string, flags ...string) string {
	a.t.Helper()
	log, err := a.run(exampleWorkflows+"/clawup-"+example+".yml", event, false, flags...)
	require.NoError(a.t, err, log)
	return log
}

func TestExampleWorkflowsUnderAct(t *testing.T) {
	a, cloud := newActRunner(t), fakehost.Start(t)
	a.release(build(t))
	a.setenv("HCLOUD_ENDPOINT="+cloud.URL, "ALL_PROXY="+cloud.Proxy, "no_proxy=127.0.0.1")
	key, err := secret.GenerateKey()
	require.NoError(t, err)
	const modelKey = "the-key-of-the-model"
	sealed := secret.NewFile(key)
	require.NoError(t, sealed.Set("ANTHROPIC_API_KEY", modelKey))
	secrets := []string{"-s", "CLAWUP_KEY=" + key.Reveal(), "-s", "HCLOUD_TOKEN=" + cloud.Token}
	a.commit(a.repo, "main", fakefleet.Small().With("secrets.yaml", string(sealed.Marshal())))

	a.commit(a.repo, "edit", fakefleet.Repo{"eng/SOUL.md": "Be brief.\n"})
	pull := a.repo.OpenPull(fakegithub.PullOptions{Head: "edit"})
	log := a.pass("plan", "pull_request")
	assert.Contains(t, log, "whose checksum is right")
	require.Len(t, pull.Comments(), 1, log)
	assert.Contains(t, pull.Comments()[0].Body, "+Be brief.")

	_, err = pull.Merge()
	require.NoError(t, err)
	log = a.pass("deploy", "push", secrets...)
	soul, err := cloud.Host("team-agent-eng-fsn1").ReadFile("agent-eng", "SOUL.md")
	require.NoError(t, err, log)
	assert.Equal(t, "Be brief.\n", soul)
	assert.Contains(t, log, "1 agent created")
	assert.NotContains(t, log, modelKey)
	assert.Contains(t, a.pass("deploy", "schedule", secrets...), "No drift")

	pull.Comment(fakegithub.Maintainer, "/Clawup apply\r\n")
	a.pass("command", "issue_comment", secrets...)
	require.Len(t, pull.Comments(), 4, "the plan, the apply, the command and its answer")
	assert.Contains(t, pull.Comments()[3].Body, "The fleet is up to date")

	fork := a.repo.Fork("stranger")
	a.commit(fork, "main", fakefleet.Repo{"eng/SOUL.md": "A stranger's rule.\n"})
	pull = a.repo.OpenPull(fakegithub.PullOptions{From: fork, Head: "main"})
	log, err = a.run(exampleWorkflows+"/clawup-plan.yml", "pull_request", true)
	require.NoError(t, err, log)
	assert.Regexp(t, `(?s)Summary.*\+A stranger's rule\.`, log)
	assert.Empty(t, pull.Comments())

	a.commit(fork, "main", fakefleet.Repo{"clawup.yaml": "agents: 1\n"})
	log, err = a.run(exampleWorkflows+"/clawup-plan.yml", "pull_request", true)
	require.Error(t, err, log)
	assert.Contains(t, log, "::error file=clawup.yaml")
}

func TestActionBuildsOnceFromSourceAndHandsOnItsOutputs(t *testing.T) {
	a := newActRunner(t)
	// The real source would be compiled anew at its path under act, which takes minutes. This one hands over to the program.
	require.NoError(t, os.CopyFS(a.source, fakefleet.Repo{
		"go.mod": "module example.com/small\n", "go.sum": "", "identities/.keep": "", "internal/.keep": "",
		"cmd/clawup/main.go": fmt.Sprintf("package main\nimport (\"os\"; \"syscall\")\nfunc main() { panic(syscall.Exec(%q, os.Args, os.Environ())) }\n", build(t)),
	}.FS()))
	a.commit(a.repo, "main", fakefleet.Small())
	a.commit(a.repo, "grow", fakefleet.Small().Append("clawup.yaml", "  - {name: ops, identity: ./eng}\n"))
	a.repo.OpenPull(fakegithub.PullOptions{Head: "grow"})

	workflow := filepath.Join(a.dir, "outputs.yml")
	require.NoError(t, os.WriteFile(workflow, []byte(workflows.Files(workflows.Action, "main")[".github/workflows/clawup-plan.yml"]+`        id: clawup
        with: {binary: "${{ vars.BINARY }}"}
      - if: steps.clawup.outputs.has-changes == 'true' && fromJSON(steps.clawup.outputs.cost-change).EUR > 1
        env: {AGENT: "${{ fromJSON(steps.clawup.outputs.plan-json).changes[0].agent }}"}
        run: echo "it pays for $AGENT"
`), 0o600))
	run := func(flags ...string) string {
		log, err := a.run(workflow, "pull_request", false, flags...)
		require.NoError(t, err, log)
		assert.Contains(t, log, "it pays for ops")
		return log
	}
	assert.NotContains(t, run(), "Using an earlier build")
	assert.Contains(t, run(), "Using an earlier build")
	kept, err := filepath.Glob(filepath.Join(a.dir, "store", "*"))
	require.NoError(t, err)
	require.Len(t, kept, 1)
	assert.NotContains(t, run("--var", "BINARY="+kept[0]), "built from source")
}
