package host

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/clawup/clawup/internal/fake/gateway"
	"github.com/clawup/clawup/internal/release"
)

const (
	volumePath  = "/var/lib/clawup"
	homePath    = volumePath + "/home/"
	configPath  = "/etc/clawup/live/openclaw.json"
	hostKeyPath = "/etc/ssh/ssh_host_ed25519_key"
	loginsPath  = "/etc/ssh/authorized_keys/"
)

// Faults are the ways in which a host misbehaves. The zero value is a host that works.
type Faults struct {
	Unreachable     bool
	FailInstall     bool   // npm and apt fail
	CorruptDownload bool   // no checksum matches
	SkillNeeds      string // a program that each ClawHub skill requires
	BrokenPlugin    string // the id of one that the gateway cannot load
	// RejectConfig fails `openclaw config validate` for a config, with its error as the issue.
	RejectConfig func(config []byte) error
	// FailStart makes the gateway exit as it starts.
	FailStart  func(Launch) bool
	StartDelay time.Duration
	// KeepOldConfig makes a running gateway call a new config valid, and go on answering from the old one.
	KeepOldConfig bool
	Journal       string // what the gateway has logged
}

// Launch is what a gateway was started with.
type Launch struct {
	Version string // of OpenClaw
	Config  []byte
	Env     map[string]string
}

// Host is one host of a fleet: its volume, and the machine that it has now, if any.
type Host struct {
	Gateway *gateway.Server

	cloud *Cloud
	root  string
	token string // names the host to the cloud's control port

	mu        sync.Mutex
	machine   machine
	power     *power // nil while off
	faults    Faults
	tracing   bool
	processes map[int]chan struct{} // by process group; closed when it has ended
	grownToGB int
	downloads []string

	previews      []Preview
	previewAnswer func(prompt string, t gateway.Turn) (string, error)

	unit unit
}

type machine struct {
	id, volumeID                    int64
	ip, hostType, device, volumeDir string
}

// power is what listens while a machine is on.
type power struct {
	ssh         net.Listener
	sshServer   interface{ Close() error }
	gateway     *http.Server
	gatewayAddr string
}

func newHost(c *Cloud, name string) *Host {
	h := &Host{cloud: c, root: c.path("hosts", name), token: rand.Text(), processes: map[int]chan struct{}{}}
	h.Gateway = gateway.New(gateway.Options{
		ConfigPath: filepath.Join(h.root, configPath), SecretsPath: filepath.Join(h.root, homePath, release.SecretsFile),
	})
	return h
}

// SetFaults replaces the host's faults.
func (h *Host) SetFaults(f Faults) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.faults = f
	h.Gateway.KeepOldConfig(f.KeepOldConfig)
	h.Gateway.BreakPlugin(f.BrokenPlugin)
}

func (h *Host) currentFaults() Faults {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.faults
}

func (h *Host) current() machine {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.machine
}

// Path is where an absolute path of the host is on this machine. For one on the volume, that changes with the power.
func (h *Host) Path(path string) string {
	if rest, ok := strings.CutPrefix(path, volumePath); ok && !h.mounted() && h.current().volumeDir != "" {
		return filepath.Join(h.current().volumeDir, rest)
	}
	return filepath.Join(h.root, path)
}

func (h *Host) mounted() bool { return exists(filepath.Join(h.root, volumePath, "lost+found")) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// WorkspacePath is Path for a file in an agent's workspace.
func (h *Host) WorkspacePath(agent, file string) string {
	return h.Path(homePath + release.WorkspaceDir(agent) + "/" + file)
}

// ReadFile reads a file of an agent's workspace, also once the host is retired.
func (h *Host) ReadFile(agent, file string) (string, error) {
	data, err := os.ReadFile(h.WorkspacePath(agent, file))
	return string(data), err
}

// WriteFile writes a file of an agent's workspace, as the agent might.
func (h *Host) WriteFile(agent, file, data string) error {
	return write(h.WorkspacePath(agent, file), data)
}

func write(path, data string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(data), 0o644)
}

// FileSystemGB is the size to which the volume's file system was last grown.
func (h *Host) FileSystemGB() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.grownToGB
}

// Reboot cuts the power and starts the machine again.
func (h *Host) Reboot() error {
	if err := h.powerOff(); err != nil {
		return err
	}
	return h.boot(h.current(), "")
}

func (h *Host) boot(m machine, userData string) error {
	if h.current().id != m.id {
		if err := errors.Join(os.RemoveAll(h.root), os.MkdirAll(filepath.Join(h.root, "run"), 0o755), h.cloudInit(userData)); err != nil {
			return err
		}
	}
	if m.device != "" {
		if err := write(filepath.Join(h.root, m.device), m.volumeDir); err != nil {
			return err
		}
	}
	p, err := h.serve()
	if err != nil {
		return err
	}
	h.mu.Lock()
	h.machine, h.power = m, p
	h.mu.Unlock()
	if m.device == "" || !exists(h.Path("/etc/clawup/device")) {
		return nil
	}
	// These are the units that start at boot, in their order. One that fails does not fail the boot.
	if _, err := h.bash(h.Path("/usr/local/lib/clawup/mount.sh")); err == nil {
		_ = h.Guard()
		h.start()
	}
	return nil
}

func (h *Host) cloudInit(userData string) error {
	var config struct {
		Users []struct {
			Name string
			Keys []string `yaml:"ssh_authorized_keys"`
		}
		SSHKeys map[string]string `yaml:"ssh_keys"`
	}
	if err := yaml.Unmarshal([]byte(userData), &config); err != nil {
		return fmt.Errorf("reading the user data: %w", err)
	}
	err := write(filepath.Join(h.root, hostKeyPath), config.SSHKeys["ed25519_private"])
	for _, user := range config.Users {
		err = errors.Join(err, write(filepath.Join(h.root, loginsPath, user.Name), strings.Join(user.Keys, "\n")))
	}
	return err
}

func (h *Host) powerOff() error {
	h.mu.Lock()
	p := h.power
	h.power = nil
	h.mu.Unlock()
	if p == nil {
		return nil
	}
	h.KillSessions()
	p.ssh.Close()
	p.sshServer.Close()
	h.stop()
	p.gateway.Close()
	if h.mounted() {
		mountPoint := filepath.Join(h.root, volumePath)
		return errors.Join(os.Rename(mountPoint, h.current().volumeDir), os.Mkdir(mountPoint, 0o755))
	}
	return nil
}

// Guard does what the host's timer does twice a minute: it settles a pending switch, unless the lock is held.
func (h *Host) Guard() error {
	script := h.Path(volumePath + "/record/pending/guard.sh")
	if !exists(script) {
		return nil
	}
	_, err := h.bash("-c", `flock --nonblock --conflict-exit-code 0 "$1" bash "$2"`, "guard", h.Path("/run/clawup.lock"), script)
	return err
}
