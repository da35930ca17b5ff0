//go:build e2e && linux

package machine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// cgroup is one group's folder in each hierarchy that systemd manages: two in the hybrid layout, else one.
// Each host needs its own, or their systemds would take each other's processes for theirs.
type cgroup []string

// ownCgroup names a group below that of this process, so that the limits on this process hold for it too.
func ownCgroup(name string) (cgroup, error) {
	memberships, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	mounts := map[string]string{"": "/sys/fs/cgroup"}
	if _, err := os.Stat("/sys/fs/cgroup/systemd"); err == nil {
		mounts = map[string]string{"": "/sys/fs/cgroup/unified", "name=systemd": "/sys/fs/cgroup/systemd"}
	}
	var group cgroup
	for line := range strings.Lines(string(memberships)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if mount, ok := mounts[fields[1]]; ok {
			group = append(group, filepath.Join(mount, fields[2], name))
		}
	}
	return group, nil
}

// CPU is the time that the machine's processes have run since it was last started.
func (m *Machine) CPU() (time.Duration, error) {
	for _, dir := range m.cgroup {
		// Only the unified hierarchy has this file.
		if stat, err := os.ReadFile(filepath.Join(dir, "cpu.stat")); err == nil {
			var used time.Duration
			_, err := fmt.Sscanf(string(stat), "usage_usec %d", &used)
			return used * time.Microsecond, err
		}
	}
	return 0, fmt.Errorf("no cgroup counts the CPU time of %s", m.Name)
}

// remove kills the group's processes, waits for them to end and deletes it, with all groups below it.
func (g cgroup) remove() error {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(pollInterval) {
		var err error
		for _, dir := range g {
			err = errors.Join(err, removeCgroupTree(dir))
		}
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("removing cgroups: %w", err)
		}
	}
}

func removeCgroupTree(root string) error {
	var dirs []string
	// A folder that vanishes meanwhile is no fault, and any other shows when its parent cannot be removed.
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			dirs = append(dirs, path)
		}
		return nil
	})
	var err error
	for _, dir := range slices.Backward(dirs) {
		members, _ := os.ReadFile(filepath.Join(dir, "cgroup.procs"))
		for member := range strings.FieldsSeq(string(members)) {
			if pid, _ := strconv.Atoi(member); pid > 0 {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
		err = errors.Join(err, os.Remove(dir))
	}
	return err
}
