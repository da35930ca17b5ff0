package store

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const patience = time.Minute

type note struct{ Text string }

func (note) Kind() string { return "note" }

func entry(text string) Entry { return Entry{Queue: "notes", Job: note{text}} }

func keyed(key, text string) Entry { return Entry{Queue: "wide", Job: note{text}, Key: key} }

// database is where a test's stores keep their jobs.
type database struct{ dir, url string }

func (d database) open(t testing.TB) *Store {
	if d.url != "" {
		d.dir = t.TempDir()
	}
	s, err := Open(t.Context(), d.dir, d.url, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// attempt is a job that has started, and waits to be told how to end.
type attempt struct {
	text string
	ctx  context.Context
	end  chan error
}

type running struct {
	*Store
	started chan attempt
}

func (d database) start(t testing.TB) running { return run(t, d.open(t), make(chan attempt, 64)) }

func run(t testing.TB, s *Store, started chan attempt) running {
	Handle(s, func(ctx context.Context, n note) error {
		a := attempt{n.Text, ctx, make(chan error, 1)}
		started <- a
		select {
		case err := <-a.end:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	// With no poll to fall back on, a job starts only if its queue is woken.
	require.NoError(t, s.Start(t.Context(), Options{Queues: map[string]int{"notes": 1, "wide": 2}, Poll: time.Hour}))
	t.Cleanup(s.Stop)
	return running{s, started}
}

func receive[T any](t testing.TB, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		require.FailNow(t, "gave up waiting")
	}
	return value
}

// expect waits for the next job to start, which must be this one.
func (r running) expect(t testing.TB, text string) attempt {
	t.Helper()
	a := receive(t, r.started)
	require.Equal(t, text, a.text)
	return a
}

func (s *Store) add(t testing.TB, entries ...Entry) {
	t.Helper()
	require.NoError(t, s.Enqueue(t.Context(), entries...))
}

func (s *Store) exec(t testing.TB, statement string) {
	t.Helper()
	_, err := s.db.Exec(statement)
	require.NoError(t, err)
}

func (s *Store) count(t testing.TB, from string) (n int) {
	t.Helper()
	require.NoError(t, s.db.QueryRow("SELECT count(*) FROM "+from).Scan(&n))
	return n
}

func (s *Store) await(t testing.TB, n int, from string) {
	t.Helper()
	for deadline := time.Now().Add(patience); s.count(t, from) != n; time.Sleep(20 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "gave up waiting for %d of %s", n, from)
	}
}
