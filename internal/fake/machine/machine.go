//go:build e2e && linux

package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const pollInterval = 20 * time.Millisecond

// machineCount numbers machines across tests, which share the bridge.
var machineCount atomic.Int32

// Spec describes a machine.
type Spec struct {
	Name     string // its host name; optional
	UserData []byte
	Volumes  []*Volume
}

// Machine is a host with a disk of its own. It is safe for concurrent use.
type Machine struct {
	Name    string
	Address string // IPv4; sshd listens on port 22

	id     string // names its network namespace, its end of the bridge and its cgroup
	mac    string
	dir    string
	disks  string // its /dev/disk
	cgroup cgroup

	switching sync.Mutex // held while the power changes
	power     atomic.Pointer[power]
}

// Boot makes a machine and powers it on. Like a cloud, it does not wait for cloud-init or sshd: Wait does.
func (n *Network) Boot(spec Spec) (*Machine, error) {
	number := machineCount.Add(1)
	id := fmt.Sprint("host", number)
	group, err := ownCgroup(filepath.Join(filepath.Base(n.scratch), id))
	if err != nil {
		return nil, err
	}
	m := &Machine{
		Name:    cmp.Or(spec.Name, id),
		Address: fmt.Sprintf("10.77.%d.%d", 1+number/256, number%256),
		id:      id,
		mac:     fmt.Sprintf("02:00:00:01:%02x:%02x", number/256, number%256),
		dir:     filepath.Join(n.scratch, id),
		disks:   filepath.Join("/run/disks", id),
		cgroup:  group,
	}
	n.mu.Lock()
	lower := n.layer + filepath.Join(Cache(), "image")
	n.mu.Unlock()
	if err := m.prepare(spec, lower); err != nil {
		return nil, errors.Join(fmt.Errorf("preparing %s: %w", m.Name, err), m.Destroy())
	}
	n.mu.Lock()
	n.machines = append(n.machines, m)
	n.mu.Unlock()
	return m, m.PowerOn()
}

func (m *Machine) root() string { return filepath.Join(m.dir, "root") }

// Path is where an absolute path of the machine's own disk is for the test.
func (m *Machine) Path(path string) string { return filepath.Join(m.root(), path) }

func (m *Machine) prepare(spec Spec, lower string) error {
	// The overlay is volatile because a disk that ends with the test need not be synced.
	err := shell(`umask 022; mkdir -p "$1/upper" "$1/work" "$1/root"
		mount -t overlay -o "lowerdir=$2,upperdir=$1/upper,workdir=$1/work,volatile" overlay "$1/root"
		mkdir -p "$1/root/var/lib/cloud/seed/nocloud"`, m.dir, lower)
	if err != nil {
		return err
	}
	seed := filepath.Join(m.root(), "var/lib/cloud/seed/nocloud")
	metaData := fmt.Appendf(nil, "instance-id: %s\nlocal-hostname: %q\n", m.id, m.Name)
	return errors.Join(
		os.WriteFile(filepath.Join(seed, "meta-data"), metaData, 0o600),
		os.WriteFile(filepath.Join(seed, "user-data"), spec.UserData, 0o600),
		m.SetVolumes(spec.Volumes...),
	)
}

// Destroy cuts the power and deletes the machine's own disk. Its volumes stay. Calling it again does nothing.
func (m *Machine) Destroy() error {
	if err := m.PowerOff(); err != nil {
		return err
	}
	// The other errors say that nothing is mounted.
	if err := unix.Unmount(m.root(), unix.MNT_DETACH); err != nil && err != unix.EINVAL && err != unix.ENOENT {
		return fmt.Errorf("unmounting the disk of %s: %w", m.Name, err)
	}
	return errors.Join(os.RemoveAll(m.dir), os.RemoveAll(m.disks))
}

// Run runs a bash script as root on the machine, not through SSH, and stops it at the first failing command.
// It returns the standard output; an error holds the standard error. The script keeps the capabilities of the test.
func (m *Machine) Run(ctx context.Context, script string) (string, error) {
	p := m.power.Load()
	if !m.Running() {
		return "", fmt.Errorf("%s is off", m.Name)
	}
	pid, err := output(exec.Command("pgrep", "-x", "systemd", "-P", fmt.Sprint(p.nspawn.Load().Pid)))
	if err != nil {
		return "", fmt.Errorf("%s is starting or stopping: %w", m.Name, err)
	}
	cmd := exec.CommandContext(ctx, "nsenter", "--all", "--target", strings.TrimSpace(pid),
		"bash", "-euo", "pipefail", "-c", script)
	cmd.Env = []string{"HOME=/root", "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"}
	cmd.WaitDelay = time.Second
	return output(cmd)
}

// Wait waits until the machine has finished booting, and fails if cloud-init did.
func (m *Machine) Wait(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	for {
		// This fails until systemd listens, and prints the state once the boot is over.
		state, err := m.Run(ctx, "systemctl is-system-running --wait")
		if state == "running\n" || state == "degraded\n" {
			break
		}
		if ctx.Err() != nil || !m.Running() {
			return fmt.Errorf("waiting for %s to boot: %w", m.Name, errors.Join(err, ctx.Err()))
		}
		time.Sleep(5 * pollInterval)
	}
	if status, err := m.Run(ctx, "cloud-init status --wait --long"); err != nil {
		return fmt.Errorf("%w%s", err, status)
	}
	return nil
}

// Journal is the end of the machine's journal, or of its console if there is none. The machine may be off.
func (m *Machine) Journal() string {
	journal, err := output(exec.Command("journalctl", "--directory", filepath.Join(m.root(), "var/log/journal"),
		"--quiet", "--no-hostname", "--output=short-precise", "--lines=300"))
	if err == nil && journal != "" {
		return journal
	}
	console, consoleErr := os.ReadFile(m.consoleFile())
	if consoleErr != nil {
		return errors.Join(err, consoleErr).Error()
	}
	return string(console)
}

func (m *Machine) consoleFile() string { return filepath.Join(m.dir, "console") }
