// Package tailscale is a stand-in for one tailnet: its API, and Tailscale's own test control server with a relay.
// Real nodes join it. It lets every member reach every other, so it shows nothing of a policy's grants.
package tailscale

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"tailscale.com/derp/derpserver"
	"tailscale.com/envknob"
	"tailscale.com/logtail"
	"tailscale.com/net/netns"
	"tailscale.com/net/stun/stuntest"
	"tailscale.com/tailcfg"
	"tailscale.com/tstest/integration/testcontrol"
	"tailscale.com/types/key"
	"tailscale.com/types/logger"
)

// Device is a member, as the API lists it.
type Device struct {
	NodeID    string   `json:"nodeId"`
	Name      string   `json:"name"` // the host name, made unique, in the tailnet's domain
	Hostname  string   `json:"hostname"`
	Tags      []string `json:"tags"`
	Ephemeral bool     `json:"isEphemeral"`

	key key.NodePublic // zero for one that AddDevice made
}

// Key is an auth key that the API made.
type Key struct {
	Secret                             string
	Tags                               []string
	Reusable, Ephemeral, Preauthorized bool
	Expires                            time.Time
	Used                               bool
}

// Domain ends every device's name.
const Domain = ".example.ts.net"

// Tailnet is safe for concurrent use.
type Tailnet struct {
	URL string // of both the API and the control server
	// The OAuth client has the tag tag:clawup. The policy has tag:other too, which only the API key may use.
	ClientID, ClientSecret, APIKey string

	t        testing.TB
	control  *testcontrol.Server
	upstream http.Handler // the way to control
	token    string

	mu        sync.Mutex
	devices   []Device
	keys      []Key
	intercept func(r *http.Request, serve func()) (status int)
}

// Nodes talk only through the relay, as behind a firewall. They upload no logs and ask no router for a port.
var keepToLoopback = sync.OnceFunc(func() {
	logtail.Disable()
	netns.SetEnabled(false)
	for _, knob := range []string{"TS_NO_LOGS_NO_SUPPORT", "TS_DISABLE_PORTMAPPER", "TS_DEBUG_OMIT_LOCAL_ADDRS", "TS_DEBUG_NEVER_DIRECT_UDP"} {
		envknob.Setenv(knob, "true")
	}
})

// Start serves an empty tailnet on loopback until the test ends.
func Start(t testing.TB) *Tailnet { return StartAt(t, "127.0.0.1") }

// StartAt is Start on another address of this machine, such as that of a test's bridge.
func StartAt(t testing.TB, ip string) *Tailnet {
	t.Helper()
	keepToLoopback()
	n := &Tailnet{
		t: t, ClientID: rand.Text(), ClientSecret: "tskey-client-" + rand.Text(), APIKey: "tskey-api-" + rand.Text(), token: "tskey-api-" + rand.Text(),
		control: &testcontrol.Server{Logf: logger.Discard, DERPMap: relay(t, ip), AllOnline: true},
	}
	mux := http.NewServeMux()
	n.routeAPI(mux)
	n.routeControl(mux)
	server := listen(t, ip, mux)
	server.Start()
	n.URL = server.URL
	return n
}

func listen(t testing.TB, ip string, h http.Handler) *httptest.Server {
	listener, err := net.Listen("tcp", net.JoinHostPort(ip, "0"))
	require.NoError(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: h, ErrorLog: logger.StdLogger(logger.Discard)}}
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server
}

// relay serves DERP and STUN, with which nodes find each other.
func relay(t testing.TB, ip string) *tailcfg.DERPMap {
	derp := derpserver.New(key.NewNode(), logger.Discard)
	t.Cleanup(func() { derp.Close() })
	server := listen(t, ip, derpserver.Handler(derp))
	server.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){}
	server.StartTLS()
	stun, stop := stuntest.ServeWithPacketListener(t, boundTo(ip))
	t.Cleanup(stop)
	return &tailcfg.DERPMap{OmitDefaultRegions: true, Regions: map[int]*tailcfg.DERPRegion{1: {RegionID: 1, RegionCode: "local", Nodes: []*tailcfg.DERPNode{{
		Name: "1a", RegionID: 1, HostName: ip, IPv4: ip, IPv6: "none", STUNTestIP: ip, InsecureForTests: true,
		DERPPort: server.Listener.Addr().(*net.TCPAddr).Port, STUNPort: stun.Port,
	}}}}}
}

// boundTo keeps a UDP server to one address.
type boundTo string

func (ip boundTo) ListenPacket(ctx context.Context, network, _ string) (net.PacketConn, error) {
	return new(net.ListenConfig).ListenPacket(ctx, network, net.JoinHostPort(string(ip), "0"))
}

// Environ points the built program at this tailnet, with its OAuth client.
func (n *Tailnet) Environ() []string {
	return []string{
		"TAILSCALE_API_URL=" + n.URL, "TAILSCALE_CONTROL_URL=" + n.URL, "TS_DEBUG_OMIT_LOCAL_ADDRS=true", "TS_DEBUG_NEVER_DIRECT_UDP=true",
		"NO_PROXY=127.0.0.1", // tsnet honours ALL_PROXY too
		"TAILSCALE_OAUTH_CLIENT_ID=" + n.ClientID, "TAILSCALE_OAUTH_CLIENT_SECRET=" + n.ClientSecret,
	}
}

// Devices lists the members, oldest first.
func (n *Tailnet) Devices() []Device {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.devices)
}

// Keys lists every auth key that was made.
func (n *Tailnet) Keys() []Key {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.keys)
}

// AddDevice lists a device that is offline.
func (n *Tailnet) AddDevice(hostname string, tags ...string) Device {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.add(Device{NodeID: "n" + rand.Text(), Hostname: hostname, Tags: tags})
}

func (n *Tailnet) add(d Device) Device {
	d.Name = d.Hostname + Domain
	for suffix := 1; slices.ContainsFunc(n.devices, func(other Device) bool { return other.Name == d.Name }); suffix++ {
		d.Name = fmt.Sprint(d.Hostname, "-", suffix, Domain)
	}
	n.devices = append(n.devices, d)
	return d
}

func (n *Tailnet) index(nodeID string) int {
	return slices.IndexFunc(n.devices, func(d Device) bool { return d.NodeID == nodeID })
}

// RemoveDevice does what an admin can, and reports whether there was such a device.
func (n *Tailnet) RemoveDevice(nodeID string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	i := n.index(nodeID)
	if i < 0 {
		return false
	}
	// The test control server cannot forget a node. An expired key cuts it off all the same.
	if node := n.control.Node(n.devices[i].key); node != nil {
		node.KeyExpiry, node.Expired = time.Unix(1, 0), true
		n.control.UpdateNode(node)
	}
	n.devices = slices.Delete(n.devices, i, i+1)
	return true
}

// Intercept puts f before each call of the API, or nothing if it is nil. The call takes effect if f calls serve.
// A status other than 0 replaces the reply.
func (n *Tailnet) Intercept(f func(r *http.Request, serve func()) (status int)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.intercept = f
}
