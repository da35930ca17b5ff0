package release_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/release"
)

var (
	update = flag.Bool("update", false, "rewrite the golden files")
	small  = fakefleet.Small()
)

func render(t *testing.T, repo fakefleet.Repo) (*release.Release, problem.List) {
	t.Helper()
	_, set, problems := release.Load(t.Context(), fleet.Tree{FS: repo.FS()}, nil)
	require.NoError(t, problems.Err())
	require.Len(t, set.Releases, 1)
	return set.Releases[0], problems
}

type entry struct {
	Workspace              string
	Heartbeat              struct{ Every string }
	BootstrapMaxChars      int
	BootstrapTotalMaxChars int
}

func entryOf(t *testing.T, r *release.Release, agent string) entry {
	t.Helper()
	var config struct {
		Agents struct{ Entries map[string]entry }
	}
	require.NoError(t, json.Unmarshal(r.Config, &config))
	require.Contains(t, config.Agents.Entries, agent)
	return config.Agents.Entries[agent]
}

func file(r *release.Release, path string) release.File {
	for _, f := range r.Agents[0].Files {
		if f.Path == path {
			return f
		}
	}
	return release.File{}
}

// The end-to-end tests show the same configs to the real OpenClaw.
func TestConfig_OfTheFleetThatUsesEveryField(t *testing.T) {
	_, set, problems := release.Load(t.Context(), fleet.Tree{FS: os.DirFS("../../testdata/fleet")}, nil)
	require.NoError(t, problems.Err())
	require.Len(t, set.Releases, 2)
	for _, r := range set.Releases {
		golden := "testdata/" + r.Host + ".json"
		if *update {
			require.NoError(t, os.WriteFile(golden, r.Config, 0o644))
		}
		want, err := os.ReadFile(golden)
		require.NoError(t, err)
		assert.Equal(t, string(want), string(r.Config))
	}
}

func TestWorkspace_IsNamedForEveryAgent(t *testing.T) {
	lone, _ := render(t, small)
	assert.Equal(t, "~/.openclaw/workspace", entryOf(t, lone, "agent-eng").Workspace)
	squad, _ := render(t, small.Append("clawup.yaml", "  - {preset: pm, host: agent-eng}\n"))
	assert.Equal(t, "~/.openclaw/workspaces/agent-eng", entryOf(t, squad, "agent-eng").Workspace)
	assert.Equal(t, "~/.openclaw/workspaces/agent-pm", entryOf(t, squad, "agent-pm").Workspace)
}

func TestTools_ReachTheModelThroughAgents(t *testing.T) {
	repo := small.With("eng/TOOLS.md", "Ask {{OWNER_NAME}}.\n")
	r, _ := render(t, repo)
	assert.Contains(t, file(r, "AGENTS.md").Data, "Ask Owner.\n")
	r, _ = render(t, repo.With("eng/AGENTS.md", "Rules."))
	assert.Equal(t, "Rules.\n\n<!-- From TOOLS.md -->\n\nAsk Owner.\n", file(r, "AGENTS.md").Data)
	assert.Equal(t, "Ask Owner.\n", file(r, "TOOLS.md").Data)
}

func TestLimits_AreRaisedOrTheCutIsReported(t *testing.T) {
	notes := func(text string) fakefleet.Repo { return small.Append("clawup.yaml", "userNotes: "+text+"\n") }

	r, problems := render(t, notes(strings.Repeat("x", 25_000)).With("eng/SOUL.md", "{{USER_NOTES}}").With("eng/AGENTS.md", strings.Repeat("y", 19_000)))
	assert.Contains(t, problems.String(), "eng/SOUL.md:1:1: warning: SOUL.md has 25000 characters with its variables filled in, above OpenClaw's usual cap of 20000")
	assert.Equal(t, 30_000, entryOf(t, r, "agent-eng").BootstrapMaxChars)
	assert.Equal(t, 80_000, entryOf(t, r, "agent-eng").BootstrapTotalMaxChars, "both files, and room for MEMORY.md")

	// OpenClaw counts an emoji twice.
	_, problems = render(t, notes(strings.Repeat("😀", 2001)).With("eng/USER.md", "{{USER_NOTES}}\n"))
	assert.Contains(t, problems.String(), "eng/USER.md:1:1: warning: USER.md has 4002 characters with its variables filled in, and OpenClaw cuts it to a fixed 4000")
	r, problems = render(t, notes(strings.Repeat("é", 4000)).With("eng/USER.md", "{{USER_NOTES}}\n"))
	assert.Empty(t, problems)
	assert.Zero(t, entryOf(t, r, "agent-eng").BootstrapMaxChars)

	many := small
	for i := range 160 {
		many = many.With(fmt.Sprintf("eng/skills/s%d/SKILL.md", i), "---\ndescription: d\n---\n")
	}
	r, _ = render(t, many)
	assert.Contains(t, string(r.Config), `"maxSkillsInPrompt": 10000`)
}

