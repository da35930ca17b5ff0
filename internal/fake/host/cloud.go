// Package host is a stand-in for the machines of a fleet, which needs no privileges. A stand-in is an SSH server that runs
// clawup's real scripts in a folder, with a stand-in for each command that would reach beyond it, and for the gateway.
// It has one user, so it shows nothing of users' rights, the firewall or systemd.
package host

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/cloud/hetzner"
	fakehetzner "github.com/clawup/clawup/internal/fake/hetzner"
)

//go:embed standins.sh
var standIns []byte

// tools are the only real programs that a script can run.
const tools = "awk base64 bash cat chmod cp du env find flock git grep gzip head install ln mkdir mv realpath rm rmdir sed sha256sum sleep sort stat tail tar timeout touch tr true xargs"

// Cloud is a Hetzner stand-in whose servers are stand-in hosts. It is safe for concurrent use.
type Cloud struct {
	API   *fakehetzner.Cloud
	URL   string // of the API
	Token string
	Proxy string // a socks5:// URL on loopback, which reaches these hosts and nothing else

	dir     string
	server  *httptest.Server
	socks   net.Listener
	control net.Listener

	mu      sync.Mutex
	hosts   map[string]*Host
	volumes map[int64]int // their sizes in GB
}

// Start is New for a test, which it fails on an error and cleans up after.
func Start(t testing.TB) *Cloud {
	t.Helper()
	c, err := New(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return c
}

// New starts an empty cloud, which keeps its hosts and volumes in dir.
func New(dir string) (*Cloud, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	c := &Cloud{dir: dir, Token: rand.Text(), hosts: map[string]*Host{}, volumes: map[int64]int{}}
	if err := errors.Join(os.MkdirAll(c.path("bin"), 0o755), os.WriteFile(c.path("standins.sh"), standIns, 0o644)); err != nil {
		return nil, err
	}
	for tool := range strings.FieldsSeq(tools) {
		path, err := exec.LookPath(tool)
		if err == nil {
			err = os.Symlink(path, c.path("bin", tool))
		}
		if err != nil {
			return nil, fmt.Errorf("stand-in hosts need a Linux userland: %w", err)
		}
	}
	if c.socks, err = listen(c.relay); err != nil {
		return nil, err
	}
	if c.control, err = listen(c.answer); err != nil {
		return nil, errors.Join(err, c.socks.Close())
	}
	c.API = fakehetzner.New(fakehetzner.Options{Token: c.Token, Backend: backend{c}})
	c.server = httptest.NewServer(c.API)
	c.URL, c.Proxy = c.server.URL, "socks5://"+c.socks.Addr().String()
	return c, nil
}

func (c *Cloud) path(parts ...string) string { return filepath.Join(c.dir, filepath.Join(parts...)) }

func listen(serve func(net.Conn)) (net.Listener, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	return listener, nil
}

// Close ends all that runs on the hosts. It leaves their files.
func (c *Cloud) Close() (err error) {
	c.API.Close()
	c.server.Close()
	for _, h := range c.all() {
		err = errors.Join(err, h.powerOff())
	}
	return errors.Join(err, c.socks.Close(), c.control.Close())
}

// Provider is the real client for this cloud.
func (c *Cloud) Provider() cloud.Provider {
	provider, err := hetzner.New(hetzner.Options{Token: c.Token, Endpoint: c.URL})
	if err != nil {
		panic(err) // the options are this package's own
	}
	return provider
}

// Environ points the built program at this cloud and its hosts.
func (c *Cloud) Environ() []string {
	return []string{"HCLOUD_TOKEN=" + c.Token, "HCLOUD_ENDPOINT=" + c.URL, "ALL_PROXY=" + c.Proxy}
}

// Dial reaches the SSH server of a host by the address that the API gives, and nothing else.
func (c *Cloud) Dial(ctx context.Context, _, address string) (net.Conn, error) {
	for _, h := range c.all() {
		if local := h.listensAs(address); local != "" {
			return new(net.Dialer).DialContext(ctx, "tcp", local)
		}
	}
	return nil, fmt.Errorf("dial %s: no stand-in host answers there", address)
}

// Host returns the host whose server has this name, which is "<stack>-<host>-<region>". It is the same across that host's
// machines, and can be had before the first, to set its faults.
func (c *Cloud) Host(name string) *Host {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.hosts[name] == nil {
		c.hosts[name] = newHost(c, name)
	}
	return c.hosts[name]
}

func (c *Cloud) all() []*Host {
	c.mu.Lock()
	defer c.mu.Unlock()
	var hosts []*Host
	for _, h := range c.hosts {
		hosts = append(hosts, h)
	}
	return hosts
}

type backend struct{ *Cloud }

func (b backend) volumeDir(id int64) string { return b.path("volumes", fmt.Sprint(id)) }

func (b backend) CreateVolume(ctx context.Context, v fakehetzner.Volume) error {
	return errors.Join(os.MkdirAll(b.volumeDir(v.ID), 0o755), b.GrowVolume(ctx, v))
}

func (b backend) GrowVolume(_ context.Context, v fakehetzner.Volume) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.volumes[v.ID] = v.SizeGB
	return nil
}

func (b backend) Boot(_ context.Context, spec fakehetzner.Machine) (string, error) {
	// These addresses are set aside for benchmarks, and routed nowhere.
	m := machine{id: spec.ID, ip: fmt.Sprintf("198.18.%d.%d", byte(spec.ID>>8), byte(spec.ID)), hostType: "x86_64"}
	for _, server := range b.API.Servers() {
		if server.ID == spec.ID && server.ServerType.Architecture == "arm" {
			m.hostType = "aarch64"
		}
	}
	for _, v := range spec.Volumes {
		m.volumeID, m.device, m.volumeDir = v.ID, v.Device(), b.volumeDir(v.ID)
	}
	return m.ip, b.Host(spec.Name).boot(m, spec.UserData)
}

func (b backend) PowerOff(_ context.Context, serverID int64) error {
	for _, h := range b.all() {
		if h.current().id == serverID {
			return h.powerOff()
		}
	}
	return nil
}

// Destroy leaves the root folder for the host's next machine to clear.
func (b backend) Destroy(ctx context.Context, serverID int64) error { return b.PowerOff(ctx, serverID) }
