package daemon

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/clawup/clawup/internal/nap"
)

// Detach starts this program again with arguments that make it the poller, away from the terminal, and waits until it polls.
// Credentials go in env, so that none is on a command line.
func (h Home) Detach(ctx context.Context, env []string, args ...string) error {
	program, err := os.Executable()
	if err == nil {
		err = os.MkdirAll(string(h), 0o700)
	}
	if err != nil {
		return err
	}
	log, err := openLog(h.Log()) // for what it prints as it dies
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = env, log, log, detached()
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("starting the poller: %w", err)
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for nap.For(ctx, glance/10) {
		state, err := h.State()
		if err != nil || state.Process == cmd.Process.Pid {
			return err
		}
		select {
		case err := <-ended:
			if state.Running { // a start beside this one was first
				return nil
			}
			return fmt.Errorf("the poller ended at once (%v): see %s", err, h.Log()) //nolint:errorlint // it may be nil
		default:
		}
	}
	return ctx.Err()
}

// FirstLook waits a little for a new poller's first look at the board, and returns why that failed.
func (h Home) FirstLook(ctx context.Context) (problem string) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	for nap.For(ctx, glance/10) {
		if state, _ := h.State(); state.Looked || !state.Running { // `clawup status` reports a state that cannot be read
			return state.Tickets
		}
	}
	return ""
}
