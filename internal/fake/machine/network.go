//go:build e2e && linux

package machine

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Network owns the machines and volumes of one test. It is safe for concurrent use.
type Network struct {
	t       testing.TB
	scratch string

	mu       sync.Mutex
	machines []*Machine
	volumes  []*Volume
	layer    string // over the image, with its colon
}

// NewNetwork needs Main. When the test ends it destroys all that is left, and logs the journals if the test failed.
func NewNetwork(t testing.TB) *Network {
	t.Helper()
	n := &Network{t: t, scratch: os.Getenv(scratchVariable)}
	require.NotEmpty(t, n.scratch, "TestMain must call machine.Main")
	t.Cleanup(n.close)
	return n
}

// Serve serves h until the test ends, and returns a URL that both the test and its machines reach.
func (n *Network) Serve(h http.Handler) string {
	n.t.Helper()
	listener, err := net.Listen("tcp", BridgeAddress+":0")
	require.NoError(n.t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: h}}
	server.Start()
	n.t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

// Machine returns the machine that was given an IPv4 address, or nil. No address is given twice.
func (n *Network) Machine(address string) *Machine {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, m := range n.machines {
		if m.Address == address {
			return m
		}
	}
	return nil
}

func (n *Network) close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, m := range n.machines {
		if _, err := os.Stat(m.dir); err == nil && n.t.Failed() {
			n.t.Logf("journal of %s (%s):\n%s", m.Name, m.Address, m.Journal())
		}
		assert.NoError(n.t, m.Destroy())
	}
	for _, v := range n.volumes {
		assert.NoError(n.t, v.close())
	}
}
