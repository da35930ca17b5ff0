package store

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSQLite(t *testing.T) {
	t.Parallel()
	runAll(t, onBoth, func(t *testing.T) database { return database{dir: filepath.Join(t.TempDir(), "a folder?#%41")} })
}

func TestJobThatWasRunningWhenTheProcessDiedResumes(t *testing.T) {
	t.Parallel()
	live, crashed := database{dir: t.TempDir()}, database{dir: t.TempDir()}
	first := live.start(t)
	first.add(t, keyed("a", "apply"), keyed("b", "poison"))
	receive(t, first.started)
	receive(t, first.started)
	first.exec(t, "UPDATE river_job SET attempt = max_attempts WHERE args ->> 'Text' = 'poison'")
	// The files of a live database are what a kill leaves. Holding the connection keeps them still.
	conn, err := first.db.Conn(t.Context())
	require.NoError(t, err)
	require.NoError(t, os.CopyFS(crashed.dir, os.DirFS(live.dir)))
	require.NoError(t, conn.Close())

	second := crashed.start(t)
	second.expect(t, "apply")
	assert.Equal(t, 1, second.count(t, "river_job WHERE state = 'discarded'"))
}

func TestEndOfAJobDoesNotReadAllThatWait(t *testing.T) {
	t.Parallel()
	var id, parent, unused int
	var plan string
	row := database{dir: t.TempDir()}.open(t).db.QueryRow("EXPLAIN QUERY PLAN "+waitingFor, "key")
	require.NoError(t, row.Scan(&id, &parent, &unused, &plan))
	assert.Contains(t, plan, "USING INDEX job_key")
}

func TestSecondProcessIsRefused(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "a folder?#%41")
	database{dir: dir}.open(t)
	assert.FileExists(t, filepath.Join(dir, "clawup.db"))
	_, err := Open(t.Context(), dir, "", slog.Default())
	assert.ErrorContains(t, err, "another clawup process is using "+dir)
}

func BenchmarkEnqueueToStart(b *testing.B) {
	r := database{dir: b.TempDir()}.start(b)
	for b.Loop() {
		r.add(b, entry("plan"))
		r.expect(b, "plan").end <- nil
	}
}
