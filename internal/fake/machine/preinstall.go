//go:build e2e && linux

package machine

import (
	"path/filepath"
	"sync"
)

// The layers that Preinstall has made, by their path on a machine. Tests share them.
var layers sync.Map

// Preinstall has the network's further machines come with Node and OpenClaw, in the folders node and openclaw of dir.
// They are a layer of the disk, since a copy for each machine would take a gigabyte in 40,000 files.
func (n *Network) Preinstall(dir string) error {
	layer := filepath.Join(n.scratch, "layer-"+filepath.Base(dir))
	once, _ := layers.LoadOrStore(dir, sync.OnceValue(func() error {
		return shell(`umask 022
			for part in node openclaw; do
				mkdir -p "$2/$part"
				cp -al "$1/$part/bin" "$1/$part/lib" "$2/$part/" 2>/dev/null || cp -a "$1/$part/bin" "$1/$part/lib" "$2/$part/"
			done`, Cache(), filepath.Join(layer, dir))
	}))
	n.mu.Lock()
	n.layer = layer + ":"
	n.mu.Unlock()
	return once.(func() error)()
}
