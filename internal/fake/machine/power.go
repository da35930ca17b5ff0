//go:build e2e && linux

package machine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync/atomic"
	"time"
)

// rebootStatus is how systemd-nspawn ends when its guest reboots.
const rebootStatus = 133

// Each boot gets a new network namespace, so that firewall rules do not survive it.
const plugScript = `ip netns add "$1"
ip link add name "$1" master br0 up type veth peer name eth0 address "$3" netns "$1"
ip -n "$1" address add "$2/16" dev eth0
ip -n "$1" link set lo up
ip -n "$1" link set eth0 up`

const unplugScript = `ip link delete dev "$1"; ip netns delete "$1"`

const nspawnScript = `id=$1 root=$2 disks=$3; shift 3
for group; do mkdir -p "$group"; echo $$ >"$group/cgroup.procs"; done
exec systemd-nspawn --boot --directory="$root" --machine="$id" --register=no --keep-unit \
	--resolv-conf=off --timezone=off --link-journal=no --network-namespace-path="/run/netns/$id" \
	--bind="$disks:/dev/disk" --capability=CAP_NET_ADMIN`

// power is one stretch of being on, across the reboots that the machine itself asks for.
type power struct {
	nspawn atomic.Pointer[os.Process]
	cut    context.CancelFunc
	off    chan struct{}
	err    error // set before off is closed
}

// Running reports whether the machine is on.
func (m *Machine) Running() bool {
	p := m.power.Load()
	if p == nil {
		return false
	}
	select {
	case <-p.off:
		return false
	default:
		return true
	}
}

// PowerOn starts the machine, if it is off.
func (m *Machine) PowerOn() error {
	m.switching.Lock()
	defer m.switching.Unlock()
	if m.Running() {
		return nil
	}
	ctx, cut := context.WithCancel(context.Background())
	p := &power{cut: cut, off: make(chan struct{})}
	cmd, err := m.start(ctx, p)
	if err != nil {
		cut()
		return fmt.Errorf("starting %s: %w", m.Name, err)
	}
	m.power.Store(p)
	go func() {
		defer close(p.off)
		defer cut()
		p.err = m.supervise(ctx, p, cmd)
	}()
	return nil
}

func (m *Machine) start(ctx context.Context, p *power) (*exec.Cmd, error) {
	console, err := os.OpenFile(m.consoleFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer console.Close()
	if err := shell(plugScript, m.id, m.Address, m.mac); err != nil {
		return nil, err
	}
	cmd := exec.Command("sh", append([]string{"-ec", nspawnScript, "sh", m.id, m.root(), m.disks}, m.cgroup...)...)
	cmd.Stdout, cmd.Stderr = console, console
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, shell(unplugScript, m.id))
	}
	p.nspawn.Store(cmd.Process)
	context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })
	return cmd, nil
}

func (m *Machine) supervise(ctx context.Context, p *power, cmd *exec.Cmd) error {
	for {
		_ = cmd.Wait()
		// A killed systemd-nspawn leaves behind a folder that would stop the next one.
		err := errors.Join(m.cgroup.remove(), shell(unplugScript, m.id), os.RemoveAll("/run/systemd/nspawn/propagate/"+m.id))
		if err != nil || cmd.ProcessState.ExitCode() != rebootStatus {
			return err
		}
		if cmd, err = m.start(ctx, p); err != nil {
			return err
		}
	}
}

// PowerOff cuts the power: the machine's processes get no time to stop.
func (m *Machine) PowerOff() error {
	m.switching.Lock()
	defer m.switching.Unlock()
	p := m.power.Load()
	if p == nil {
		return nil
	}
	p.cut()
	<-p.off
	return p.err
}

// Shutdown stops the machine in good order and waits until it is off.
func (m *Machine) Shutdown(ctx context.Context) error {
	// The request is repeated because a machine that has only just started cannot hear it.
	for m.Running() {
		// It is a signal, since a command could be caught inside: nsenter then never reaps it, and the machine never ends.
		_ = exec.Command("pkill", "--signal", "RTMIN+4", "-x", "systemd", "-P", fmt.Sprint(m.power.Load().nspawn.Load().Pid)).Run()
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s to shut down: %w", m.Name, ctx.Err())
		case <-time.After(10 * pollInterval):
		}
	}
	return m.PowerOff()
}

// Reboot shuts the machine down and starts it again. A reboot from inside the machine works too.
func (m *Machine) Reboot(ctx context.Context) error {
	if err := m.Shutdown(ctx); err != nil {
		return err
	}
	return m.PowerOn()
}
