//go:build e2e || long

package reconcile_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	fakehost "github.com/clawup/clawup/internal/fake/host"
	fleetfile "github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/release"
)

const homeDir = "/var/lib/clawup/home/"

// engWith is a repo whose one agent, eng, has these lines in its entry.
func engWith(lines ...string) fakefleet.Repo {
	return fakefleet.Small().Append("clawup.yaml", "    "+strings.Join(append(lines, "name: eng"), "\n    ")+"\n")
}

// render gives each secret that has no value yet one that holds its name.
func (f *fleet) render(repo fakefleet.Repo) *release.Release {
	f.t.Helper()
	_, set, problems := release.Load(f.t.Context(), fleetfile.Tree{FS: repo.FS()}, nil)
	require.NoError(f.t, problems.Err())
	for _, s := range set.Releases[0].Secrets {
		if f.secrets[s.Name] == "" {
			f.secrets[s.Name] = "value of " + s.Name
		}
	}
	return set.Releases[0]
}

func (f *fleet) shell(command string) string {
	f.t.Helper()
	output, err := f.host("eng").Shell(command)
	require.NoError(f.t, err)
	return output
}

// list names what a folder of eng's host holds.
func (f *fleet) list(dir string) (names []string) {
	entries, _ := os.ReadDir(f.host("eng").Path(dir))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func (f *fleet) replaceMachine() {
	provider := f.Clouds["hetzner"]
	inventory, err := provider.Observe(f.t.Context(), fleetID)
	require.NoError(f.t, err)
	require.NoError(f.t, provider.DeleteMachine(f.t.Context(), inventory.Machines[0]))
}

func TestCodingAgent_HasItsModelAndKeyAndTakesNewOnesWithNoRestart(t *testing.T) {
	f := newFleet(t)
	f.apply(f.render(engWith()))
	assert.Subset(t, strings.Split(f.shell("claude -p hi"), "\n"), []string{"claude -p hi", "ANTHROPIC_MODEL=claude-opus-4-6", "ANTHROPIC_API_KEY=value of ANTHROPIC_API_KEY"})
	assert.NotContains(t, f.shell("env"), "ANTHROPIC")

	f.secrets["ANTHROPIC_API_KEY"] = "sk-ant-oat'$(exit 1)"
	assert.False(t, f.apply(f.render(engWith("model: anthropic/next")))[0].Restarted)
	assert.Subset(t, strings.Split(f.shell("claude"), "\n"), []string{"ANTHROPIC_MODEL=next", "CLAUDE_CODE_OAUTH_TOKEN=sk-ant-oat'$(exit 1)"})
	assert.NotContains(t, f.shell("claude"), "ANTHROPIC_API_KEY")

	f.apply(f.render(engWith("codingAgent: codex", "model: openrouter/qwen/coder")))
	assert.Contains(t, f.shell("codex exec"), "-c model=qwen/coder -c openai_base_url=https://openrouter.ai/api/v1 exec\n")
	assert.Contains(t, f.shell("codex"), "CODEX_API_KEY=value of OPENROUTER_API_KEY\n")
	assert.Equal(t, []string{"codex"}, f.list(homeDir+".clawup/bin"))
}

func TestTools_ComeAndGoWithTheirEntries(t *testing.T) {
	f := newFleet(t)
	h := f.host("eng")
	repo := engWith("deps: [gh, brave-search, go@1.25.1, python]", "packages: [jq, make]", "plugins: {slack: {}, telegram: {}}", "codingAgent: amp").
		Replace("eng/identity.yaml", "skills: []", "skills: ['clawhub:acme/tides@1.2.0']").Append("clawup.yaml", "mirror: {go: 'https://mirror.invalid/go/'}\n")
	bare := f.render(engWith("codingAgent: none"))
	f.apply(bare)
	require.NoError(t, os.MkdirAll(h.Path("/var/lib/packages"), 0o755))
	require.NoError(t, os.WriteFile(h.Path("/var/lib/packages/make"), []byte("manual\n"), 0o644))

	whole := func() {
		t.Helper()
		assert.Equal(t, []string{"amp", "gh", "go", "python3"}, f.list(homeDir+".clawup/bin"))
		assert.Equal(t, []string{"brave", "slack"}, f.list(homeDir+".openclaw/npm/projects"))
		assert.Equal(t, []string{"jq", "make"}, f.list("/var/lib/packages"))
		assert.Equal(t, "@acme/tides --global --version 1.2.0\n", f.shell("cat ~/.clawup/skills/tides/SKILL.md"))
	}
	f.apply(f.render(repo))
	whole()
	assert.Contains(t, f.shell("go"), "https://mirror.invalid/go/go1.25.1.linux-amd64.tar.gz")
	assert.Contains(t, f.shell("amp"), "AMP_API_KEY=value of AMP_API_KEY")
	assert.Contains(t, f.shell("cat ~/.clawup/gitconfig"), "gh auth git-credential")

	fetched := len(h.Downloads())
	assert.Equal(t, reconcile.Unchanged, f.apply(f.render(repo))[0].Outcome)
	assert.False(t, f.apply(f.render(repo.With("eng/SOUL.md", "Be brief.")))[0].Restarted)
	assert.Len(t, h.Downloads(), fetched)

	f.apply(bare)
	assert.Empty(t, f.list(homeDir+".clawup/bin"))
	assert.Empty(t, f.list(homeDir+".clawup/skills"))
	assert.Empty(t, f.list(homeDir+".openclaw/npm/projects"))
	assert.Empty(t, f.list("/opt/clawup/tools"))
	assert.Empty(t, f.list("/var/lib/clawup/snapshots"))
	assert.Equal(t, []string{"make"}, f.list("/var/lib/packages"), "the machine had it before")
	for _, name := range []string{"AMP_API_KEY", "BRAVE_API_KEY", "ENG_GITHUB_TOKEN", "ENG_SLACK_BOT_TOKEN"} {
		assert.Empty(t, filesHolding(t, h.Path("/"), f.secrets[name]), name)
	}
}

func TestTools_AreWholeAgainWhateverTheHostHasLost(t *testing.T) {
	f := newFleet(t)
	h := f.host("eng")
	want := f.render(engWith("plugins: {slack: {}}").Append("clawup.yaml", "hooks: {postProvision: 'echo ran >>log'}\n"))
	f.apply(want)
	plugins := func() int { return strings.Count(strings.Join(h.Downloads(), " "), "@openclaw/slack") }

	f.replaceMachine()
	f.apply(want)
	assert.Equal(t, "ran\nran\n", f.read("log"))
	assert.Equal(t, 1, plugins(), "it is on the volume")

	folders, _ := filepath.Glob(h.Path("/opt/clawup/tools/*"))
	require.NoError(t, os.RemoveAll(folders[0]))
	require.NoError(t, os.RemoveAll(h.Path(homeDir+".openclaw/npm")))
	assert.NotEqual(t, reconcile.StateCurrent, f.status(want)[0].State)
	f.apply(want)
	assert.Contains(t, f.shell("claude"), "ANTHROPIC_MODEL")
	assert.Equal(t, 2, plugins())

	want = f.render(engWith("plugins: {slack: {}}", "instanceType: cax21"))
	f.apply(want)
	assert.Equal(t, 3, plugins(), "that copy was for another architecture")
}

func TestHooks_RunInOrderWithTheAgentsValues(t *testing.T) {
	f := newFleet(t)
	repo := engWith("codingAgent: none", "plugins: {telegram: {}}").
		Append("clawup.yaml", "  - {preset: pm, host: eng, codingAgent: none}\nhooks: {preStart: 'echo start $AGENT_NAME >>log'}\n").
		Append("eng/identity.yaml", "hooks:\n  postProvision: echo \"provision {{OWNER_NAME}} $TELEGRAM_BOT_TOKEN $FAKE_LIMIT\" >>log\n")
	const provision, start = "provision Owner value of ENG_TELEGRAM_BOT_TOKEN 600\n", "start Eng\n"
	f.apply(f.render(repo))
	assert.Equal(t, provision+start, f.read("log"))
	log, _ := f.host("eng").ReadFile("agent-pm", "log")
	assert.Equal(t, "start Juno\n", log)

	f.apply(f.render(repo.With("eng/SOUL.md", "Be brief.")))
	f.host("eng").Crash()
	f.apply(f.render(repo))
	assert.Equal(t, provision+start+start, f.read("log"))

	f.apply(f.render(repo.Replace("eng/identity.yaml", "echo", "true; echo")))
	assert.Equal(t, provision+start+start+provision+start, f.read("log"))
	assert.Empty(t, filesHolding(t, f.host("eng").Path("/var/lib/clawup/record"), "echo start"))
}

func TestToolThatFails_FailsTheReleaseAndLeavesNothing(t *testing.T) {
	f := newFleet(t)
	h := f.host("eng")
	base := engWith("codingAgent: none")
	good := f.render(base)
	f.apply(good)
	withSkill := base.With("eng/skills/plot/SKILL.md", "---\ndescription: d\nmetadata: {openclaw: {requires: {bins: [gnuplot]}}}\n---\n")
	for _, c := range []struct {
		repo    fakefleet.Repo
		faults  fakehost.Faults
		outcome reconcile.Outcome
		what    string
	}{
		{base.Append("clawup.yaml", "    deps: [go]\n"), fakehost.Faults{CorruptDownload: true}, reconcile.Failed, "the download of go 1.26.8 does not match its checksum"},
		{base.Append("clawup.yaml", "    packages: [jq]\n"), fakehost.Faults{FailInstall: true}, reconcile.Failed, "apt could not install jq"},
		{base.Append("clawup.yaml", "    plugins: {slack: {}}\n"), fakehost.Faults{CorruptDownload: true}, reconcile.RolledBack, "the plugin slack does not match its checksum"},
		{base.Append("clawup.yaml", "    plugins: {slack: {}}\n"), fakehost.Faults{BrokenPlugin: "slack"}, reconcile.RolledBack, "could not load the plugin slack"},
		{withSkill.Append("clawup.yaml", "    packages: [jq]\n"), fakehost.Faults{}, reconcile.RolledBack, "the skill plot requires gnuplot"},
		{base.Replace("eng/identity.yaml", "[]", "['clawhub:tides@1.0.0']"), fakehost.Faults{SkillNeeds: "jq"}, reconcile.RolledBack, "the skill tides requires jq"},
	} {
		h.SetFaults(c.faults)
		assert.Contains(t, f.fail(c.outcome, f.render(c.repo)).Failure.What, c.what)
		assert.Empty(t, f.list("/opt/clawup/tools"), c.what)
		assert.Empty(t, f.list("/var/lib/packages"), c.what)
		assert.Empty(t, f.list(homeDir+".openclaw/npm/projects"), c.what)
	}

	failure := f.fail(reconcile.RolledBack, f.render(base.Append("clawup.yaml", `hooks: {preStart: 'printf "reason\tsaid $ANTHROPIC_API_KEY\n"; false; true'}`))).Failure
	assert.Equal(t, "switching the release in failed: the fleet preStart hook of eng failed", failure.What)
	assert.Contains(t, failure.Detail, "said ")
	assert.NotContains(t, failure.Detail, f.secrets["ANTHROPIC_API_KEY"])

	mend := withSkill.Append("clawup.yaml", "hooks: {postProvision: 'mkdir -p ~/.local/bin; install /dev/null ~/.local/bin/gnuplot'}\n")
	require.NoError(t, os.WriteFile(h.Path("/hooks-hang"), nil, 0o644))
	assert.Contains(t, f.fail(reconcile.RolledBack, f.render(mend)).Failure.What, "did not end within 600 seconds")
	assert.Equal(t, reconcile.Unchanged, f.apply(good)[0].Outcome)
	require.NoError(t, os.Remove(h.Path("/hooks-hang")))
	f.apply(f.render(mend))
}
