package run_test

import (
	"context"
	"net"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	fakehetzner "github.com/clawup/clawup/internal/fake/hetzner"
	"github.com/clawup/clawup/internal/reconcile"
)

// deadEnd is a connection to a machine that may vanish without a word.
type deadEnd struct {
	net.Conn
	swallows func() bool
}

func (c deadEnd) Write(data []byte) (int, error) {
	if c.swallows() {
		return len(data), nil
	}
	return c.Conn.Write(data)
}

func TestKeptSessions_CostOneCallWhenTheyGoSilent(t *testing.T) {
	w := newWorld(t)
	var boots atomic.Int32
	var giveUp atomic.Value
	w.config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := w.cloud.Dial(ctx, network, address)
		boot := boots.Load()
		return deadEnd{conn, func() bool {
			if boot != boots.Load() {
				giveUp.Load().(context.CancelFunc)()
			}
			return boot != boots.Load()
		}}, err
	}
	runner := w.runner()
	one, err := runner.Visit(t.Context(), agent)
	require.NoError(t, err)
	two, err := runner.Visit(t.Context(), agent)
	require.NoError(t, err)
	one.Close()
	two.Close()

	read := func(reboots int32) error {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		giveUp.Store(cancel)
		boots.Add(reboots)
		_, err := runner.Ledger(ctx, agent)
		return err
	}
	require.ErrorIs(t, read(1), context.Canceled)
	require.NoError(t, read(0))
}

func TestKeptSessions_ServeTheWholeSquad(t *testing.T) {
	w := newWorld(t)
	w.files = w.files.Append("clawup.yaml", "    host: agent-eng\n  - {identity: ./eng, name: mate, host: agent-eng}\n")
	w.apply(nil)
	var logins atomic.Int32
	w.config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		logins.Add(1)
		return w.cloud.Dial(ctx, network, address)
	}
	runner := w.runner()
	for _, name := range []string{agent, "mate"} {
		require.NoError(t, runner.SwapLedger(t.Context(), name, nil, []byte(name), nil))
	}
	ledgers, err := runner.Ledgers(t.Context())
	require.NoError(t, err)
	require.Equal(t, map[string][]byte{agent: []byte(agent), "mate": []byte("mate")}, ledgers)
	require.EqualValues(t, 1, logins.Load())
}

func TestKeptSessions_ServeWhileTheCloudIsDown(t *testing.T) {
	w := newWorld(t)
	runner := w.runner()
	require.NoError(t, runner.SwapLedger(t.Context(), agent, nil, []byte("kept"), nil))
	_, err := runner.Ledger(t.Context(), "nobody") // after which the machines are listed anew
	require.ErrorIs(t, err, reconcile.ErrNotDeployed)
	w.cloud.API.Inject(fakehetzner.Fault{Route: "GET /servers", Code: "forbidden", Times: 100})

	ledger, err := runner.Ledger(t.Context(), agent)
	require.NoError(t, err)
	require.Equal(t, "kept", string(ledger))
}
