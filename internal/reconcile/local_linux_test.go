package reconcile_test

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/cloud/local"
	"github.com/clawup/clawup/internal/fake/computer"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/release"
)

func init() { computer.ServeIfAsked() }

// localFleet has one host on this computer, which installs stand-ins with the real scripts and tools.
type localFleet struct {
	*fleet
	name, root string
	port       int
	runtime    release.Runtime
}

func newLocalFleet(t *testing.T) *localFleet {
	f := &localFleet{fleet: newReconciler(t), name: fmt.Sprint("eng-", os.Getpid())}
	dir := filepath.Join(t.TempDir(), "my data")
	f.root, f.port = filepath.Join(dir, "test", f.name), release.LocalPort("test", f.name)
	f.Clouds = map[string]cloud.Provider{"local": local.New(dir)}
	t.Cleanup(func() { computer.Kill(t, f.root) })

	url, sum := computer.Mirror(t, f.port)
	f.runtime = release.Runtime{NodeURL: url, NodeSHA256: sum, OpenClawVersion: "2026.9.6"}
	return f
}

func (f *localFleet) release(soul string) *release.Release {
	r := squad(f.name, agent("eng", files{"SOUL.md": soul}))
	r.Machine, r.Runtime = release.Machine{Provider: "local", Arch: "x64"}, f.runtime
	return r
}

func (f *localFleet) home(path string) string {
	return filepath.Join(f.root, "var/lib/clawup/home", path)
}

func TestLocalHost_LivesInItsFolder(t *testing.T) {
	t.Setenv("HCLOUD_TOKEN", "the-controller's-own")
	f := newLocalFleet(t)
	read := func(path string) string {
		data, err := os.ReadFile(f.home(path))
		require.NoError(t, err)
		return string(data)
	}
	workspace, address := release.WorkspaceDir("eng"), fmt.Sprint("127.0.0.1:", f.port)

	require.Equal(t, reconcile.Created, f.apply(f.release("Be brief."))[0].Outcome)
	require.NoError(t, os.WriteFile(f.home(workspace+"/MEMORY.md"), []byte("remember me"), 0o600))
	assert.Contains(t, read("environment"), "\nHOME="+f.home("")+"\n")
	assert.NotContains(t, read("environment"), "HCLOUD_TOKEN")
	info, err := os.Stat(f.root)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o700), info.Mode().Perm())

	good := f.release("Be kind.")
	assert.False(t, f.apply(good)[0].Restarted)
	assert.Equal(t, "Be kind.", read(workspace+"/SOUL.md"))

	failure := f.fail(reconcile.RolledBack, withEnv(f.release("Never live."), "BREAK", "1")).Failure
	assert.Contains(t, failure.What, "exited with status 78")
	assert.Contains(t, failure.Detail, "broken on purpose")

	_, err = http.Get("http://" + address + "/restart") //nolint:bodyclose // the gateway exits with no answer
	require.Error(t, err)
	assert.Equal(t, reconcile.Unchanged, f.apply(good)[0].Outcome, "its supervisor starts it again")

	computer.Kill(t, f.root)
	listener, err := net.Listen("tcp", address)
	require.NoError(t, err)
	squatter := &http.Server{Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("another program on the port was called") })}
	go func() { _ = squatter.Serve(listener) }()
	assert.False(t, f.status(good)[0].Healthy)
	require.NoError(t, squatter.Close())
	assert.True(t, f.apply(good)[0].Restarted, "an apply brings it back after a reboot")

	provider := f.Clouds["local"]
	retire := func() cloud.Volume {
		inventory, err := provider.Observe(t.Context(), fleetID)
		require.NoError(t, err)
		require.NoError(t, provider.DeleteMachine(t.Context(), inventory.Machines[0]))
		return inventory.Volumes[0]
	}
	retire()
	assert.Eventually(t, func() bool { return len(computer.Processes(f.root)) == 0 }, time.Minute, 10*time.Millisecond)
	assert.Empty(t, filesHolding(t, f.root, f.secrets["MODEL_KEY"]))

	assert.Equal(t, reconcile.Created, f.apply(good)[0].Outcome)
	assert.Equal(t, "remember me", read(workspace+"/MEMORY.md"))
	require.NoError(t, provider.DeleteVolume(t.Context(), retire()))
	assert.NoDirExists(t, f.root)
}
