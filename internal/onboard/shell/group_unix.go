//go:build unix

package shell

import (
	"os/exec"
	"syscall"
)

// endAsGroup gives the script a session of its own: it cannot read the terminal, and its children end with it.
func endAsGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
