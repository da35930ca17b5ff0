package backup

import (
	"bytes"
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fake/frozen"
)

func TestStoredBackupOpensWhole(t *testing.T) {
	for _, name := range []string{"backup.age", frozen.Earlier + "backup.age"} {
		stored := frozen.Read(t, name)
		r, err := Open(bytes.NewReader(stored), int64(len(stored)), frozen.Key(t))
		require.NoError(t, err)
		index, err := fs.ReadFile(r.zip, indexName)
		require.NoError(t, err)
		frozen.Holds(t, index, r.Index)
		var archive bytes.Buffer
		_, err = r.Archive(r.Hosts[0])(t.Context(), &archive)
		require.NoError(t, err)
		assert.Equal(t, "the archive", archive.String())
	}
}

func TestNewerBackupIsRefused(t *testing.T) {
	var file bytes.Buffer
	w, err := NewWriter(&file, frozen.Key(t))
	require.NoError(t, err)
	w.index.Version++
	require.NoError(t, w.Close())
	_, err = Open(bytes.NewReader(file.Bytes()), int64(file.Len()), frozen.Key(t))
	assert.ErrorContains(t, err, "it has version 2, and this clawup reads up to 1: upgrade clawup")
}
