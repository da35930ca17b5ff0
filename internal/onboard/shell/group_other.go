//go:build !unix

package shell

import "os/exec"

// endAsGroup does nothing where there are no process groups, so only the shell itself is ended.
func endAsGroup(*exec.Cmd) {}
