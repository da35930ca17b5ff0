package main_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
)

// onTerminal runs the program on a terminal of its own, and presses Ctrl-C at a prompt that ends in this way, if one is given.
// It fails if the program leaves the terminal changed.
func onTerminal(t *testing.T, dir, prompt string, env []string, args ...string) string {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	require.NoError(t, err)
	defer screen.Close()
	fd := int(screen.Fd())
	require.NoError(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	require.NoError(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	require.NoError(t, err)
	before, err := unix.IoctlGetTermios(fd, unix.TCGETS)
	require.NoError(t, err)

	cmd := exec.CommandContext(t.Context(), build(t), args...)
	cmd.Dir, cmd.Env = dir, append(env, "HOME="+dir, "TERM=xterm", "HCLOUD_TOKEN=none", "HCLOUD_ENDPOINT=http://127.0.0.1:1", "AWS_EC2_METADATA_DISABLED=true")
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = terminal, terminal, terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	require.NoError(t, cmd.Start())
	terminal.Close()
	shown, output := "", bufio.NewReader(screen)
	for prompt != "" && !strings.HasSuffix(shown, prompt) {
		letter, _, err := output.ReadRune()
		require.NoError(t, err, shown)
		if shown += string(letter); strings.HasSuffix(shown, prompt) {
			_, err = screen.WriteString("\x03")
			require.NoError(t, err)
		}
	}
	rest, _ := io.ReadAll(output) // it ends with an error, when the program does
	assert.Equal(t, prompt == "", cmd.Wait() == nil, shown+string(rest))
	after, err := unix.IoctlGetTermios(fd, unix.TCGETS)
	require.NoError(t, err)
	assert.Equal(t, before, after, args)
	return shown + string(rest)
}

func TestTerminal_HasColourAndIsRestoredAfterCtrlC(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, fakefleet.Small().FS()))
	onTerminal(t, dir, "", nil, "key")

	assert.Contains(t, onTerminal(t, dir, "", nil, "validate"), "\x1b[32mThe fleet is valid")
	assert.NotRegexp(t, `\x1b\[\d+m`, onTerminal(t, dir, "", []string{"NO_COLOR=1"}, "validate"))

	assert.Contains(t, onTerminal(t, dir, "Value for A: ", nil, "secrets", "set", "A"), "interrupted")
	assert.Contains(t, onTerminal(t, dir, "to go ahead: ", nil, "destroy"), "interrupted")
	assert.Contains(t, onTerminal(t, t.TempDir(), "]: ", nil, "init"), "interrupted")
}
