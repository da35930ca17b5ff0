package server

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/flow/drift"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/store"
)

// If this fails, a key has changed, and stored jobs need a migration to keep taking turns with new ones.
func TestJobsOfAnEarlierReleaseHaveTodaysKeys(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	old, err := os.ReadFile("../store/testdata/user-version-2.db")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "clawup.db"), old, 0o600))
	db, err := store.Open(t.Context(), dir, "", slog.Default())
	require.NoError(t, err)
	defer db.Close()

	from := github.Origin{Repo: "Acme/Fleet"}
	for _, e := range []store.Entry{
		entry(flow.Apply{Origin: from}),
		entry(flow.PlanPull{Origin: from, Number: 5}),
		{Job: drift.Backup{}, Key: fleetKey(from.Repo)},
		{Job: drift.Alert{}, Key: key("alert", from.Repo, "")},
	} {
		waiting, err := db.Waiting(t.Context(), e.Key, e.Job.Kind())
		require.NoError(t, err)
		assert.True(t, waiting, "%s with the key %q", e.Job.Kind(), e.Key)
	}
}
