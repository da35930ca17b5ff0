//go:build e2e && linux

package machine

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"github.com/stretchr/testify/require"
)

// The archive passes for Node's. Its npm installs the stand-in, whatever it is asked for.
const packScript = `mkdir -p "$1/node/bin"
go build -tags e2e -ldflags=-s -o "$1/node/bin/stand-in" github.com/clawup/clawup/internal/fake/machine/openclaw
cat >"$1/node/bin/npm" <<'END'
#!/bin/bash
[[ " $* " != *' install '* ]] || install -D "${0%/*}/stand-in" "${*: -2:1}/bin/openclaw"
END
chmod +x "$1/node/bin/npm"
tar -C "$1" -czf "$1/node.tar.gz" node`

// StandInRuntime returns the manifest's settings that make hosts install a stand-in for OpenClaw.
func (n *Network) StandInRuntime() string {
	dir := n.t.TempDir()
	require.NoError(n.t, shell(packScript, dir))
	file := filepath.Join(dir, "node.tar.gz")
	archive, err := os.ReadFile(file)
	require.NoError(n.t, err)
	url := n.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, file) }))
	// clawup has no checksum for this version.
	return fmt.Sprintf("openclawVersion: 2026.9.99\nmirror: {node: %[1]s, nodeSha256: %[2]x, npm: %[1]s}\n", url, sha256.Sum256(archive))
}
