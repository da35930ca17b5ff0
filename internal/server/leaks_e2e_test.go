//go:build e2e && linux

package server_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fake/leak"
	fakepostgres "github.com/clawup/clawup/internal/fake/postgres"
)

func TestNoSecretShowsInPostgres(t *testing.T) {
	t.Parallel()
	database, w := fakepostgres.Start(t), newWorking(t, "acme/shop")
	w.config.DatabaseURL = database.NewDatabase(t)
	values, places := w.runEachFlowLoudly(t)
	values[fakepostgres.Password] = "the database's password"
	places["a row"], places["the journal"] = database.Dump(w.config.DatabaseURL), database.Journal()
	require.Contains(t, places["a row"], "redacted")
	require.Contains(t, places["the journal"], "push")
	assert.Empty(t, leak.Find(values, places))
}
