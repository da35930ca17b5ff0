// Package shell runs a script that the operator has approved, on the operator's own computer.
// Only the command line may import it: the App and the Action run no code from a repo.
package shell

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

const maxOutput = 1 << 20

// These let a script find programs and their settings. None holds a credential.
var inherited = []string{"PATH", "HOME", "USER", "LANG", "TMPDIR"}

// Run runs a script with sh in an empty folder, with no standard input. At the limit it ends the script
// and all that it started. It is no sandbox: the script can read whatever the operator can.
func Run(ctx context.Context, script string, env map[string]string, limit time.Duration) (stdout, stderr string, err error) {
	dir, err := os.MkdirTemp("", "clawup-hook-")
	if err != nil {
		return "", "", err
	}
	defer os.RemoveAll(dir)
	file, work := filepath.Join(dir, "hook"), filepath.Join(dir, "work")
	if err := errors.Join(os.WriteFile(file, []byte(script), 0o600), os.Mkdir(work, 0o700)); err != nil {
		return "", "", err
	}

	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it did not end within %v", limit))
	defer cancel()
	var out, errOut capped
	cmd := exec.CommandContext(ctx, "sh", file)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = work, &out, &errOut, time.Second
	cmd.Env = []string{} // nil would pass on everything
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	endAsGroup(cmd)
	switch err = cmd.Run(); {
	case err != nil && ctx.Err() != nil:
		err = context.Cause(ctx)
	case out.full:
		err = fmt.Errorf("it printed more than %d MiB", maxOutput>>20)
	case errors.Is(err, exec.ErrWaitDelay): // it succeeded, and left a program such as a browser running
		err = nil
	}
	return string(out.data), string(errOut.data), err
}

// capped keeps the start of what is written to it.
type capped struct {
	data []byte
	full bool
}

func (c *capped) Write(p []byte) (int, error) {
	if c.full = c.full || len(c.data)+len(p) > maxOutput; !c.full {
		c.data = append(c.data, p...)
	}
	return len(p), nil
}
