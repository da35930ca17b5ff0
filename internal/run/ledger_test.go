package run_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/run"
)

func TestLedger_IsSwappedByOneControllerAtATimeAndMirrored(t *testing.T) {
	w := newWorld(t)
	ctx, runner := t.Context(), w.runner()
	memory := w.host.Path("/var/lib/clawup/home/" + release.WorkspaceDir(agent) + "/memory")
	holds := func(name, want string) {
		t.Helper()
		data, err := os.ReadFile(filepath.Join(memory, name))
		require.NoError(t, err)
		assert.Equal(t, want, string(data))
	}
	require.NoError(t, os.MkdirAll(memory, 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(memory, "agent-state.json"), []byte("its own"), 0o644))
	all, err := runner.Ledgers(ctx)
	require.NoError(t, err)
	assert.Equal(t, map[string][]byte{agent: nil}, all)

	first := []byte("{\n}\n")
	require.NoError(t, runner.SwapLedger(ctx, agent, nil, first, []byte("one")))
	require.NoError(t, runner.SwapLedger(ctx, agent, nil, first, []byte("two")), "the reply may have been lost")
	assert.Equal(t, run.ErrStale, runner.SwapLedger(ctx, agent, nil, []byte("[]"), []byte("stale")))
	holds("agent-state.json", "two")
	holds("agent-state.before-clawup.json", "its own")

	var won atomic.Int32
	var racers sync.WaitGroup
	for i := range 3 {
		racers.Go(func() {
			if err := runner.SwapLedger(ctx, agent, first, fmt.Append(nil, i), nil); !errors.Is(err, run.ErrStale) && assert.NoError(t, err) {
				won.Add(1)
			}
		})
	}
	racers.Wait()
	assert.EqualValues(t, 1, won.Load())

	require.NoError(t, errors.Join(os.RemoveAll(memory), os.WriteFile(memory, nil, 0o644)))
	old, err := w.runner().Ledger(ctx, agent)
	require.NoError(t, err)
	large := bytes.Repeat([]byte("1"), 1<<20)
	require.NoError(t, runner.SwapLedger(ctx, agent, old, large, large), "a mirror with no place fails no swap")
	now, err := runner.Ledger(ctx, agent)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(large, now))
	assert.ErrorContains(t, runner.SwapLedger(ctx, agent, now, make([]byte, run.MostLedgerBytes+1), nil), "16 MB")
}

func TestLedgers_OfASquadAreSwappedEachOnItsOwnTerms(t *testing.T) {
	w := newWorld(t)
	w.files = w.files.Append("clawup.yaml", "    host: agent-eng\n")
	for _, name := range []string{"late", "walled", "last"} {
		w.files = w.files.Append("clawup.yaml", "  - {identity: ./eng, name: "+name+", host: agent-eng}\n")
	}
	w.apply(nil)
	ctx, runner := t.Context(), w.runner()
	require.NoError(t, runner.SwapLedger(ctx, "late", nil, []byte("another's"), []byte("another's")))
	require.NoError(t, errors.Join(os.RemoveAll(w.host.WorkspacePath("walled", "memory")), w.host.WriteFile("walled", "memory", "a file")))

	var swaps []run.Swap
	for _, name := range []string{agent, "late", "stranger", "walled", "last"} {
		swaps = append(swaps, run.Swap{Agent: name, Next: []byte(name), Mirror: []byte(" é \\n " + name + "\n\n")})
	}
	swapped, err := runner.SwapLedgers(ctx, swaps...)
	require.NoError(t, err)
	assert.Equal(t, []string{agent, "walled", "last"}, swapped)
	ledgers, err := runner.Ledgers(ctx)
	require.NoError(t, err)
	assert.Equal(t, map[string][]byte{agent: []byte(agent), "late": []byte("another's"), "walled": []byte("walled"), "last": []byte("last")}, ledgers)
	assert.NoFileExists(t, w.host.Path("/var/lib/clawup/record/ledgers/stranger.json"))
	for name, want := range map[string]string{agent: string(swaps[0].Mirror), "late": "another's", "last": string(swaps[4].Mirror)} {
		mirror, err := w.host.ReadFile(name, "memory/agent-state.json")
		require.NoError(t, err)
		assert.Equal(t, want, mirror)
	}
}

func BenchmarkSwapLedger(b *testing.B) {
	runner := newWorld(b).runner()
	var old []byte
	for i := 0; b.Loop(); i++ {
		next := fmt.Appendf(nil, "%10000d", i)
		require.NoError(b, runner.SwapLedger(b.Context(), agent, old, next, next))
		old = next
	}
}
