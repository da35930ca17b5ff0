//go:build e2e && linux

package main_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	fakegithub "github.com/clawup/clawup/internal/fake/github"
)

const (
	workspace = "/var/lib/clawup/home/.openclaw/workspaces/agent-eng"
	// What a write to the host would change: every file of clawup's and of git's, and the gateway's process.
	fingerprint = `find /etc/clawup /opt/clawup /usr/local/lib/clawup /var/lib/clawup/record /var/lib/clawup/files ` + workspace + `/*.md \
		-maxdepth 2 -printf '%p %i %C@\n' | sort; ` + gatewayPID
	gatewayPID = "systemctl show --property MainPID clawup-gateway"
)

// TestMainLoop follows one agent through its life, from webhooks to the model's requests.
func TestMainLoop(t *testing.T) {
	t.Parallel()
	w := newRealWorld(t)
	top := fakefleet.Header + w.settings + "defaultModel: scripted/main\nagents:\n"
	// Each new machine would install a coding agent, which the test of the original's example covers.
	const eng, pm = "  - identity: ./eng\n    codingAgent: none\n", "  - {preset: pm, codingAgent: none}\n"
	w.preinstalled.Store(true)
	w.serve()

	plan, outcome := w.merge(fakefleet.Repo{
		"clawup.yaml":              top + eng,
		"secrets.yaml":             w.secrets("SCRIPTED_API_KEY"),
		"eng/identity.yaml":        fakefleet.Identity("eng"),
		"eng/SOUL.md":              "You build bridges for {{OWNER_NAME}}.\n",
		"eng/AGENTS.md":            strings.Repeat("Measure twice.\n", 900) + "The middle of a long file.\n" + strings.Repeat("Cut once.\n", 1400),
		"eng/TOOLS.md":             "The theodolite is in the shed.\n",
		"eng/BOOTSTRAP.md":         "First, unpack the toolbox.\n",
		"eng/skills/weld/SKILL.md": "---\nname: weld\ndescription: Joins two girders.\n---\nWear a mask.\n",
	})
	require.Contains(t, plan, "1 agent to create")
	require.Equal(t, "success", outcome.Conclusion, outcome.Summary)
	require.Len(t, w.repo.Deployments(), 1)
	server := w.server("team-agent-eng").ID
	assert.Empty(t, w.model.Requests(), "an idle agent calls no model")

	step := func(name string, run func(t *testing.T)) {
		if w.t = t; !t.Run(name, func(t *testing.T) { w.t = t; run(t) }) {
			t.FailNow()
		}
	}
	step("the first request holds the identity", func(t *testing.T) {
		w.ask("agent-eng", "Hello.")
		first := w.model.Requests()[0]
		for _, text := range []string{
			"You build bridges for Owner.", "The theodolite is in the shed.", "The middle of a long file.", "First, unpack the toolbox.", "Joins two girders.",
		} {
			assert.True(t, strings.Contains(first.Text(), text), text)
		}
		assert.Equal(t, secretValue("SCRIPTED_API_KEY"), first.APIKey)
		assert.Contains(t, w.ask("agent-eng", "§cd ~/.openclaw/workspace && echo 'The river floods in May.' > MEMORY.md && rm BOOTSTRAP.md && echo 'I like tea.' >> SOUL.md && id -un§"), "agent")
	})

	step("an edit goes in place", func(t *testing.T) {
		pid := w.sh("agent-eng", gatewayPID)
		plan, outcome := w.merge(fakefleet.Repo{"eng/SOUL.md": "You build tunnels now.\n"})
		assert.Contains(t, plan, "| `agent-eng` | update | SOUL.md | no |")
		require.Equal(t, "success", outcome.Conclusion, outcome.Summary)
		assert.Contains(t, outcome.Summary, "edited `SOUL.md`")
		assert.Contains(t, w.sh("agent-eng", "grep -rl 'I like tea' /var/lib/clawup --include 'SOUL.md*'"), "SOUL.md")
		assert.Equal(t, server, w.server("team-agent-eng").ID)
		assert.Equal(t, pid, w.sh("agent-eng", gatewayPID))
		w.expectPrompt("agent-eng", []string{"You build tunnels now.", "The river floods in May."}, "You build bridges", "unpack the toolbox")
	})

	step("a preview asks both sides, and leaves nothing", func(*testing.T) { w.expectPreview() })

	step("a new model needs no restart", func(t *testing.T) {
		pid := w.sh("agent-eng", gatewayPID)
		top = strings.Replace(top, "scripted/main", "scripted/next", 1)
		_, outcome := w.merge(fakefleet.Repo{"clawup.yaml": top + eng})
		require.Equal(t, "success", outcome.Conclusion, outcome.Summary)
		assert.Equal(t, "next", w.expectPrompt("agent-eng", nil).Model)
		assert.Equal(t, pid, w.sh("agent-eng", gatewayPID))
	})

	step("a second apply writes nothing", func(t *testing.T) {
		writes, files, deployments := len(w.cloud.Writes()), w.sh("agent-eng", fingerprint), len(w.repo.Deployments())
		assert.Equal(t, "success", w.applyAgain().Conclusion)
		assert.Len(t, w.cloud.Writes(), writes)
		assert.Equal(t, files, w.sh("agent-eng", fingerprint))
		assert.Len(t, w.repo.Deployments(), deployments)
	})

	step("a release that cannot start is rolled back", func(t *testing.T) {
		_, outcome := w.merge(fakefleet.Repo{"clawup.yaml": top + eng + "    envVars: {NODE_OPTIONS: --no-such-option}\n", "eng/SOUL.md": "You build nothing.\n"})
		assert.Equal(t, "failure", outcome.Conclusion)
		assert.Contains(t, outcome.Title, "1 agent rolled back")
		assert.Contains(t, outcome.Summary, "exited with status")
		assert.Contains(t, outcome.Summary, "What runs now")
		deployments := w.repo.Deployments()
		statuses := deployments[len(deployments)-1].Statuses
		assert.Equal(t, "failure", statuses[len(statuses)-1].State)
		w.expectPrompt("agent-eng", []string{"You build tunnels now.", "The river floods in May."}, "You build nothing")
	})

	step("a retired agent comes back with its memory", func(t *testing.T) {
		plan, outcome := w.merge(fakefleet.Repo{"clawup.yaml": top + pm, "eng/SOUL.md": "You are back.\n"})
		assert.Contains(t, plan, "**Retire** `agent-eng`")
		require.Equal(t, "success", outcome.Conclusion, outcome.Summary)
		assert.Len(t, w.cloud.Servers(), 1)
		assert.Len(t, w.cloud.Volumes(), 2)

		_, outcome = w.merge(fakefleet.Repo{"clawup.yaml": top + eng})
		require.Equal(t, "success", outcome.Conclusion, outcome.Summary)
		assert.NotEqual(t, server, w.server("team-agent-eng").ID)
		assert.Len(t, w.cloud.Volumes(), 2)
		w.expectPrompt("agent-eng", []string{"You are back.", "The river floods in May."}, "unpack the toolbox")
	})

	step("a second agent joins the host, with a checklist", func(t *testing.T) {
		plan, outcome := w.merge(fakefleet.Repo{
			"clawup.yaml":       top + eng + "  - {identity: ./ops, codingAgent: none, host: agent-eng, schedule: '* * * * *'}\n",
			"ops/identity.yaml": fakefleet.Identity("ops"),
			"ops/HEARTBEAT.md":  "- [ ] Oil the hinges.\n",
		})
		assert.Contains(t, plan, "1440 wake-ups a day")
		require.Equal(t, "success", outcome.Conclusion, outcome.Summary)
		w.expectPrompt("agent-eng", []string{"You are back.", "The river floods in May."})
		w.waitForTask("Oil the hinges.")
	})

	step("an agent moves to a host in another region, with its memory and its conversations", func(t *testing.T) {
		const said = "The word of the day is cantilever."
		w.askIn("agent-eng", "agent-eng", "lasting", said)
		plan, outcome := w.merge(fakefleet.Repo{
			"clawup.yaml": top + eng + "    host: north\n    region: hel1\n  - {identity: ./ops, codingAgent: none, name: keeper, renamedFrom: agent-ops, host: north, schedule: 'off'}\n",
		})
		assert.Contains(t, plan, "2 agents to replace")
		require.Equal(t, "success", outcome.Conclusion, outcome.Summary)
		require.Len(t, w.cloud.Servers(), 1)
		assert.Equal(t, "team-north-hel1", w.cloud.Servers()[0].Name)
		assert.Contains(t, w.sh("north", "grep -rl 'I like tea' /var/lib/clawup/saved"), "SOUL.md", "its saved edits come along")

		assert.Equal(t, "done", w.askIn("north", "agent-eng", "lasting", "What was the word?"))
		prompt := w.waitForTask("What was the word?").Text()
		for text, want := range map[string]bool{said: true, "The river floods in May.": true, "unpack the toolbox": false} {
			assert.Equal(t, want, strings.Contains(prompt, text), text)
		}
		assert.Equal(t, "done", w.askIn("north", "keeper", "new", "Who are you?"))
	})

	w.t = t
	seen := w.stop()
	for _, call := range w.github.Calls() {
		seen += call.Body
	}
	assert.NotContains(t, seen, secretValue(""))
	assert.NotContains(t, seen, w.key.Reveal())
}

func filesOf(repo fakefleet.Repo) fakegithub.Files {
	files := fakegithub.Files{}
	for path, text := range repo {
		files[path] = fakegithub.Text(text)
	}
	return files
}
