package review

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakegithub "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
)

func TestAuthorsOf(t *testing.T) {
	logins := map[string]string{"a": "shared", "b": "shared", "c": "", "d": "other"}
	labels := []string{"bug", "Agent:D"}
	assert.Equal(t, []string{"a", "b"}, authorsOf(github.Pull{Author: "Shared", Labels: labels}, false, logins))
	assert.Equal(t, []string{"d"}, authorsOf(github.Pull{Author: "clawup[bot]", Labels: labels}, true, logins))
	assert.Empty(t, authorsOf(github.Pull{Author: "person", Labels: labels}, false, logins))
	assert.Empty(t, authorsOf(github.Pull{}, false, logins))
}

func TestLook_TrustsOnlyWritersInTheRepoItself(t *testing.T) {
	w := newWorld(t)
	fork := w.repo.Fork(writer)
	fork.Commit("main", "Change", fakegithub.Files{"price": fakegithub.Text("5\n")})
	w.repo.Commit("second", "Change", fakegithub.Files{"price": fakegithub.Text("6\n")})
	for options, trusted := range map[fakegithub.PullOptions]bool{
		{Head: "fix", Author: writer}: true, {Head: "second", Author: "guest"}: false, {Head: "main", From: fork}: false,
	} {
		p := w.repo.OpenPull(options)
		s, err := w.flow.look(t.Context(), w.client, w.where(p))
		require.NoError(t, err)
		assert.Equal(t, trusted, s.admits(flow.Request{}))
		assert.Equal(t, trusted, s.admits(flow.Request{Commit: w.repo.Tip("main")}))
		assert.True(t, s.admits(flow.Request{Commit: p.Head()}))
		assert.Equal(t, !trusted, s.checks().Untrusted)
		s.close()
	}

	w.files = deployed.files
	s, err := w.flow.look(t.Context(), w.client, flow.Pull{Number: 1})
	require.NoError(t, err)
	assert.Nil(t, s, "it is no work repo")
}
