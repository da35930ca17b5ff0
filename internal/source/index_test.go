package source

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestIndex_OfADownloadEqualsGoGits(t *testing.T) {
	for _, refDeltas := range []bool{false, true} {
		d := newDisk(t)
		body := fleetFiles(1)["identities/agent-0/0.md"].Data
		for i := range 12 {
			body += fmt.Sprintf("line %d\n", i)
			d.commit(text("a", body))
		}
		d.pack(refDeltas)
		names, err := filepath.Glob(filepath.Join(d.dir, ".git/objects/pack/*.pack"))
		require.NoError(t, err)
		file, err := os.Open(names[0])
		require.NoError(t, err)
		defer file.Close()
		want, err := os.ReadFile(strings.TrimSuffix(names[0], "pack") + "idx")
		require.NoError(t, err)

		in := &incoming{file: file}
		require.NoError(t, in.index(t.Context(), 1<<20))
		assert.Equal(t, want, encodeIndex(in.entries, in.sum))
	}
}

func TestIndex_FindsObjectsPastTwoGiB(t *testing.T) {
	offsets := map[plumbing.Hash]int64{{0, 1}: 12, {7, 1}: 1 << 31, {7, 3}: 1<<31 - 1, {255}: 5 << 32}
	var entries []indexEntry
	for id, offset := range offsets {
		entries = append(entries, indexEntry{id: id, offset: offset})
	}
	x, err := readIndex(bytes.NewReader(encodeIndex(entries, plumbing.ZeroHash)))
	require.NoError(t, err)

	offsets[plumbing.Hash{7, 2}], offsets[plumbing.Hash{8}], offsets[plumbing.ZeroHash] = 0, 0, 0
	for id, want := range offsets {
		got, err := x.offsetOf(id)
		require.NoError(t, err)
		assert.Equal(t, want, got, id)
	}
}
