package run_test

import (
	"errors"
	"io"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
	"github.com/clawup/clawup/internal/gateway"
	"github.com/clawup/clawup/internal/reconcile"
)

// onWait is a log that tells when work begins to wait for runs.
type onWait chan struct{}

func (c onWait) Write(line []byte) (int, error) {
	if strings.Contains(string(line), "waiting for the agents' runs") {
		c <- struct{}{}
	}
	return len(line), nil
}

func TestStops_LetRunsFinishFirst(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	waiting := make(onWait, 10)
	w.config.Log = slog.New(slog.NewTextHandler(waiting, &slog.HandlerOptions{Level: slog.LevelDebug}))
	w.answer(func(fakegateway.Turn) (string, error) { return say("good"), nil })
	apply := func(line string) func() (reconcile.Report, error) {
		return func() (reconcile.Report, error) {
			w.files = w.files.Append("clawup.yaml", "    "+line+"\n")
			return w.fleet().Apply(ctx, reconcile.Run{Commit: "c2"})
		}
	}
	for _, c := range []struct {
		name string
		stop func() (reconcile.Report, error)
	}{
		{"backup", func() (reconcile.Report, error) { return w.fleet().Backup(ctx, io.Discard, nil, nil) }},
		{"restart", func() (reconcile.Report, error) {
			report, err := w.fleet().Restart(ctx, agent, time.Time{})
			return reconcile.Report{Hosts: []reconcile.HostReport{report}}, err
		}},
		{"resize", apply("instanceType: cx43")},
		{"move", apply("host: studio")},
		{"retirement", func() (reconcile.Report, error) {
			w.files = w.files.Replace("clawup.yaml", "host: studio", "name: successor")
			return w.fleet().Apply(ctx, reconcile.Run{Commit: "c3", Confirmed: true})
		}},
	} {
		r, launches := w.open(plain(subject, c.name)), len(w.host.Launches())
		done := make(chan reconcile.Report, 1)
		go func() {
			report, err := c.stop()
			assert.NoError(t, err, c.name)
			done <- report
		}()
		select {
		case <-waiting:
		case report := <-done:
			t.Fatalf("the %s did not wait: %+v", c.name, report)
		}
		_, err := r.Ask(ctx, task("fix"))
		require.NoError(t, err, c.name)
		assert.Len(t, w.host.Launches(), launches, c.name)
		require.NoError(t, r.Finish(ctx), c.name)
		report := next(t, done)
		require.False(t, report.Failed(), "%s: %+v", c.name, report)
	}
}

func TestRepair_RestartsAWedgedGatewayOnce(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	f := w.fleet()
	repair := func() reconcile.HostStatus {
		status, report, err := f.Repair(ctx, reconcile.Run{Commit: "c1"})
		require.NoError(t, err)
		require.False(t, report.Failed(), "%+v", report)
		return status.Hosts[0]
	}
	// As a chat's turn fails, which no run watches.
	fail := func(failure string) {
		w.answer(func(fakegateway.Turn) (string, error) { return "", errors.New(failure) })
		runner := f.Runs()
		directory, err := runner.Reconciler.Directory(ctx, runner.Releases)
		require.NoError(t, err)
		session, name, err := directory.Enter(ctx, agent)
		require.NoError(t, err)
		defer session.Close()
		client, err := gateway.Connect(ctx, session.DialGateway, runner.Reconciler.Keys.GatewayToken(name))
		require.NoError(t, err)
		defer client.Close()
		_, err = client.Ask(ctx, agent, "main", "Hello")
		require.ErrorContains(t, err, failure)
	}
	fail("the model is overloaded")
	assert.True(t, repair().Healthy)

	time.Sleep(time.Second) // a gateway's age is in whole seconds
	fail(gateway.Wedged)
	status := repair()
	assert.Equal(t, reconcile.GatewayDown, status.Fault)
	assert.Contains(t, status.Problem, gateway.Wedged)
	assert.True(t, repair().Healthy, "the failure is from before the restart")
	assert.Len(t, w.host.Launches(), 2)
}
