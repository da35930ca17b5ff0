package server

import (
	"database/sql"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fake/frozen"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/flow/drift"
	"github.com/clawup/clawup/internal/store"
)

func decoded[T store.Job](t testing.TB, args []byte) store.Job { return frozen.Decode[T](t, args) }

var storedKinds = map[string]func(testing.TB, []byte) store.Job{
	"plan": decoded[flow.PlanPull], "plan_merge_group": decoded[flow.PlanMergeGroup], "refresh_plans": decoded[flow.RefreshPlans],
	"rerun": decoded[flow.Rerun], "apply": decoded[flow.Apply], "command": decoded[flow.Command], "preview": decoded[flow.Preview],
	"assign": decoded[flow.Assign], "triage": decoded[flow.Triage], "stop": decoded[flow.Stop], "retest": decoded[flow.Retest],
	"test": decoded[flow.Test], "resolve": decoded[flow.Resolve], "route": decoded[flow.Route], "work": decoded[flow.Work],
	"resume": decoded[flow.Resume], "conclude": decoded[flow.Conclude], "read_tip": decoded[readTip],
	"sweep": decoded[drift.Sweep], "backup": decoded[drift.Backup], "alert": decoded[drift.Alert],
}

func TestStoredDatabaseOpensWhole(t *testing.T) {
	t.Parallel()
	for name, jobs := range map[string]int{"clawup.db": 21, frozen.Earlier + "clawup.db": 16} {
		ctx, dir := t.Context(), t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "clawup.db"), frozen.Read(t, name), 0o600))
		db, err := store.Open(ctx, dir, "", slog.Default())
		require.NoError(t, err)
		checkStoredRows(t, db, name)
		raw, err := sql.Open("sqlite", filepath.Join(dir, "clawup.db"))
		require.NoError(t, err)
		assert.Equal(t, jobs, checkStoredJobs(t, raw, "json(args)"), name)
	}
}

// checkStoredRows is for all but the jobs, and closes the store.
func checkStoredRows(t *testing.T, db *store.Store, name string) {
	ctx := t.Context()
	require.ErrorIs(t, db.ClaimFleet(ctx, "f1", "acme/copy", []string{"acme/fleet", "acme/copy"}), store.ErrFleetTaken)
	delivered, err := db.Delivered(ctx, "push-1")
	require.NoError(t, err)
	assert.True(t, delivered)
	for prefix, opens := range map[string]func(testing.TB, []byte){tipKey("Acme/Fleet"): frozen.Opens[tip], bookmarkKey: frozen.Opens[bookmark]} {
		require.NoError(t, db.UpdateWatch(ctx, prefix, func(state string) (string, error) { opens(t, []byte(state)); return state, nil }))
	}
	since, err := (&catcher{server: &server{store: db}}).workedSince(ctx, "acme/shop")
	require.NoError(t, err)
	assert.Equal(t, "2027-01-04T12:00:00Z", since.Format(time.RFC3339))
	record, err := db.Get(ctx, store.Shelf{Name: "kept", Life: 1 << 62}, "one")
	if !strings.HasPrefix(name, frozen.Earlier) {
		assert.Equal(t, []any{"the head", "the body", nil}, []any{record.Head, record.Body, err})
	} else {
		require.ErrorIs(t, err, store.ErrNoRecord, "an upgrade adds the table")
	}
	require.NoError(t, db.Close())
}

// checkStoredJobs counts the jobs that wait. Each must have today's queue and key, or it would not take turns with new ones.
func checkStoredJobs(t *testing.T, db *sql.DB, argsAsText string) (jobs int) {
	defer db.Close()
	rows, err := db.QueryContext(t.Context(), "SELECT kind, "+argsAsText+", queue, coalesce(metadata ->> 'key', '') FROM river_job WHERE state = 'available'")
	require.NoError(t, err)
	defer rows.Close()
	for ; rows.Next(); jobs++ {
		var kind, args, queue, key string
		require.NoError(t, rows.Scan(&kind, &args, &queue, &key))
		job := storedKinds[kind](t, []byte(args))
		assert.Equal(t, kind, job.Kind())
		frozen.Holds(t, []byte(args), job)
		if job, ok := job.(flow.Job); ok {
			assert.Equal(t, []string{queue, key}, []string{entry(job).Queue, entry(job).Key}, kind)
		}
	}
	require.NoError(t, rows.Err())
	return jobs
}
