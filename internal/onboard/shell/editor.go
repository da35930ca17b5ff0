package shell

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
)

// Edit opens a file in an editor, on the operator's terminal, and waits. The editor is a command line, as $EDITOR is.
// Nothing here ends it, since that would lose what was typed.
func Edit(editor, file string) error {
	cmd := exec.Command("/bin/sh", "-c", editor+` "$@"`, "sh", file)
	if runtime.GOOS == "windows" {
		cmd = exec.Command(editor, file)
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("running the editor %q: %w", editor, err)
	}
	return nil
}
