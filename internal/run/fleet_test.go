package run_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
	fakegithub "github.com/clawup/clawup/internal/fake/github"
	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/run"
)

func plain(subject, id string) run.Spec {
	return run.Spec{Agent: agent, Subject: subject, ID: id, NoWait: true}
}

func TestPlaces_AreLimitedFreedAndCancelled(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	runner := w.runner()
	try := func(spec run.Spec) error {
		r, err := runner.Open(ctx, spec)
		if err == nil {
			r.Close()
		}
		return err
	}
	started, answers := w.stall()
	first := w.open(plain(subject, "old"))
	answers <- say("good")
	_, err := first.Ask(ctx, task("first"))
	require.NoError(t, err)
	next(t, started)
	done := askBeside(ctx, first, task("second"))
	turn := next(t, started)

	assert.ErrorIs(t, try(plain(subject, "new")), run.ErrBusy, "a subject has one session")
	require.NoError(t, try(plain("b", "one")))
	assert.ErrorIs(t, try(plain("c", "one")), run.ErrBusy)
	busy, err := runner.Busy(ctx)
	require.NoError(t, err)
	assert.Equal(t, map[string]int{agent: 2}, busy)

	stopped, err := w.runner().Cancel(ctx, "ACME/shop#12", func(i run.Info) bool { return i.ID == "new" })
	require.NoError(t, err)
	require.Len(t, stopped, 1)
	next(t, turn.Done)
	assert.ErrorIs(t, next(t, done).err, run.ErrCancelled)
	assert.ErrorIs(t, try(plain(subject, "old")), run.ErrCancelled)
	require.NoError(t, try(plain(subject, "new")))

	// As if the controllers of both had died long ago.
	places, _ := filepath.Glob(w.host.Path("/var/lib/clawup/record/places/*"))
	require.Len(t, places, 2)
	for _, place := range places {
		require.NoError(t, os.WriteFile(place, []byte(agent+" 1 1\n"), 0o644))
	}
	require.NoError(t, try(plain("c", "one")))

	require.NoError(t, runner.Forget(ctx, subject))
	require.NoError(t, try(plain(subject, "old")), "a pull request can be opened again")
	all, err := runner.List(ctx, "")
	require.NoError(t, err)
	require.Len(t, all, 5)
	assert.Equal(t, []any{"old", run.Cancelled, 107}, []any{all[0].ID, all[0].State, all[0].Tokens.Total()})

	last := w.open(plain("c", "one"))
	brief, detach := context.WithCancel(ctx)
	done = askBeside(brief, last, task("unwanted"))
	turn = next(t, started)
	detach()
	next(t, done)
	require.NoError(t, last.Finish(ctx))
	next(t, turn.Done)

	records, _ := filepath.Glob(w.host.Path("/var/lib/clawup/record/runs/*/run.json"))
	for _, record := range records {
		require.NoError(t, os.WriteFile(record, []byte(`{"version":2}`), 0o644))
	}
	assert.ErrorContains(t, try(plain("c", "one")), "version 2")

	w.host.SetFaults(fakehost.Faults{Unreachable: true})
	w.host.KillSessions() // the runner keeps some
	var down *run.HostError
	require.ErrorAs(t, try(plain("d", "one")), &down)
	assert.Equal(t, "the host of agent-eng cannot be reached", down.Reason)
	busy, err = runner.Busy(ctx)
	assert.Error(t, err)
	assert.Empty(t, busy)
}

func TestDeploy_LetsRunsFinishBeforeARestart(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	r := w.open(plain(subject, "one"))
	w.files = w.files.With("eng/SOUL.md", "An edit needs no restart, and so does not wait.\n")
	w.apply(nil)

	w.files = w.files.Append("clawup.yaml", "    envVars: {COLOUR: red}\n")
	waiting, applied := make(chan string, 1), make(chan struct{})
	go func() {
		defer close(applied)
		w.apply(func(h reconcile.HostReport) {
			if strings.Contains(h.Step, "runs") {
				waiting <- h.Step
			}
		})
	}()
	next(t, waiting)
	_, err := w.runner().Open(ctx, plain("b", "one"))
	assert.ErrorIs(t, err, run.ErrBusy)
	w.answer(func(fakegateway.Turn) (string, error) { return say("good"), nil })
	_, err = r.Ask(ctx, task("fix"))
	require.NoError(t, err)
	assert.Len(t, w.host.Launches(), 1)
	require.NoError(t, r.Finish(ctx))
	next(t, applied)
	assert.Len(t, w.host.Launches(), 2)

	w.open(run.Spec{Agent: agent, Subject: "b", ID: "one"})
	w.config.Patience.Runs = time.Millisecond
	w.files = w.files.Replace("clawup.yaml", "red", "blue")
	w.apply(nil)
	assert.Len(t, w.host.Launches(), 3, "the wait has a bound")
}

// BenchmarkStart times a new commit's way from the fleet's files to its agent, with 100 ms for each call to GitHub.
func BenchmarkStart(b *testing.B) {
	w := newWorld(b)
	w.github.SetLatency(100 * time.Millisecond)
	started, answers := w.stall()
	require.NoError(b, w.open(w.spec("warm")).Finish(b.Context()))
	for b.Loop() {
		b.StopTimer()
		w.head = w.repo.Commit("fix", "More", fakegithub.Files{"price": fakegithub.Text(w.head)})
		b.StartTimer()
		r := w.open(w.spec(w.head))
		done := askBeside(b.Context(), r, task("review"))
		next(b, started)
		b.StopTimer()
		answers <- say("good")
		require.NoError(b, next(b, done).err)
		require.NoError(b, r.Finish(b.Context()))
		r.Close()
		b.StartTimer()
	}
}