func TestLimits_AVariableCannotBlowAFileUp(t *testing.T) {
	repo := small.Append("clawup.yaml", "userNotes: "+strings.Repeat("x", 100_000)+"\n").With("eng/notes.md", strings.Repeat("{{USER_NOTES}}", 100_000))
	_, _, problems := release.Load(t.Context(), fleet.Tree{FS: repo.FS()}, nil)
	require.ErrorContains(t, problems.Err(), "eng/notes.md:1:1: the file passes the limit of 8 MiB once its variables are filled in")
}

func TestHeartbeat_RunsOnlyForAChecklist(t *testing.T) {
	const checklist = "# Heartbeat\n\n- [ ] Greet {{OWNER_NAME}} with ${GITHUB_TOKEN}.\n"
	for name, repo := range map[string]fakefleet.Repo{
		"no file":   small,
		"a note":    small.With("eng/HEARTBEAT.md", "Keep this file empty to skip heartbeats.\n"),
		"stubs":     small.With("eng/HEARTBEAT.md", "# Tasks\n- [ ]\n-\n---\n<!--\n- an example\n-->\n"),
		"off":       small.With("eng/HEARTBEAT.md", checklist).Append("clawup.yaml", "    schedule: off\n"),
		"disabled":  small.With("eng/HEARTBEAT.md", checklist).Append("clawup.yaml", "    enabled: no\n"),
		"only cron": small.Append("clawup.yaml", "    schedule: '* * * * *'\n"),
	} {
		r, problems := render(t, repo)
		assert.Equal(t, name == "a note", len(problems) > 0, name)
		assert.Equal(t, "0m", entryOf(t, r, "agent-eng").Heartbeat.Every, name)
		assert.Empty(t, r.Schedules, name)
	}

	r, _ := render(t, small.With("eng/HEARTBEAT.md", checklist))
	require.Len(t, r.Schedules, 1)
	assert.Regexp(t, `^\d+-59/15 \* \* \* \*$`, r.Schedules[0].Cron)
	assert.Equal(t, 96, r.Agents[0].HeartbeatsPerDay)

	r, _ = render(t, small.With("eng/HEARTBEAT.md", checklist).Append("clawup.yaml", "    schedule: 0 9 * * *\n"))
	assert.Equal(t, "0m", entryOf(t, r, "agent-eng").Heartbeat.Every)
	require.Len(t, r.Schedules, 1)
	assert.Equal(t, "0 9 * * *", r.Schedules[0].Cron)
	assert.Contains(t, r.Schedules[0].Message, "Greet Owner")
}

func TestSecrets_AppearOnlyAsReferences(t *testing.T) {
	r, _ := render(t, small.Append("clawup.yaml", "    plugins:\n      slack: {botToken: hunter2}\nsecrets: {anthropicApiKey: hunter3}\n"))
	stored, err := json.Marshal(r)
	require.NoError(t, err)
	assert.NotContains(t, string(stored)+string(r.Config), "hunter")
	var literals []string
	for _, s := range r.Secrets {
		assert.Contains(t, string(r.Config), `"id": "/`+s.ID+`"`)
		literals = append(literals, s.Literal)
	}
	assert.ElementsMatch(t, []string{"", "hunter2", "hunter3"}, literals)
}
