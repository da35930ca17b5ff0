// Package mirror serves Node and OpenClaw to hosts with no route out, from the cache that .ci/e2e-setup fills.
package mirror

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/clawup/clawup/internal/release"
)

// The versions that the cache holds.
const (
	NodeVersion     = "24.16.0"
	OpenClawVersion = "2026.9.6"
)

// Where the mirror serves what.
const (
	NodePath     = "/node/v" + NodeVersion + "/" + nodeArchive
	RegistryPath = "/npm/"
)

const nodeArchive = "node-v" + NodeVersion + "-linux-x64.tar.gz"

// Mirror is an http.Handler.
type Mirror struct {
	// NodeSHA256 differs from the official archive's, since this one is packed from another build.
	NodeSHA256 string
	// OpenClawIntegrity is that of the real package.
	OpenClawIntegrity string

	nodeFile string
	npm      *npmCache
}

// New reads the cache folder.
func New(cache string) (*Mirror, error) {
	nodeFile := filepath.Join(cache, "node", nodeArchive)
	archive, err := os.ReadFile(nodeFile)
	if err != nil {
		return nil, fmt.Errorf("%w: run .ci/e2e-setup", err)
	}
	npm, err := openNPMCache(filepath.Join(cache, "openclaw", "npm-cache"))
	if err != nil {
		return nil, fmt.Errorf("%w: run .ci/e2e-setup", err)
	}
	openclaw, ok := npm.responses["openclaw/-/openclaw-"+OpenClawVersion+".tgz"]
	if !ok {
		return nil, fmt.Errorf("%s lacks OpenClaw %s: run .ci/e2e-setup", cache, OpenClawVersion)
	}
	sum := sha256.Sum256(archive)
	return &Mirror{
		NodeSHA256:        hex.EncodeToString(sum[:]),
		OpenClawIntegrity: openclaw.integrity,
		nodeFile:          nodeFile,
		npm:               npm,
	}, nil
}

// Runtime makes a host install from this mirror, which it reaches at baseURL.
func (m *Mirror) Runtime(baseURL string) release.Runtime {
	return release.Runtime{
		NodeVersion:       NodeVersion,
		NodeURL:           baseURL + NodePath,
		NodeSHA256:        m.NodeSHA256,
		OpenClawVersion:   OpenClawVersion,
		OpenClawIntegrity: m.OpenClawIntegrity,
		NPMRegistry:       baseURL + RegistryPath,
	}
}

func (m *Mirror) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name, inRegistry := strings.CutPrefix(r.URL.Path, RegistryPath)
	response, recorded := m.npm.responses[name]
	switch {
	case r.URL.Path == NodePath:
		http.ServeFile(w, r, m.nodeFile)
	case !inRegistry || !recorded:
		http.NotFound(w, r)
	case strings.HasSuffix(name, ".tgz"):
		w.Header().Set("Content-Type", "application/octet-stream")
		http.ServeFile(w, r, response.file)
	default:
		m.servePackageDocument(w, r, response.file)
	}
}

// servePackageDocument points the document's tarball addresses at the mirror.
func (m *Mirror) servePackageDocument(w http.ResponseWriter, r *http.Request, file string) {
	document, err := os.ReadFile(file)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(bytes.ReplaceAll(document, []byte(m.npm.registry), []byte("http://"+r.Host+RegistryPath)))
}
