package reconcile_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/cloud/local"
	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/release"
)

// With this variable the test program is the stand-in gateway, on the port that it names.
const gatewayVariable = "CLAWUP_TEST_GATEWAY"

func init() {
	port := os.Getenv(gatewayVariable)
	if port == "" {
		return
	}
	server := fakegateway.New(fakegateway.Options{
		ConfigPath: os.Getenv("OPENCLAW_CONFIG_PATH"), SecretsPath: filepath.Join(os.Getenv("HOME"), release.SecretsFile),
	})
	if err := server.Start(); err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/", server)
	mux.HandleFunc("/restart", func(http.ResponseWriter, *http.Request) { os.Exit(0) })
	log.Fatal(http.ListenAndServe("127.0.0.1:"+port, mux))
}

// npmScript installs an OpenClaw that leaves a detached process behind, as an agent's command may.
const npmScript = `#!/usr/bin/env bash
[[ " $* " == *" install "* ]] || exit 0
while [[ $1 != --prefix ]]; do shift; done
mkdir -p "$2/bin"
cat >"$2/bin/openclaw" <<'END'
#!/usr/bin/env bash
[[ $1 == gateway ]] || exit 0
[[ -z $BREAK ]] || { echo "broken on purpose"; exit 78; }
env >"$HOME/environment"
setsid sleep 600 &
%s=%d exec %q
END
chmod +x "$2/bin/openclaw"
`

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
	t.Cleanup(func() { f.kill(t) })

	self, err := os.Executable()
	require.NoError(t, err)
	npm := fmt.Sprintf(npmScript, gatewayVariable, f.port, self)
	var node bytes.Buffer
	zipped := gzip.NewWriter(&node)
	archive := tar.NewWriter(zipped)
	require.NoError(t, archive.WriteHeader(&tar.Header{Name: "node/bin/npm", Mode: 0o755, Size: int64(len(npm))}))
	_, err = archive.Write([]byte(npm))
	require.NoError(t, err)
	require.NoError(t, archive.Close())
	require.NoError(t, zipped.Close())
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(node.Bytes()) }))
	t.Cleanup(mirror.Close)
	f.runtime = release.Runtime{NodeURL: mirror.URL, NodeSHA256: fmt.Sprintf("%x", sha256.Sum256(node.Bytes())), OpenClawVersion: "2026.9.6"}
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

// processes are those that this host's link has started, and their offspring.
func (f *localFleet) processes() (ids []int) {
	files, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, file := range files {
		if environment, _ := os.ReadFile(file); bytes.Contains(environment, []byte("CLAWUP_ROOT="+f.root+"\x00")) {
			id, _ := strconv.Atoi(strings.Split(file, "/")[2])
			ids = append(ids, id)
		}
	}
	return ids
}

// kill does to the host what a power cut would.
func (f *localFleet) kill(t *testing.T) {
	assert.Eventually(t, func() bool {
		ids := f.processes()
		for _, id := range ids {
			_ = syscall.Kill(id, syscall.SIGKILL) // it may just have ended
		}
		return len(ids) == 0
	}, time.Minute, 10*time.Millisecond)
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

	f.kill(t)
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
	assert.Eventually(t, func() bool { return len(f.processes()) == 0 }, time.Minute, 10*time.Millisecond)
	assert.Empty(t, filesHolding(t, f.root, f.secrets["MODEL_KEY"]))

	assert.Equal(t, reconcile.Created, f.apply(good)[0].Outcome)
	assert.Equal(t, "remember me", read(workspace+"/MEMORY.md"))
	require.NoError(t, provider.DeleteVolume(t.Context(), retire()))
	assert.NoDirExists(t, f.root)
}
