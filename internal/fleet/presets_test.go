package fleet_test

import (
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/identities"
	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	"github.com/clawup/clawup/internal/fleet"
)

func agentOf(t *testing.T, repo fakefleet.Repo, entry string) (a *fleet.Agent, files map[string]string) {
	t.Helper()
	f, problems := load(t, repo.With(manifest, fakefleet.Header+"agents: ["+entry+"]\n"))
	require.Empty(t, problems, entry)
	a, files = f.AllAgents()[0], map[string]string{}
	for _, file := range a.Identity.Files {
		files[file.Path] = file.Fill(a.Vars)
	}
	return a, files
}

func TestPresets_NeedOnlyAModelKeyAndCanBeCopiedOut(t *testing.T) {
	for _, name := range identities.Presets {
		a, files := agentOf(t, fakefleet.Repo{}, "{preset: "+name+"}")
		assert.Len(t, a.Secrets, 1, name)
		assert.Equal(t, a.Role+"-queue-handler", a.Queue.Skill)
		assert.NotContains(t, files, fleet.HeartbeatFile, name)

		repo := fakefleet.Repo{}
		copied, ok := identities.Files(name)
		require.True(t, ok)
		for file, text := range copied {
			repo[path.Join("mine", file)] = text
		}
		mine, own := agentOf(t, repo, "{identity: ./mine}")
		assert.Subset(t, files, own)
		assert.Equal(t, a.Queue, mine.Queue)
		assert.Equal(t, a.Identity.Bundled, mine.Identity.Bundled)
	}
}

func TestPresets_TheTeamHasAllEightSkillsAndEachItsOwnJob(t *testing.T) {
	const custom = `{"name": "mine", "role": "eng", "preset": null, "soulContent": "Soul.", "identityContent": "Me."}`
	for entry, adds := range map[string][]string{
		"{preset: pm}": {"backlog", "unstarted"}, "{preset: tester}": {"started"},
		"{preset: eng}": {"backlog", "started", "unstarted"}, custom: {"backlog", "started", "unstarted"},
	} {
		a, files := agentOf(t, fakefleet.Repo{}, entry)
		for skill := range strings.FieldsSeq("pm-queue-handler linear-ticket-prep linear-ticket-routing eng-queue-handler " +
			"eng-ticket-workflow eng-pr-tester pr-review-resolver tester-queue-handler") {
			assert.Contains(t, files, "skills/"+skill+"/SKILL.md", entry)
		}
		assert.Equal(t, a.Role+"-queue-handler", a.Queue.Skill)
		assert.Equal(t, a.Role != "pm", a.HasSkill("pr-review-resolver"), entry)
		for state, action := range a.Queue.StateActions {
			assert.Equal(t, slices.Contains(adds, state), action == fleet.Add, "%s in %s", entry, state)
		}
		if entry == custom {
			assert.Subset(t, files, map[string]string{"SOUL.md": "Soul.", "IDENTITY.md": "Me."})
		}
	}
}
