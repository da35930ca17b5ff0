package main_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	fakehost "github.com/clawup/clawup/internal/fake/host"
)

func TestSkillsModelAndSecret_LeaveTheServerAndItsUserDataAlone(t *testing.T) {
	t.Parallel()
	binary, cloud, dir, out := build(t), fakehost.Start(t), t.TempDir(), t.TempDir()
	env := append(cloud.Environ(), "HOME="+t.TempDir(), "AWS_EC2_METADATA_DISABLED=true")
	clawup := func(input string, args ...string) string {
		cmd := exec.Command(binary, args...)
		cmd.Dir, cmd.Env, cmd.Stdin = dir, env, strings.NewReader(input)
		text, err := cmd.CombinedOutput()
		require.NoError(t, err, string(text))
		return string(text)
	}
	userData := func() string {
		clawup("", "render", "--out", out)
		data, err := os.ReadFile(filepath.Join(out, "agent-eng/cloud-init.yaml"))
		require.NoError(t, err)
		return string(data)
	}
	repo := fakefleet.Small()
	require.NoError(t, os.CopyFS(dir, repo.FS()))
	clawup("", "key")
	clawup("the-first-key", "secrets", "set", "ANTHROPIC_API_KEY")
	clawup("", "apply")
	server, before := cloud.API.Servers()[0].ID, userData()

	skills := fakefleet.Repo{}
	for i := range 10 {
		skills[fmt.Sprintf("eng/skills/s%d/SKILL.md", i)] = "---\ndescription: A long one.\n---\n" + strings.Repeat(fmt.Sprintf("Step %4d\n", i), 10_500)
	}
	require.NoError(t, os.CopyFS(dir, skills.FS()))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "clawup.yaml"), []byte(repo["clawup.yaml"]+"    model: anthropic/claude-sonnet-4-5\n"), 0o644))
	clawup("the-second-key", "secrets", "set", "ANTHROPIC_API_KEY")

	plan := clawup("", "plan")
	assert.Regexp(t, `(?m)^agent-eng +update `, plan)
	for _, change := range []string{"claude-sonnet-4-5", "new value for secret ANTHROPIC_API_KEY", "skills/s9"} {
		assert.True(t, strings.Contains(plan, change), change)
	}
	assert.Contains(t, clawup("", "apply"), "agent-eng: updated")
	require.Len(t, cloud.API.Servers(), 1)
	assert.Equal(t, server, cloud.API.Servers()[0].ID)
	assert.Equal(t, before, userData())
	assert.Less(t, len(before), 16384)
}
