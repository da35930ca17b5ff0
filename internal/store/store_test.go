package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// onBoth has the tests that SQLite and PostgreSQL must both pass.
var onBoth = map[string]func(*testing.T, database){
	"a job that arrives while its twin runs is run once more":          testTwins,
	"a delivery is remembered across a restart, and its job resumes":   testRestart,
	"of a burst, each delivery is stored once and a bad one by itself": testBurst,
	"jobs take turns by key, and wait without a worker":                testTurns,
	"a job that waits for a retry does not hold its key":               testRetryFreesKey,
	"only the running job with the key is overtaken":                   testOvertaking,
	"old jobs, deliveries and queues are pruned":                       testPruning,
	"a webhook does not wait behind the writes of jobs":                testWebhookGoesFirst,
	"a newer schema is refused":                                        testNewerSchema,
	"a fleet id belongs to one served repo":                            testClaims,
	"shelves keep records within their bounds":                         func(t *testing.T, d database) { testShelves(t, d.open(t)) },
}

func runAll(t *testing.T, tests map[string]func(*testing.T, database), empty func(*testing.T) database) {
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, empty(t))
		})
	}
}

func testTwins(t *testing.T, d database) {
	r := d.start(t)
	r.add(t, entry("push"))
	first := r.expect(t, "push")
	for range 3 {
		r.add(t, entry("push"), entry("push"))
	}
	r.add(t, entry("last"))
	first.end <- nil
	r.expect(t, "push").end <- nil
	r.expect(t, "last")
}

func testRestart(t *testing.T, d database) {
	first := d.start(t)
	require.NoError(t, first.Deliver(t.Context(), "id-1", keyed("k", "one")))
	first.expect(t, "one")
	first.Stop()
	require.NoError(t, first.Close())

	second := d.start(t)
	second.expect(t, "one")
	require.ErrorIs(t, second.Deliver(t.Context(), "id-1", entry("again")), ErrDuplicate)
	n, err := second.Unfinished(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 1, n)
	for id, want := range map[string]bool{"id-1": true, "id-2": false} {
		found, err := second.Delivered(t.Context(), id)
		require.NoError(t, err)
		assert.Equal(t, want, found, id)
	}
}

func testBurst(t *testing.T, d database) {
	s := d.open(t)
	for round, bad := range []int{0, 1} {
		s.intake.writer <- struct{}{} // so that all land in one group
		var duplicates atomic.Int32
		var senders sync.WaitGroup
		for i := range 20 {
			senders.Go(func() {
				err := s.Deliver(t.Context(), fmt.Sprint(round, "-", i/2), entry(fmt.Sprint(round, "-", i)))
				if errors.Is(err, ErrDuplicate) {
					duplicates.Add(1)
				} else {
					assert.NoError(t, err)
				}
			})
		}
		for range bad {
			senders.Go(func() { assert.Error(t, s.Deliver(t.Context(), "bad", Entry{Queue: "no such name!", Job: note{}})) })
		}
		assert.Eventually(t, func() bool {
			s.intake.mu.Lock()
			defer s.intake.mu.Unlock()
			return len(s.intake.waiting) == 20+bad
		}, patience, time.Millisecond)
		<-s.intake.writer
		senders.Wait()
		assert.EqualValues(t, 10, duplicates.Load())
	}
	assert.Equal(t, []int{20, 20}, []int{s.count(t, "river_job"), s.count(t, "delivery")})
}

func testWebhookGoesFirst(t *testing.T, d database) {
	s := d.open(t)
	s.db.SetMaxOpenConns(1)
	busy, err := s.db.Conn(t.Context())
	require.NoError(t, err)
	waits := s.db.Stats().WaitCount
	var ahead atomic.Int32
	var writers, ready sync.WaitGroup
	ready.Add(50)
	for range 50 {
		writers.Go(func() {
			ready.Done()
			assert.NoError(t, s.transact(t.Context(), func(ctx context.Context, tx write) error {
				stored, err := column[string](ctx, tx, "SELECT id FROM delivery")
				if len(stored) == 0 {
					ahead.Add(1)
				}
				return err
			}))
		})
	}
	ready.Wait()
	writers.Go(func() { assert.NoError(t, s.Deliver(t.Context(), "id", entry("plan"))) })
	assert.Eventually(t, func() bool { return len(s.intake.writer) == 1 && s.db.Stats().WaitCount >= waits+2 }, patience, time.Millisecond)
	require.NoError(t, busy.Close())
	writers.Wait()
	assert.LessOrEqual(t, int(ahead.Load()), 1)
}

