//go:build e2e && unix

// Package openclaw runs the real OpenClaw's gateway for a test, with no host around it.
package openclaw

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/gateway"
	"github.com/clawup/clawup/internal/nap"
)

// Start runs a gateway with the openclaw.json in home until the test ends, and waits until dial finds it ready.
// It can install nothing. The variables in env add to its own or replace them.
func Start(t testing.TB, home string, dial gateway.DialFunc, env ...string) {
	t.Helper()
	cmd := exec.Command("openclaw", "gateway", "run")
	cmd.Env = append([]string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + t.TempDir(), "AWS_EC2_METADATA_DISABLED=true", "npm_config_registry=http://127.0.0.1:1",
		"OPENCLAW_CONFIG_PATH=" + filepath.Join(home, "openclaw.json"), "OPENCLAW_CONFIG_READONLY=1", "OPENCLAW_SUPERVISOR_MODE=external",
	}, env...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay, cmd.SysProcAttr = t.Output(), t.Output(), time.Second, &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		assert.NoError(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL))
		_ = cmd.Wait() // it was killed
	})
	Await(t, dial)
}

// Await waits until a gateway has finished starting.
func Await(t testing.TB, dial gateway.DialFunc) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	defer cancel()
	for err := gateway.Ready(ctx, dial); err != nil; err = gateway.Ready(ctx, dial) {
		require.True(t, nap.For(ctx, 100*time.Millisecond), "the gateway has not started: %v", err)
	}
}
