//go:build e2e || long

package reconcile_test

import (
	"fmt"
	"io"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/release"
)

func TestLedgerFollowsItsAgentAndNoSwapIsLostOnTheWay(t *testing.T) {
	f, ctx := newFleet(t), t.Context()
	eng, pm := agent("eng", nil), agent("pm", nil)
	eng.Disabled = true
	studio := squad("studio", eng, pm)
	f.apply(studio)
	old, idle := f.runner(studio), f.runner(studio)
	require.NoError(t, idle.SwapLedger(ctx, "eng", nil, []byte("0"), nil))

	// A controller that knows nothing of the move tries a swap at each of its steps.
	count, refused := 0, 0
	move := func(want ...*release.Release) reconcile.Report {
		next, busy := f.nextRun(), make(chan struct{}, 1)
		next.Progress = func(reconcile.HostReport) {
			busy <- struct{}{}
			defer func() { <-busy }()
			if err := old.SwapLedger(ctx, "eng", fmt.Append(nil, count), fmt.Append(nil, count+1), []byte("mirror")); err == nil {
				count++
			} else if assert.ErrorIs(t, err, host.ErrElsewhere) {
				refused++
			}
		}
		report, err := f.Apply(ctx, setOf(want...), next)
		require.NoError(t, err)
		return report
	}
	apart := []*release.Release{squad("eng", eng), squad("studio", pm)}
	assert.Equal(t, files{"eng": "0", "pm": ""}, f.ledgers(apart...), "before the move")
	assert.Equal(t, files{"eng": "0", "pm": ""}, f.ledgers(squad("studio", agent("new", nil), eng, pm)))

	f.host("eng").SetFaults(fakehost.Faults{FailStart: func(fakehost.Launch) bool { return true }})
	require.True(t, move(apart...).Failed())
	assert.Equal(t, files{"eng": fmt.Sprint(count), "pm": ""}, f.ledgers(studio), "after a move that failed")
	f.host("eng").SetFaults(fakehost.Faults{})
	require.False(t, move(apart...).Failed())
	require.Positive(t, min(count, refused))

	require.NoError(t, idle.SwapLedger(ctx, "eng", fmt.Append(nil, count), []byte("moved"), nil), "its session leads to the old host")
	assert.Equal(t, "moved", contentOf(t, f.host("eng").Path(volumeDir+"record/ledgers/eng.json")))
	assert.Equal(t, "mirror", f.recall(apart[0], "eng", "memory/agent-state.json"))

	apart[0] = squad("eng", renamed("eng", agent("lead", nil)))
	f.apply(apart...)
	assert.Equal(t, files{"lead": "moved", "pm": ""}, f.ledgers(apart...))
	assert.Error(t, idle.SwapLedger(ctx, "eng", []byte("moved"), []byte("late"), nil), "under its former name")

	leftovers, err := f.Leftovers(ctx, setOf(apart...))
	require.NoError(t, err)
	require.NoError(t, f.Purge(ctx, setOf(apart...), leftovers))
	assert.NoFileExists(t, f.host("studio").Path(volumeDir+"record/ledgers/eng.json"))
}

func TestLedgerIsBackedUpAndRestored(t *testing.T) {
	f, ctx := newFleet(t), t.Context()
	eng := lone("eng", nil)
	f.apply(eng)
	runner := f.runner(eng)
	require.NoError(t, runner.SwapLedger(ctx, "eng", nil, []byte("Monday"), []byte("Monday")))
	supply, _ := f.backUp(eng)

	report, err := f.Backup(ctx, setOf(eng), reconcile.Run{}, func(_ string, _ []string, write func(io.Writer) (host.Cargo, error)) error {
		_, err := write(writerFunc(func(data []byte) (int, error) {
			return len(data), runner.SwapLedger(ctx, "eng", []byte("Monday"), []byte("Tuesday"), []byte("Tuesday"))
		}))
		return err
	})
	require.NoError(t, err)
	require.False(t, report.Failed(), "a swap does not spoil a backup")
	require.Equal(t, files{"eng": "Tuesday"}, f.ledgers(eng))

	require.Nil(t, f.restore(eng, supply).Failure)
	assert.Equal(t, files{"eng": "Monday"}, f.ledgers(eng))
	displaced, _ := filepath.Glob(f.host("eng").Path(volumeDir + "record/ledgers/eng@*"))
	require.Len(t, displaced, 1)
	assert.Equal(t, "Tuesday", contentOf(t, displaced[0]))
}
