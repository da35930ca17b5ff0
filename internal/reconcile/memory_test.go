package reconcile_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/release"
)

// backUp returns the fleet's only host as a supply.
func (f *fleet) backUp(r *release.Release) (supply reconcile.Supply, archive *bytes.Buffer) {
	archive = &bytes.Buffer{}
	report, err := f.Backup(f.t.Context(), setOf(r), reconcile.Run{}, func(_ string, agents []string, write func(io.Writer) (host.Cargo, error)) error {
		assert.False(f.t, f.hostOf(r).Gateway.Running(), "databases are copied while they are closed")
		cargo, err := write(archive)
		supply = reconcile.Supply{Name: "the backup", Agents: agents, Write: func(_ context.Context, w io.Writer) (host.Cargo, error) {
			_, err := w.Write(archive.Bytes())
			return cargo, err
		}}
		return err
	})
	require.NoError(f.t, err)
	require.False(f.t, report.Failed(), "%+v", report.Hosts[0].Failure)
	require.True(f.t, f.hostOf(r).Gateway.Running())
	return supply, archive
}

func (f *fleet) restore(r *release.Release, supply reconcile.Supply) reconcile.HostReport {
	report, err := f.Apply(f.t.Context(), setOf(r), reconcile.Run{Supplies: []reconcile.Supply{supply}, Only: []string{r.Host}})
	require.NoError(f.t, err)
	return report.Hosts[0]
}

func TestBackupRebuildsAFleetWhoseVolumesAreGone(t *testing.T) {
	f := newFleet(t)
	studio := squad("studio", agent("eng", nil), agent("pm", nil))
	f.apply(studio)
	f.write("studio", "eng", "MEMORY.md", "eng on Monday")
	f.write("studio", "pm", "MEMORY.md", "pm on Monday")
	supply, archive := f.backUp(studio)
	assert.NotContains(t, unzip(t, archive.Bytes()), "first-model-key")

	f.write("studio", "eng", "MEMORY.md", "eng on Tuesday")
	f.write("studio", "pm", "MEMORY.md", "pm on Tuesday")
	onlyEng := supply
	onlyEng.Agents = []string{"eng"}
	require.Nil(t, f.restore(studio, onlyEng).Failure)
	assert.Equal(t, "eng on Monday", f.recall(studio, "eng", "MEMORY.md"))
	assert.Equal(t, "pm on Tuesday", f.recall(studio, "pm", "MEMORY.md"))
	assert.Equal(t, []string{"eng on Tuesday"}, savedCopies(t, f.host("studio"), "MEMORY.md"))
	assert.Equal(t, []string{"eng", "pm"}, f.running(studio))

	empty := newFleetBeside(t)
	require.Nil(t, empty.restore(studio, supply).Failure)
	assert.Equal(t, "pm on Monday", empty.recall(studio, "pm", "MEMORY.md"))

	archive.Truncate(archive.Len() / 2)
	assert.NotNil(t, f.restore(studio, supply).Failure)
	assert.Equal(t, "pm on Tuesday", f.recall(studio, "pm", "MEMORY.md"))
	assert.Equal(t, []string{"eng", "pm"}, f.running(studio))
}

func TestBackupThatFailsOrIsInterruptedStartsTheGatewayAgain(t *testing.T) {
	f := newFleet(t)
	eng := lone("eng", nil)
	f.apply(eng)
	for _, interrupted := range []bool{false, true} {
		ctx, interrupt := context.WithCancel(t.Context())
		report, _ := f.Backup(ctx, setOf(eng), reconcile.Run{}, func(_ string, _ []string, write func(io.Writer) (host.Cargo, error)) error {
			if interrupted {
				interrupt()
			}
			reader, full := io.Pipe()
			reader.CloseWithError(errors.New("the disk is full"))
			_, err := write(full)
			return err
		})
		interrupt()

		assert.True(t, report.Failed())
		assert.True(t, f.host("eng").Gateway.Running())
	}
}

func TestPurgeIsOfferedOnlyWhatNothingNeeds(t *testing.T) {
	f := newFleet(t)
	leftovers := func(releases ...*release.Release) []reconcile.Leftover {
		found, err := f.Leftovers(t.Context(), setOf(releases...))
		require.NoError(t, err)
		return found
	}
	eng, pm := lone("eng", nil), lone("pm", nil)
	f.apply(eng, pm)
	assert.Empty(t, leftovers(pm), "it still runs")
	f.apply(pm)

	retired := leftovers(pm)
	assert.Equal(t, []reconcile.Leftover{{Volume: "test-eng-fsn1", Provider: "hetzner", Whole: true, SizeGB: 10, Last: []string{"eng"}}}, retired)
	for _, needs := range []*release.Release{eng, in("hel1", lone("eng", nil)), squad("lead", renamed("eng", agent("lead", nil)))} {
		assert.Empty(t, leftovers(needs, pm))
		require.ErrorContains(t, f.Purge(t.Context(), setOf(needs, pm), retired), "has changed since it was listed")
	}
	require.Len(t, f.cloud.API.Volumes(), 2)

	require.NoError(t, f.Purge(t.Context(), setOf(pm), retired))
	assert.Len(t, f.cloud.API.Volumes(), 1)
}

func unzip(t *testing.T, data []byte) string {
	reader, err := gzip.NewReader(bytes.NewReader(data))
	require.NoError(t, err)
	text, err := io.ReadAll(reader)
	require.NoError(t, err)
	require.Contains(t, string(text), "MEMORY.md")
	return string(text)
}
