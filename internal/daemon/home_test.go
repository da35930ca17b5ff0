package daemon

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/flow"
)

func TestHome_HasOnePoller_WhichOthersWakeAndStop(t *testing.T) {
	t.Parallel()
	home := Home(filepath.Join(t.TempDir(), "fleet"))
	was, err := home.Stop(t.Context())
	require.NoError(t, err)
	assert.False(t, was)

	asked := make(chan flow.Job)
	ctx, release, err := home.hold(t.Context(), func(job flow.Job) { asked <- job })
	require.NoError(t, err)
	require.NoError(t, home.write(State{Version: stateVersion, Process: 7, Edit: "broken", Alerts: []Alert{{Text: "look"}}}))
	_, _, err = home.hold(t.Context(), nil)
	require.ErrorIs(t, err, ErrRunning)
	_, err = home.Wake()
	require.NoError(t, err)
	assert.Equal(t, flow.Route{}, <-asked)
	require.NoError(t, home.Resumed(flow.Resume{Agent: "agent-eng"}))
	assert.Equal(t, flow.Resume{Agent: "agent-eng"}, <-asked)

	go func() {
		<-ctx.Done()
		release()
	}()
	was, err = home.Stop(t.Context())
	require.NoError(t, err)
	assert.True(t, was)
	state, err := home.State()
	require.NoError(t, err)
	assert.Equal(t, State{Version: stateVersion, Alerts: []Alert{{Text: "look"}}}, state)

	require.NoError(t, home.write(State{Version: stateVersion + 1}))
	_, err = home.State()
	assert.ErrorContains(t, err, "a newer clawup")
}

func TestLog_IsBoundedAndMasked(t *testing.T) {
	log := logFile{path: filepath.Join(t.TempDir(), "log"), limit: 30, redact: strings.NewReplacer("hunter2", "***").Replace}
	for i := range 8 {
		_, err := fmt.Fprintln(log, i, "hunter2 x")
		require.NoError(t, err)
	}
	for suffix, want := range map[string]string{"": "6 *** x\n7 *** x\n", ".1": "3 *** x\n4 *** x\n5 *** x\n"} {
		data, err := os.ReadFile(log.path + suffix)
		require.NoError(t, err)
		assert.Equal(t, want, string(data))
	}
}