func testTurns(t *testing.T, d database) {
	r := d.start(t)
	r.add(t, keyed("a", "a1"), keyed("a", "a2"), keyed("a", "a3"))
	a1 := r.expect(t, "a1")
	r.add(t, keyed("b", "b1"))
	b1 := r.expect(t, "b1")
	r.add(t, Entry{Queue: "notes", Job: note{"b2"}, Key: "b"}, entry("no key"))
	r.expect(t, "no key").end <- nil
	b1.end <- nil
	r.expect(t, "b2")
	a1.end <- nil
	r.expect(t, "a2").end <- nil
	r.expect(t, "a3")
}

func testRetryFreesKey(t *testing.T, d database) {
	r := d.start(t)
	r.add(t, keyed("a", "limited"), keyed("a", "broken"), keyed("a", "last"))
	r.expect(t, "limited").end <- Later(time.Hour)
	r.expect(t, "broken").end <- errors.New("a host wrote \x00")
	r.expect(t, "last")
}

func testOvertaking(t *testing.T, d database) {
	r := d.start(t)
	r.add(t, keyed("a", "sweep"))
	sweep := r.expect(t, "sweep")
	r.add(t, keyed("b", "other"))
	other := r.expect(t, "other")
	apply := keyed("a", "apply")
	apply.Overtakes = true
	r.add(t, keyed("b", "patient"), apply)
	receive(t, r.Overtaken(sweep.ctx).Done())
	require.NoError(t, sweep.ctx.Err(), "it is for the job to give way")
	for key, want := range map[string]bool{"a": true, "c": false} {
		waiting, err := r.Waiting(t.Context(), key, note{}.Kind())
		require.NoError(t, err)
		assert.Equal(t, want, waiting)
	}
	sweep.end <- nil
	r.expect(t, "apply")
	assert.Zero(t, r.count(t, "turn WHERE overtaken"))
	other.end <- nil
}

func testPruning(t *testing.T, d database) {
	s := d.open(t)
	const longAgo = "'2001-01-01 00:00:00'"
	s.add(t, entry("done"), entry("given up"), entry("just done"), Entry{Queue: "other", Job: note{"waits"}})
	s.exec(t, "UPDATE river_job SET created_at = "+longAgo)
	s.exec(t, "UPDATE river_job SET state = 'completed', finalized_at = "+longAgo+" WHERE args ->> 'Text' = 'done'")
	s.exec(t, "UPDATE river_job SET state = 'discarded', finalized_at = "+longAgo+" WHERE args ->> 'Text' = 'given up'")
	s.exec(t, "UPDATE river_job SET state = 'completed', finalized_at = "+s.engine.now()+" WHERE args ->> 'Text' = 'just done'")
	s.exec(t, "INSERT INTO river_queue (name, updated_at) VALUES ('unused', "+longAgo+")")
	s.exec(t, fmt.Sprintf("INSERT INTO delivery VALUES ('old', 1), ('recent', %d)", time.Now().Add(-6*24*time.Hour).Unix()))
	run(t, s, nil)
	require.NoError(t, s.Deliver(t.Context(), "new"))
	s.await(t, 0, "river_queue WHERE name = 'unused'")
	s.await(t, 2, "river_job")
	assert.Equal(t, 2, s.count(t, "river_job WHERE args ->> 'Text' IN ('just done', 'waits')"))
	ids, err := column[string](t.Context(), s.db, "SELECT id FROM delivery ORDER BY id")
	require.NoError(t, err)
	assert.Equal(t, []string{"new", "recent"}, ids)
}

func testNewerSchema(t *testing.T, d database) {
	s := d.open(t)
	s.exec(t, "INSERT INTO clawup_schema VALUES (999)")
	require.NoError(t, s.Close())
	_, err := Open(t.Context(), d.dir, d.url, slog.Default())
	assert.ErrorContains(t, err, "a newer clawup wrote it (version 999")
}

func testClaims(t *testing.T, d database) {
	s, ctx := d.open(t), t.Context()
	both := []string{"acme/fleet", "acme/copy"}
	require.NoError(t, s.ClaimFleet(ctx, "f1", "Acme/Fleet", both))
	require.NoError(t, s.ClaimFleet(ctx, "f1", "acme/fleet", both))
	require.ErrorIs(t, s.ClaimFleet(ctx, "f1", "acme/copy", both), ErrFleetTaken)
	require.NoError(t, s.ClaimFleet(ctx, "f2", "acme/copy", both))

	require.NoError(t, s.ClaimFleet(ctx, "f1", "acme/copy", []string{"acme/copy"}), "the fleet has moved")
	require.ErrorIs(t, s.ClaimFleet(ctx, "f1", "acme/fleet", both), ErrFleetTaken)
}
