//go:build linux || darwin

package local

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/clawup/clawup/internal/host"
)

// Attach runs the program on the user's own terminal.
func (l *link) Attach(ctx context.Context, program string, c host.Console) (int, error) {
	cmd := l.bash(program)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.In, c.Out, c.Err
	if c.Terminal != nil {
		cmd.Env = append(cmd.Env, "TERM="+c.Terminal.Type())
	}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	if c.Terminal != nil {
		signal.Ignore(os.Interrupt, syscall.SIGQUIT) // these keys are the program's
	}
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(syscall.SIGHUP) })() // it may have ended
	err := cmd.Wait()
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return 0, err
	} else if status := exit.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return exit.ExitCode(), nil
}
