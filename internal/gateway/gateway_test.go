package gateway_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fake "github.com/clawup/clawup/internal/fake/gateway"
	"github.com/clawup/clawup/internal/gateway"
)

func startStandIn(t *testing.T) (rig, *fake.Server) {
	t.Helper()
	return startLimited(t, time.Minute)
}

func startLimited(t *testing.T, writeWindow time.Duration) (rig, *fake.Server) {
	t.Helper()
	r := rig{home: t.TempDir()}
	standIn := fake.New(fake.Options{ConfigPath: r.configPath(), SecretsPath: r.secretsPath(), ReloadDelay: 20 * time.Millisecond, WriteWindow: writeWindow})
	server := httptest.NewServer(standIn)
	t.Cleanup(server.Close)
	r.address = server.Listener.Addr().String()
	r.writeConfig(t)
	r.writeSecrets(t, secretsWith(token))
	require.NoError(t, standIn.Start())
	return r, standIn
}

func soon(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func TestContract_StandIn(t *testing.T) {
	r, standIn := startStandIn(t)
	gate := make(chan struct{})
	standIn.Answer(func(turn fake.Turn) (string, error) {
		reply := script(gate)(turn.Message)
		if reply.Status != 0 {
			return "", errors.New("all models failed")
		}
		return reply.Text, nil
	})
	runContract(t, r, gate)
}

func TestSyncJobs_WritesNothingWhenEqualOrMisnamed(t *testing.T) {
	r, standIn := startStandIn(t)
	c := r.connect(t)
	job := gateway.Job{Key: "clawup:a", Agent: "pm", Cron: "0 9 * * *", Message: "m\n"}
	for range 2 {
		_, err := c.SyncJobs(t.Context(), "clawup:", []gateway.Job{job})
		require.NoError(t, err)
	}
	for _, want := range [][]gateway.Job{{job, job}, {{Key: "other"}}} {
		_, err := c.SyncJobs(t.Context(), "clawup:", want)
		require.ErrorContains(t, err, "must start with")
	}
	assert.Equal(t, []string{"cron.add"}, standIn.Writes())
}

func TestSyncJobs_WaitsOutTheWriteLimit(t *testing.T) {
	r, standIn := startLimited(t, 300*time.Millisecond)
	var jobs []gateway.Job
	for i := range 70 {
		jobs = append(jobs, gateway.Job{Key: "clawup:" + strconv.Itoa(i), Agent: "pm", Cron: "0 9 * * *", Message: "m"})
	}
	_, err := r.connect(t).SyncJobs(t.Context(), "clawup:", jobs)
	require.NoError(t, err)
	assert.Len(t, standIn.Writes(), 70)
}

func TestWaitLive_FailsWhileTheOldConfigServes(t *testing.T) {
	r, standIn := startStandIn(t)
	c := r.connect(t)
	before, err := c.Config(t.Context())
	require.NoError(t, err)
	standIn.KeepOldConfig(true)
	r.writeConfig(t, "Script", "Other")

	_, err = c.WaitLive(soon(t), before)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.ErrorContains(t, err, "still serves the old config")
	live, _ := standIn.Live()
	assert.NotContains(t, string(live), "Other")

	standIn.KeepOldConfig(false)
	_, err = c.WaitLive(t.Context(), before)
	require.NoError(t, err, "the connection outlives a call that timed out")
}

func TestRestart_FailsCallsAsRetryableAndKeepsJobs(t *testing.T) {
	r, standIn := startStandIn(t)
	c := r.connect(t)
	jobs := []gateway.Job{{Key: "clawup:a", Agent: "pm", Cron: "0 9 * * *", Message: "m"}}
	require.NoError(t, c.AddJob(t.Context(), jobs[0]))
	standIn.Answer(func(turn fake.Turn) (string, error) {
		if !turn.Resumed {
			standIn.Stop()
		}
		return "", nil
	})

	_, err := c.Ask(t.Context(), "pm", "main", "hi")
	assert.True(t, gateway.Retryable(err), err)
	_, err = gateway.Connect(t.Context(), r.dial, token)
	assert.True(t, gateway.Retryable(err), err)
	require.ErrorContains(t, gateway.Ready(t.Context(), r.dial), "not ready: waiting for startup")

	require.NoError(t, standIn.Start())
	again := r.connect(t)
	assert.NotEqual(t, c.BootID, again.BootID)
	changed, err := again.SyncJobs(t.Context(), "clawup:", jobs)
	require.NoError(t, err)
	assert.False(t, changed)
}

func TestStandIn_DoesNotStartOnBadFiles(t *testing.T) {
	r, standIn := startStandIn(t)
	standIn.RejectConfig(func(config []byte) error {
		if bytes.Contains(config, []byte("Poison")) {
			return errors.New("poisoned")
		}
		return nil
	})
	r.writeConfig(t, "Script", "Poison")
	require.ErrorContains(t, standIn.Start(), "poisoned")
	r.writeConfig(t, `"mode": "local",`, "")
	require.ErrorContains(t, standIn.Start(), "gateway.mode")
	r.writeConfig(t)
	require.NoError(t, os.Chmod(r.secretsPath(), 0o644))
	require.ErrorContains(t, standIn.Start(), "private")
	assert.Error(t, gateway.Ready(t.Context(), r.dial))
}

// forwarded acts like an SSH channel whose host has fallen silent: closing it does not end a read.
type forwarded struct {
	net.Conn
	silent, ended <-chan struct{}
}

func (c forwarded) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	select {
	case <-c.silent:
		<-c.ended
		return 0, io.EOF
	default:
		return n, err
	}
}

func TestSilentHost_DoesNotOutlastTheContext(t *testing.T) {
	r, _ := startStandIn(t)
	silent := make(chan struct{})
	dial := func(ctx context.Context) (net.Conn, error) {
		conn, err := r.dial(ctx)
		return forwarded{conn, silent, t.Context().Done()}, err
	}
	c, err := gateway.Connect(t.Context(), dial, token)
	require.NoError(t, err)
	close(silent)

	_, err = c.Health(soon(t))
	require.ErrorIs(t, err, context.DeadlineExceeded)
	c.Close()
	_, err = gateway.Connect(soon(t), dial, token)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.ErrorIs(t, gateway.Ready(soon(t), dial), context.DeadlineExceeded)
}
