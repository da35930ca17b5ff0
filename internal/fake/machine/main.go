//go:build e2e && linux

// Package machine boots real Debian hosts (systemd, cloud-init, sshd) on a network with no route out.
// It needs root, and the cache that .ci/e2e-setup fills.
package machine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
)

// BridgeAddress is where hosts reach the test process.
const BridgeAddress = "10.77.0.1"

// scratchVariable names the folder of this run, and is set only inside its namespaces.
const scratchVariable = "CLAWUP_TEST_SCRATCH"

// The shell stays as the namespace's first process, to reap orphans. When it ends, the kernel ends the rest.
const enterScript = `set -e
mount -t proc proc /proc
mount -t tmpfs -o mode=755 tmpfs /run
ip link set lo up
ip link add name br0 address 02:00:00:00:00:01 type bridge
ip address add ` + BridgeAddress + `/16 dev br0
ip link set br0 up
"$@"
exit`

// Main is the body of a TestMain. It runs the tests in network, mount and process namespaces of their own,
// so nothing that they start can reach another machine or outlive them. Node and OpenClaw are on their PATH.
func Main(m *testing.M) {
	if os.Getenv(scratchVariable) != "" {
		os.Exit(m.Run())
	}
	if err := runIsolated(); err != nil {
		fmt.Fprintln(os.Stderr, "isolated tests:", err)
		os.Exit(1)
	}
}

// Cache is the folder that .ci/e2e-setup fills.
func Cache() string {
	if dir := os.Getenv("CLAWUP_TEST_CACHE"); dir != "" {
		return dir
	}
	// With no home this is a relative path, which Main reports as missing.
	dir, _ := os.UserCacheDir()
	return filepath.Join(dir, "clawup-e2e")
}

func runIsolated() (err error) {
	if os.Geteuid() != 0 {
		return errors.New("they boot hosts, so run them as root")
	}
	if _, err := os.Stat(filepath.Join(Cache(), "image.stamp")); err != nil {
		return fmt.Errorf("%w: run .ci/e2e-setup", err)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
	defer stop()

	scratch, err := os.MkdirTemp("", "clawup-e2e-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	group, err := ownCgroup(filepath.Base(scratch))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, group.remove()) }()

	cmd := exec.CommandContext(ctx, "sh", append([]string{"-c", enterScript, "sh", self}, os.Args[1:]...)...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(),
		scratchVariable+"="+scratch,
		"CLAWUP_TEST_CACHE="+Cache(),
		"PATH="+filepath.Join(Cache(), "bin")+":"+os.Getenv("PATH"),
		"AWS_EC2_METADATA_DISABLED=true",
	)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:   syscall.CLONE_NEWNET | syscall.CLONE_NEWPID,
		Unshareflags: syscall.CLONE_NEWNS,
		Pdeathsig:    syscall.SIGKILL,
	}
	// Pdeathsig follows the thread that started the child.
	runtime.LockOSThread()
	return cmd.Run()
}

// output runs a command and returns its standard output. An error holds its standard error.
func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return string(out), fmt.Errorf("%s: %w: %s", cmd, err, &stderr)
	}
	return string(out), nil
}

// shell runs a script beside the tests, with args as $1 and up.
func shell(script string, args ...string) error {
	_, err := output(exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...))
	return err
}
