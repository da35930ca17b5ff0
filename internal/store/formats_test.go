package store

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fake/frozen"
)

// Both databases run this text, so it is PostgreSQL's fixture too.
func TestMigrationsOnlyGrow(t *testing.T) {
	stored := strings.Split(strings.TrimSpace(string(frozen.Read(t, "migrations.sql"))), "\n\n")
	assert.Equal(t, stored, migrations[:len(stored)])
}

func TestStoredFileOfAShelfOpens(t *testing.T) {
	folder, shelf := Folder(t.TempDir()), Shelf{Name: "kept", Life: 100 * 365 * 24 * time.Hour}
	require.NoError(t, os.Mkdir(folder.dir(shelf), 0o700))
	require.NoError(t, os.WriteFile(folder.path(shelf, "one"), frozen.Read(t, "shelf.record"), 0o600))
	r, err := folder.Get(t.Context(), shelf, "one")
	require.NoError(t, err)
	assert.Equal(t, Record{ID: "one", Head: "the head", Body: "the body\n", At: r.At, Size: 17}, r)
}
