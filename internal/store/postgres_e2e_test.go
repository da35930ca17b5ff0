//go:build e2e && linux

package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakepostgres "github.com/clawup/clawup/internal/fake/postgres"
)

func TestPostgres(t *testing.T) {
	t.Parallel()
	server := fakepostgres.Start(t)
	empty := func(t *testing.T) database { return database{dir: t.TempDir(), url: server.NewDatabase(t)} }
	runAll(t, onBoth, empty)
	runAll(t, map[string]func(*testing.T, database){
		"replicas that start together lose no write and claim nothing twice": testRaces,
		"replicas take turns by key":                                         testSharedTurns,
		"a replica that is cut off stops before its jobs are taken":          testCutOff,
		"a job that ends after it was taken changes nothing":                 testLateEnd,
		"a check takes no lock and shows no password":                        testCheck,
		"the job of a replica that stops goes to another":                    testHandOver,
		"a pooler is refused":                                                testPooler,
	}, empty)
}

func testRaces(t *testing.T, d database) {
	var claims, sweeps atomic.Int32
	var replicas, opened sync.WaitGroup
	served, noon := []string{"a/0", "a/1", "a/2", "a/3"}, time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	opened.Add(len(served))
	for _, repo := range served {
		replicas.Go(func() {
			s, err := Open(t.Context(), t.TempDir(), d.url, slog.Default())
			opened.Done()
			if opened.Wait(); !assert.NoError(t, err) {
				return
			}
			defer s.Close()
			for i := range 20 {
				assert.NoError(t, s.UpdateWatch(t.Context(), "a/0", func(state string) (string, error) { return state + "x", nil }))
				if s.ClaimFleet(t.Context(), fmt.Sprint(i), repo, served) == nil {
					claims.Add(1)
				}
				if due, _ := s.Due(t.Context(), "sweep", noon.Add(time.Duration(i)*time.Minute), 5*time.Minute); due {
					sweeps.Add(1)
				}
			}
		})
	}
	replicas.Wait()
	assert.Equal(t, []int32{20, 4}, []int32{claims.Load(), sweeps.Load()})
	assert.Equal(t, 1, d.open(t).count(t, "watch WHERE length(state) = 80"))
}

func testSharedTurns(t *testing.T, d database) {
	started, sender := make(chan attempt, 64), d.open(t)
	run(t, d.open(t), started)
	run(t, d.open(t), started)
	const keys, each = 4, 15 // as many keys as the two have workers
	for i := range keys * each {
		sender.add(t, keyed(fmt.Sprint(i/each), fmt.Sprint(i/each, " ", i%each)))
	}
	for round := range each {
		var want, got []string
		var attempts []attempt
		for key := range keys {
			attempts = append(attempts, receive(t, started))
			want, got = append(want, fmt.Sprint(key, " ", round)), append(got, attempts[key].text)
		}
		require.ElementsMatch(t, want, got)
		for _, a := range attempts {
			a.end <- nil
		}
	}
}

// cable relays connections to the database. While it is pulled they stay open and carry nothing.
type cable struct {
	url    string
	pulled sync.RWMutex
}

type gate struct {
	io.Writer
	*cable
}

func (g gate) Write(p []byte) (int, error) {
	g.pulled.RLock()
	g.pulled.RUnlock() //nolint:staticcheck // it only waits
	return g.Writer.Write(p)
}

func newCable(t *testing.T, to string) *cable {
	u, err := url.Parse(to)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	c := &cable{url: strings.Replace(to, u.Host, listener.Addr().String(), 1)}
	relay := func(from, to net.Conn) {
		_, _ = io.Copy(gate{to, c}, from)
		_, _ = gate{to, c}.Write(nil)
		to.Close()
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", u.Host); err == nil {
				go relay(near, far)
				go relay(far, near)
			}
		}
	}()
	return c
}

