//go:build e2e

package gateway_test

import (
	"net"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fake/model"
	"github.com/clawup/clawup/internal/fake/openclaw"
)

func TestContract_RealOpenClaw(t *testing.T) {
	gate := make(chan struct{})
	scripted := model.New(func(req model.Request) model.Reply {
		if output, ran := req.ToolOutput(); ran {
			return model.Reply{Text: output}
		}
		if strings.Contains(req.Task(), "run-pwd") {
			return model.Reply{Exec: `echo "in $(pwd)"`}
		}
		return script(gate)(req.Task())
	})
	modelServer := httptest.NewServer(scripted)
	t.Cleanup(modelServer.Close)
	r := startOpenClaw(t, modelServer.URL)

	t.Run("scripted command", func(t *testing.T) {
		c := r.connect(t)
		answer, err := c.Ask(t.Context(), "eng", "command", "run-pwd")
		require.NoError(t, err)
		assert.Equal(t, "in "+filepath.Join(r.home, "eng"), answer)
		answer, err = c.Ask(t.Context(), "eng", "command", "and now greet")
		require.NoError(t, err)
		assert.Equal(t, "hello", answer)
		requests := scripted.Requests()
		require.Len(t, requests, 3)
		assert.Equal(t, "key-1", requests[0].APIKey)
		assert.Contains(t, requests[2].Text(), "run-pwd", "a session keeps its history")
	})
	runContract(t, r, gate)
}

func startOpenClaw(t *testing.T, modelURL string) rig {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	r := rig{home: t.TempDir(), address: free.Addr().String(), modelURL: modelURL}
	r.writeConfig(t)
	r.writeSecrets(t, secretsWith(token))

	openclaw.Start(t, r.home, r.dial, "OPENCLAW_STATE_DIR="+filepath.Join(r.home, "state"))
	return r
}
