//go:build e2e && linux

package server

import (
	"database/sql"
	"log/slog"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fake/frozen"
	fakepostgres "github.com/clawup/clawup/internal/fake/postgres"
	"github.com/clawup/clawup/internal/store"
)

func TestStoredPostgresDatabaseOpensWhole(t *testing.T) {
	t.Parallel()
	postgres := fakepostgres.Start(t)
	for name, jobs := range map[string]int{"postgres.sql": 21, frozen.Earlier + "postgres.sql": 16} {
		url := postgres.NewDatabase(t)
		config, err := pgx.ParseConfig(url)
		require.NoError(t, err)
		connect := func() *sql.DB { return stdlib.OpenDB(*config) }
		loader := connect()
		_, err = loader.ExecContext(t.Context(), string(frozen.Read(t, name)))
		require.NoError(t, err)
		require.NoError(t, loader.Close())

		db, err := store.Open(t.Context(), t.TempDir(), url, slog.Default())
		require.NoError(t, err)
		checkStoredRows(t, db, name)
		assert.Equal(t, jobs, checkStoredJobs(t, connect(), "args"), name)
	}
}