func testCutOff(t *testing.T, d database) {
	link := newCable(t, d.url)
	first := database{url: link.url}.start(t)
	first.add(t, keyed("fleet", "apply"))
	old := first.expect(t, "apply")
	second := d.start(t)

	link.pulled.Lock()
	plug := sync.OnceFunc(link.pulled.Unlock)
	defer plug()
	second.add(t, keyed("own", "lasting"))
	lasting := second.expect(t, "lasting")
	third := run(t, d.open(t), second.started)
	resumed := third.expect(t, "apply")
	require.Error(t, old.ctx.Err(), "both replicas run the job")
	require.NoError(t, lasting.ctx.Err())
	assert.Equal(t, 1, second.count(t, "river_job WHERE args ->> 'Text' = 'lasting' AND state = 'running' AND attempt = 1"), "a live replica keeps its jobs")

	plug()
	resumed.end <- nil
	second.await(t, 1, "river_job WHERE args ->> 'Text' = 'apply' AND state = 'completed'")
	second.Stop()
	third.Stop()
	first.expect(t, "lasting")
}

func testHandOver(t *testing.T, d database) {
	first := d.start(t)
	first.add(t, keyed("a", "apply"), keyed("b", "apply too"))
	want := []string{receive(t, first.started).text, receive(t, first.started).text}
	second := d.start(t)
	second.add(t, keyed("c", "first look"))
	second.expect(t, "first look").end <- nil
	second.await(t, 2, "turn")
	first.Stop()
	assert.ElementsMatch(t, want, []string{receive(t, second.started).text, receive(t, second.started).text})
}

func testLateEnd(t *testing.T, d database) {
	r := d.start(t)
	r.add(t, keyed("a", "succeeds"), keyed("b", "fails"))
	late := map[string]attempt{}
	for range 2 {
		a := receive(t, r.started)
		late[a.text] = a
	}
	frozen := late["fails"].ctx.Value(termKey{}).(*term)
	require.NoError(t, r.free(t.Context(), frozen.id))
	other := d.start(t)
	receive(t, other.started)
	receive(t, other.started)
	late["succeeds"].end <- nil
	late["fails"].end <- errors.New("too late")
	receive(t, late["succeeds"].ctx.Done())
	receive(t, late["fails"].ctx.Done())
	r.Stop()
	assert.Equal(t, []int{2, 2}, []int{other.count(t, "river_job WHERE state = 'running'"), other.count(t, "turn")})
}

func testCheck(t *testing.T, d database) {
	require.NoError(t, Check(t.Context(), d.url))
	wrong := strings.Replace(d.url, fakepostgres.Password, "hunter2", 1)
	_, err := Open(t.Context(), d.dir, wrong, slog.Default())
	for _, err := range []error{err, Check(t.Context(), wrong)} {
		require.ErrorContains(t, err, "password authentication failed")
		assert.NotContains(t, err.Error(), "hunter2")
	}
	s := d.open(t)
	require.NoError(t, s.engine.alone(t.Context(), func() error {
		return s.transact(t.Context(), func(ctx context.Context, _ write) error { return Check(ctx, d.url) })
	}), "it waits for no lock")
	s.exec(t, "INSERT INTO clawup_schema VALUES (999)")
	assert.ErrorContains(t, Check(t.Context(), d.url), "a newer clawup wrote it")
}

func TestRestartOfPostgresIsSurvived(t *testing.T) {
	t.Parallel()
	server := fakepostgres.Start(t)
	r := database{url: server.NewDatabase(t)}.start(t)
	r.add(t, keyed("fleet", "apply"), keyed("fleet", "next"))
	interrupted := r.expect(t, "apply")
	server.Crash()
	receive(t, interrupted.ctx.Done())
	require.Error(t, r.Ping(t.Context()))
	require.Error(t, r.Deliver(t.Context(), "id", entry("refused")))

	server.Resume()
	r.expect(t, "apply").end <- nil
	r.expect(t, "next")
	require.NoError(t, r.Deliver(t.Context(), "id", entry("redelivered")))
	r.expect(t, "redelivered")
}
