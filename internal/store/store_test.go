package store

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type note struct{ Text string }

func (note) Kind() string { return "note" }

func entry(text string) Entry { return Entry{Queue: "notes", Job: note{text}} }

func open(t testing.TB, dir string) *Store {
	s, err := Open(t.Context(), dir, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// running is a store whose jobs announce themselves and then wait to be let go.
type running struct {
	*Store
	started chan string
	finish  chan struct{}
}

func start(t testing.TB, dir string) running {
	r := running{open(t, dir), make(chan string, 16), make(chan struct{})}
	Handle(r.Store, func(ctx context.Context, n note) error {
		r.started <- n.Text
		select {
		case <-r.finish:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	// With no poll to fall back on, a job starts only if its queue is woken.
	require.NoError(t, r.Start(t.Context(), Options{Queues: map[string]int{"notes": 1}, Poll: time.Hour}))
	t.Cleanup(func() { assert.NoError(t, r.Stop(context.Background())) })
	return r
}

func (r running) next(t testing.TB) string {
	select {
	case text := <-r.started:
		return text
	case <-time.After(30 * time.Second):
		require.FailNow(t, "no job started")
		return ""
	}
}

func TestJobThatArrivesWhileItsTwinRunsIsRunOnceMore(t *testing.T) {
	t.Parallel()
	r := start(t, t.TempDir())
	require.NoError(t, r.Enqueue(t.Context(), entry("push")))
	assert.Equal(t, "push", r.next(t))
	for range 5 {
		require.NoError(t, r.Enqueue(t.Context(), entry("push")))
	}
	require.NoError(t, r.Enqueue(t.Context(), entry("last")))
	close(r.finish)
	assert.Equal(t, []string{"push", "last"}, []string{r.next(t), r.next(t)})
}

func TestDeliveryIsRememberedAcrossARestartAndItsCancelledJobResumes(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "a folder?#%41")
	first := start(t, dir)
	require.NoError(t, first.Deliver(t.Context(), "id-1", entry("one")))
	first.next(t)
	require.NoError(t, first.Stop(t.Context()))
	require.NoError(t, first.Close())
	assert.FileExists(t, filepath.Join(dir, "clawup.db"))

	second := start(t, dir)
	assert.Equal(t, "one", second.next(t))
	require.ErrorIs(t, second.Deliver(t.Context(), "id-1", entry("again")), ErrDuplicate)
	n, err := second.Unfinished(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 1, n)
}

func TestJobThatWasRunningWhenTheProcessDiedResumes(t *testing.T) {
	t.Parallel()
	dir, crashed := t.TempDir(), t.TempDir()
	first := start(t, dir)
	require.NoError(t, first.Enqueue(t.Context(), entry("apply")))
	first.next(t)
	// The files of a live database are what a kill leaves. Holding the connection keeps them still.
	conn, err := first.db.Conn(t.Context())
	require.NoError(t, err)
	require.NoError(t, os.CopyFS(crashed, os.DirFS(dir)))
	require.NoError(t, conn.Close())

	assert.Equal(t, "apply", start(t, crashed).next(t))
}

func TestSecondProcessIsRefused(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	open(t, dir)
	_, err := Open(t.Context(), dir, slog.Default())
	assert.ErrorContains(t, err, "another clawup process is using "+dir)
}

func TestNewerDatabaseIsRefused(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := open(t, dir)
	_, err := s.db.Exec("PRAGMA user_version = 999")
	require.NoError(t, err)
	require.NoError(t, s.Close())
	_, err = Open(t.Context(), dir, slog.Default())
	assert.ErrorContains(t, err, "a newer clawup wrote it (version 999")
}

func TestFleetIDBelongsToOneServedRepo(t *testing.T) {
	t.Parallel()
	s, ctx := open(t, t.TempDir()), t.Context()
	both := []string{"acme/fleet", "acme/copy"}
	require.NoError(t, s.ClaimFleet(ctx, "f1", "Acme/Fleet", both))
	require.NoError(t, s.ClaimFleet(ctx, "f1", "acme/fleet", both))
	require.ErrorIs(t, s.ClaimFleet(ctx, "f1", "acme/copy", both), ErrFleetTaken)
	require.NoError(t, s.ClaimFleet(ctx, "f2", "acme/copy", both))

	require.NoError(t, s.ClaimFleet(ctx, "f1", "acme/copy", []string{"acme/copy"}), "the fleet has moved")
	require.ErrorIs(t, s.ClaimFleet(ctx, "f1", "acme/fleet", both), ErrFleetTaken)
}

func BenchmarkEnqueueToStart(b *testing.B) {
	r := start(b, b.TempDir())
	close(r.finish)
	for b.Loop() {
		require.NoError(b, r.Enqueue(b.Context(), entry("plan")))
		r.next(b)
	}
}
