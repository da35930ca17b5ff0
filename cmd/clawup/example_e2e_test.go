//go:build e2e && linux

package main_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fake/mirror"
)

// example is the original tool's fleet of three.
func example(t *testing.T) string {
	shared := os.Getenv("CLAWUP_TEST_SHARED")
	if shared == "" {
		t.Skip("CLAWUP_TEST_SHARED does not name the folder that holds corpus/multi-agent")
	}
	return filepath.Join(shared, "corpus", "multi-agent")
}

func run(t *testing.T, env []string, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env, cmd.Stderr = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}, env...), &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%s%s", out, &stderr)
	return string(out)
}

func TestRenderedConfigs_AreValidToTheRealOpenClaw(t *testing.T) {
	binary := build(t)
	check := func(t *testing.T, dir string, hosts int) {
		out := t.TempDir()
		run(t, nil, binary, "-C", dir, "validate")
		run(t, nil, binary, "-C", dir, "render", "--out", out)
		configs, err := filepath.Glob(filepath.Join(out, "*", "openclaw.json"))
		require.NoError(t, err)
		require.Len(t, configs, hosts)
		for _, config := range configs {
			assert.Contains(t, run(t, []string{"OPENCLAW_CONFIG_READONLY=1", "OPENCLAW_CONFIG_PATH=" + config}, "openclaw", "config", "validate", "--json"), `"valid":true`)
		}
	}
	t.Run("every field", func(t *testing.T) { check(t, "../../testdata/fleet", 2) })
	t.Run("the original's example", func(t *testing.T) { check(t, example(t), 3) })
}

func TestTheOriginalsExample_PlansAndDeploysFromTheCommandLine(t *testing.T) {
	t.Parallel()
	from, dir, w := example(t), t.TempDir(), newRealWorld(t)
	w.preinstalled.Store(true)
	write := func(name, text string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	write("README.md", "Agents\n")
	_, err := commit(dir)
	require.NoError(t, err)
	require.NoError(t, os.CopyFS(dir, os.DirFS(from)))
	assert.Contains(t, run(t, nil, w.binary, "-C", dir, "plan", "--base", "HEAD"), "3 agents to create")

	// Only what the test network needs is added: the mirror, and the scripted model in Anthropic's place.
	var needed []struct{ Name string }
	require.NoError(t, json.Unmarshal([]byte(run(t, nil, w.binary, "-C", dir, "secrets", "list", "--format", "json")), &needed))
	var names []string
	for _, secret := range needed {
		names = append(names, secret.Name)
	}
	write("secrets.yaml", w.secrets(names...))
	edit := func(name, pattern, text string) {
		data, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		require.Regexp(t, pattern, string(data))
		write(name, regexp.MustCompile(pattern).ReplaceAllString(string(data), text))
	}
	site := regexp.MustCompile(`node: (\S+)/node`).FindStringSubmatch(w.settings)[1]
	edit("clawup.yaml", "\nagents:\n", "\nnetwork: public\n"+strings.NewReplacer(
		"scripted: {", "anthropic: {api: openai-completions, ",
		"mirror: {", "mirror: {gh: "+site+mirror.GHPath+", clawhub: "+site+mirror.ClawHubPath+", ",
	).Replace(w.settings)+"agents:\n")
	// All three ask for the same tools. To save minutes only one installs them, and it also gets what the example does not use:
	// a toolchain, a ClawHub skill and a hook. The others share a host.
	for _, role := range []string{"pm", "tester"} {
		edit("clawup.yaml", `(?s)(identity: \./`+role+`\n)(.*?)      slack:\n.*?(    secrets:)`, "$1    host: desk\n    deps: []\n    codingAgent: none\n$2$3")
	}
	const hook = "hooks:\n  postProvision: echo \"$$(id -un) $$(gh --version | head -c 10) $${#SLACK_BOT_TOKEN}\" >>provisioned\n"
	edit("eng/identity.yaml", "deps:\n", hook+"deps:\n  - node@"+mirror.NodeVersion+"\n")
	edit("eng/identity.yaml", "skills:\n", "skills:\n  - '"+mirror.Skill+"'\n")

	assert.Equal(t, "agent-eng: created\nagent-pm, agent-tester: created\n", run(t, w.env, w.binary, "-C", dir, "apply"))
	assert.Len(t, regexp.MustCompile(`current +healthy`).FindAllString(run(t, w.env, w.binary, "-C", dir, "status"), -1), 2)
	assert.Equal(t, "No agent changes\n", run(t, w.env, w.binary, "-C", dir, "plan"))
	w.stack, w.hosts = "team-a", map[string]string{"agent-pm": "desk", "agent-tester": "desk"}
	for _, role := range []string{"eng", "pm", "tester"} {
		var lines []string
		for _, name := range []string{"SOUL.md", "TOOLS.md", "AGENTS.md", "BOOTSTRAP.md", "IDENTITY.md"} {
			text, err := os.ReadFile(filepath.Join(from, role, name))
			require.NoError(t, err)
			for line := range strings.Lines(string(text)) {
				if !strings.Contains(line, "{{") {
					lines = append(lines, strings.TrimSpace(line))
				}
			}
		}
		w.expectPrompt("agent-"+role, lines, "{{OWNER_NAME}}")
	}

	w.expectPrompt("agent-eng", []string{mirror.SkillDescription, "eng-ticket-workflow"})
	for command, want := range map[string]string{
		"cat provisioned":             fmt.Sprint("agent gh version ", len(secretValue("ENG_SLACK_BOT_TOKEN"))),
		"claude --version":            "2.1.358 (Claude Code)",
		"claude auth status":          "ANTHROPIC_API_KEY",
		"realpath $(command -v node)": "/opt/clawup/tools/node-" + mirror.NodeVersion,
		"git config user.name":        "Titus",
		"printf 'url=https://github.com\\n' | git credential fill | grep -c ENG_GITHUB_TOKEN": "output: 1",
	} {
		assert.Contains(t, w.ask("agent-eng", "§"+command+"§"), want, command)
	}
	log := w.sh("agent-eng", "journalctl -u clawup-gateway -o cat")
	assert.Regexp(t, `plugins: .*brave.*slack`, log)

	edit("clawup.yaml", `identity: \./eng\n`, "$0    deps: []\n")
	assert.Contains(t, run(t, w.env, w.binary, "-C", dir, "apply"), "agent-eng: updated")
	left := w.sh("agent-eng", "cd /var/lib/clawup; ls /opt/clawup/tools snapshots home/.openclaw/npm/projects; cat /etc/clawup/live/*")
	assert.Contains(t, left, "openclaw-slack-")
	assert.NotRegexp(t, `(?i)brave|gh-2|node-24|GITHUB_TOKEN|before-`, left)
}
