package daemon

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fake/frozen"
	"github.com/clawup/clawup/internal/flow"
)

func TestStoredStateOpensWholeAndANewerIsLeftAlone(t *testing.T) {
	home, stored := Home(t.TempDir()), frozen.Read(t, "poller.json")
	_, release, err := home.hold(t.Context(), func(flow.Job) {})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(home.path("state.json"), stored, 0o600))
	state, err := home.State()
	release()
	require.NoError(t, err)
	frozen.Holds(t, stored, state)

	newer := frozen.Newer(t, stored)
	require.NoError(t, os.WriteFile(home.path("state.json"), newer, 0o600))
	_, _, err = home.hold(t.Context(), func(flow.Job) {})
	require.ErrorContains(t, err, "a newer clawup")
	after, err := os.ReadFile(home.path("state.json"))
	require.NoError(t, err)
	assert.Equal(t, newer, after)
}
