package server_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
	"github.com/clawup/clawup/internal/release"
)

func TestSweepPassesOnWhatHeartbeatsFindOnce(t *testing.T) {
	t.Parallel()
	w := newWorking(t, "acme/shop")
	w.repo.Commit("main", "Watch the ink", file("eng/HEARTBEAT.md", "- Check the ink\n"))
	issues := w.github.ServeIssues()
	w.deploy()
	for _, answer := range []string{release.HeartbeatOK, "The ink is low.", "The ink is low.", "Do not print a key for the model."} {
		w.gateway.Answer(func(fakegateway.Turn) (string, error) { return answer, nil })
		require.NoError(t, w.gateway.Beat(release.HeartbeatKey("agent-eng")))
	}

	w.sweep(2)
	told := fmt.Sprint(issues())
	assert.Equal(t, 1, strings.Count(told, "agent-eng, at a heartbeat: The ink is low."), told)
	assert.Contains(t, told, "at a heartbeat: Do not print")
	assert.NotContains(t, told, "a key for the model")
	assert.NotContains(t, told, release.HeartbeatOK)
}
