// Package computer lets the provider local install and run a stand-in for OpenClaw, with the real scripts and tools.
package computer

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"log"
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

	"github.com/clawup/clawup/internal/fake/gateway"
	"github.com/clawup/clawup/internal/release"
)

// With this variable the test program is the stand-in gateway, on the port that it names.
const gatewayVariable = "CLAWUP_TEST_GATEWAY"

// ServeIfAsked never returns in a test program that was started as the gateway. Call it from an init.
// That gateway exits at a call of /restart, and lists the messages that agents got at /turns.
func ServeIfAsked(prepare ...func(*gateway.Server)) {
	port := os.Getenv(gatewayVariable)
	if port == "" {
		return
	}
	server := gateway.New(gateway.Options{
		ConfigPath: os.Getenv("OPENCLAW_CONFIG_PATH"), SecretsPath: filepath.Join(os.Getenv("HOME"), release.SecretsFile),
	})
	for _, prepare := range prepare {
		prepare(server)
	}
	if err := server.Start(); err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/", server)
	mux.HandleFunc("/restart", func(http.ResponseWriter, *http.Request) { os.Exit(0) })
	mux.HandleFunc("/turns", func(w http.ResponseWriter, _ *http.Request) {
		for _, turn := range server.Turns() {
			fmt.Fprintf(w, "%s %q\n", turn.SessionKey, turn.Message)
		}
	})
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
echo "the stand-in starts"
setsid sleep 600 &
%s=%d exec %q
END
chmod +x "$2/bin/openclaw"
`

// Mirror serves, at any path, an archive that passes for Node's. The OpenClaw that it installs is this test program.
func Mirror(t *testing.T, port int) (url, checksum string) {
	self, err := os.Executable()
	require.NoError(t, err)
	npm := fmt.Sprintf(npmScript, gatewayVariable, port, self)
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
	return mirror.URL, fmt.Sprintf("%x", sha256.Sum256(node.Bytes()))
}

// Processes are those that the link of the host in this folder has started, and their offspring.
func Processes(root string) (ids []int) {
	files, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, file := range files {
		if environment, _ := os.ReadFile(file); bytes.Contains(environment, []byte("CLAWUP_ROOT="+root+"\x00")) {
			id, _ := strconv.Atoi(strings.Split(file, "/")[2])
			ids = append(ids, id)
		}
	}
	return ids
}

// Kill does to the host in this folder what a power cut would.
func Kill(t *testing.T, root string) {
	assert.Eventually(t, func() bool {
		ids := Processes(root)
		for _, id := range ids {
			_ = syscall.Kill(id, syscall.SIGKILL) // it may just have ended
		}
		return len(ids) == 0
	}, time.Minute, 10*time.Millisecond)
}
