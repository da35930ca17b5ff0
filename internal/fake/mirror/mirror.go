// Package mirror serves Node, OpenClaw and some tools to hosts with no route out, from the cache that .ci/e2e-setup fills.
package mirror

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/clawup/clawup/internal/release"
)

// The versions that the cache holds.
const (
	NodeVersion     = "24.16.0"
	OpenClawVersion = "2026.9.6"
	GHVersion       = "2.102.0"
)

// Where the mirror serves what.
const (
	NodePath     = "/node/v" + NodeVersion + "/" + nodeArchive
	RegistryPath = "/npm/"
	GHPath       = "/gh"
	ClawHubPath  = "/clawhub"
)

const (
	nodeArchive = "node-v" + NodeVersion + "-linux-x64.tar.gz"
	ghArchive   = "gh_" + GHVersion + "_linux_amd64.tar.gz"
)

// Mirror is an http.Handler.
type Mirror struct {
	// NodeSHA256 differs from the official archive's, since this one is packed from another build.
	NodeSHA256 string
	// OpenClawIntegrity is that of the real package.
	OpenClawIntegrity string

	archives map[string]string // files, by path
	sums     map[string]string // checksum files, by path
	npm      *npmCache
}

// New reads the cache folder.
func New(cache string) (*Mirror, error) {
	nodeFile, ghFile := filepath.Join(cache, "node", nodeArchive), filepath.Join(cache, "tools", ghArchive)
	nodeSum, nodeErr := sumOf(nodeFile)
	ghSum, ghErr := sumOf(ghFile)
	npm := &npmCache{responses: map[string]response{}}
	if err := errors.Join(nodeErr, ghErr, npm.read(filepath.Join(cache, "tools", "npm-cache")), npm.read(filepath.Join(cache, "openclaw", "npm-cache"))); err != nil {
		return nil, fmt.Errorf("%w: run .ci/e2e-setup", err)
	}
	openclaw, ok := npm.responses["openclaw/-/openclaw-"+OpenClawVersion+".tgz"]
	if !ok {
		return nil, fmt.Errorf("%s lacks OpenClaw %s: run .ci/e2e-setup", cache, OpenClawVersion)
	}
	gh := GHPath + "/v" + GHVersion + "/"
	return &Mirror{
		NodeSHA256:        nodeSum,
		OpenClawIntegrity: openclaw.integrity,
		archives:          map[string]string{NodePath: nodeFile, gh + ghArchive: ghFile},
		sums: map[string]string{
			path.Dir(NodePath) + "/SHASUMS256.txt":    nodeSum + "  " + nodeArchive + "\n",
			gh + "gh_" + GHVersion + "_checksums.txt": ghSum + "  " + ghArchive + "\n",
		},
		npm: npm,
	}, nil
}

func sumOf(file string) (string, error) {
	data, err := os.ReadFile(file)
	return fmt.Sprintf("%x", sha256.Sum256(data)), err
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
	case m.archives[r.URL.Path] != "":
		http.ServeFile(w, r, m.archives[r.URL.Path])
	case m.sums[r.URL.Path] != "":
		fmt.Fprint(w, m.sums[r.URL.Path])
	case strings.HasPrefix(r.URL.Path, ClawHubPath+"/"):
		http.StripPrefix(ClawHubPath, clawHub()).ServeHTTP(w, r)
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
