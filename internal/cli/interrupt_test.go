package cli

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-git/go-git/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
)

func TestSignalEndsACommandThatOnlyReadsTheFleet(t *testing.T) {
	dir, out := t.TempDir(), filepath.Join(t.TempDir(), "out")
	require.NoError(t, os.CopyFS(dir, fakefleet.Small().FS()))
	_, err := git.PlainInit(dir, false)
	require.NoError(t, err)
	ctx, signal := context.WithCancel(t.Context())
	signal()
	for _, args := range [][]string{{"validate"}, {"plan", "--base", "HEAD"}, {"render", "--out", out}} {
		root := newRoot()
		root.SetOut(io.Discard)
		root.SetArgs(append(args, "-C", dir))
		assert.ErrorIs(t, root.ExecuteContext(ctx), context.Canceled, args)
	}
	assert.NoDirExists(t, out)
}
