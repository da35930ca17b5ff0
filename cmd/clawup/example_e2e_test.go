//go:build e2e && linux

package main_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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
	from, dir, w := example(t), t.TempDir(), newRealWorld(t)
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
	manifest, err := os.ReadFile(filepath.Join(dir, "clawup.yaml"))
	require.NoError(t, err)
	write("clawup.yaml", string(manifest)+strings.Replace(w.settings, "scripted: {", "anthropic: {api: openai-completions, ", 1))

	assert.Equal(t, "agent-eng: created\nagent-pm: created\nagent-tester: created\n", run(t, w.env, w.binary, "-C", dir, "apply"))
	assert.Equal(t, 3, strings.Count(run(t, w.env, w.binary, "-C", dir, "status"), "healthy"))
	assert.Equal(t, "No agent changes\n", run(t, w.env, w.binary, "-C", dir, "plan"))
	w.stack = "team-a"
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
}
