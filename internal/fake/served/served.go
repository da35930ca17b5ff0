// Package served runs the built program's `clawup serve` for a test, as the App of a GitHub stand-in.
package served

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakegithub "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/server"
)

const patience = 3 * time.Minute

// App is one process.
type App struct {
	URL string

	t       testing.TB
	cmd     *exec.Cmd
	github  *fakegithub.Server
	logFile string
	ended   sync.Once
}

// Start starts an App for acme/fleet, with a new data folder and no program on its path. The variables in env add to
// that or replace it. The App is stopped at the end of the test, which shows its log if it has failed.
func Start(t testing.TB, binary string, github *fakegithub.Server, env ...string) *App {
	t.Helper()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	dir := t.TempDir()
	a := &App{URL: "http://" + free.Addr().String(), t: t, cmd: exec.Command(binary, "serve"), github: github, logFile: filepath.Join(dir, "log")}
	log, err := os.Create(a.logFile)
	require.NoError(t, err)
	defer log.Close()
	a.cmd.Stdout, a.cmd.Stderr = log, log
	a.cmd.Env = append([]string{
		"HOME=" + dir, "CLAWUP_DATA_DIR=" + filepath.Join(dir, "data"), "CLAWUP_LISTEN=" + free.Addr().String(), "CLAWUP_REPOS=acme/fleet",
		fmt.Sprint("CLAWUP_APP_ID=", github.AppID), "CLAWUP_APP_PRIVATE_KEY=" + string(github.PrivateKey()), "CLAWUP_WEBHOOK_SECRET=" + github.WebhookSecret,
		"GITHUB_API_URL=" + github.URL, "GITHUB_SERVER_URL=" + github.URL, "AWS_EC2_METADATA_DISABLED=true",
	}, env...)
	require.NoError(t, a.cmd.Start())
	t.Cleanup(func() {
		if a.Stop(); t.Failed() {
			t.Log(a.Log())
		}
	})
	return a
}

// Connect waits until the App answers, and has GitHub send its webhooks there.
func (a *App) Connect() *App {
	a.t.Helper()
	require.Eventually(a.t, func() bool {
		response, err := http.Get(a.URL + "/healthz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	}, patience, 20*time.Millisecond, "the App does not answer")
	a.github.SendWebhooksTo(a.URL + server.HookPath)
	return a
}

// PID is the process's id.
func (a *App) PID() int { return a.cmd.Process.Pid }

// Log is all that the App has printed.
func (a *App) Log() string {
	text, _ := os.ReadFile(a.logFile) // Start made it
	return string(text)
}

// Stop shuts the App down, unless it has been stopped or killed.
func (a *App) Stop() {
	a.ended.Do(func() {
		assert.NoError(a.t, a.cmd.Process.Signal(syscall.SIGTERM))
		assert.NoError(a.t, a.cmd.Wait(), "a graceful shutdown exits 0")
	})
}

// Kill leaves the App no chance to clean up.
func (a *App) Kill() {
	a.ended.Do(func() {
		assert.NoError(a.t, a.cmd.Process.Kill())
		assert.ErrorContains(a.t, a.cmd.Wait(), "killed")
	})
}
