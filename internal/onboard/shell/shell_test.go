package shell_test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/onboard/shell"
)

func TestRun_StartsInAnEmptyFolderWithOnlyItsVariables(t *testing.T) {
	t.Setenv("HCLOUD_TOKEN", "the controller's")
	stdout, stderr, err := shell.Run(t.Context(), `ls -A; cat; echo "$IN,$HCLOUD_TOKEN"; echo why >&2; exit 3`, map[string]string{"IN": "$(a) 'b'"}, time.Minute)
	require.EqualError(t, err, "exit status 3")
	assert.Equal(t, "$(a) 'b',\n", stdout)
	assert.Equal(t, "why\n", stderr)
}

func TestRun_EndsTheScriptsChildrenAtTheLimit(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, exec.Command("mkfifo", pipe).Run())
	held, err := os.OpenFile(pipe, os.O_RDWR, 0) // so that no other open waits
	require.NoError(t, err)
	reader, err := os.Open(pipe)
	require.NoError(t, err)
	defer reader.Close()

	_, _, err = shell.Run(t.Context(), `(sleep 20; echo alive) >"$PIPE" & wait`, map[string]string{"PIPE": pipe}, 200*time.Millisecond)
	require.EqualError(t, err, "it did not end within 200ms")
	require.NoError(t, held.Close())
	late, err := io.ReadAll(reader) // ends when the last child does
	require.NoError(t, err)
	assert.Empty(t, late)
}

func TestRun_RefusesEndlessOutput(t *testing.T) {
	_, _, err := shell.Run(t.Context(), "head -c 2000000 /dev/zero", nil, time.Minute)
	require.EqualError(t, err, "it printed more than 1 MiB")
}
