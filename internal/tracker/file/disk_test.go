package file

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/tracker"
)

func withCart(t *testing.T) (_ *board, save func(string)) {
	top := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(top, "tasks"), 0o755))
	save = func(text string) {
		assert.NoError(t, os.WriteFile(filepath.Join(top, "tasks", "cart.md"), []byte(text), 0o644))
	}
	save("---\ntitle: Cart\n---\n")
	return &board{store: &disk{top: top, folder: "tasks"}, folder: "tasks"}, save
}

func TestDisk_KeepsWhatAnEditorSavesDuringAWrite(t *testing.T) {
	b, save := withCart(t)
	tries := 0
	require.NoError(t, b.edit(t.Context(), "mark", "cart", func(_ *snapshot, _ string, p *page) error {
		if tries++; tries == 1 {
			save("---\ntitle: Renamed\n---\n")
		}
		p.set("state", "Done")
		return nil
	}))
	got, err := b.Read(t.Context(), "cart")
	require.NoError(t, err)
	assert.Equal(t, []any{"Renamed", tracker.Completed}, []any{got.Title, got.State.Type})
}

func TestDisk_AFileThatIsBeingSavedIsNotGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, save := withCart(t)
		first, err := b.List(t.Context(), "")
		require.NoError(t, err)
		save("")
		time.AfterFunc(savingTime/2, func() { save("---\ntitle: Renamed\n---\n") })
		changes, err := b.List(t.Context(), first.Cursor)
		require.NoError(t, err)
		assert.Empty(t, changes.Gone)
		assert.Len(t, changes.Tickets, 1)
	})
}

func TestDisk_TakesAnEndingInAnyLetterCase(t *testing.T) {
	b, _ := withCart(t)
	name := filepath.Join(b.store.(*disk).top, "tasks", "PRICES.MD")
	require.NoError(t, os.WriteFile(name, []byte("---\ntitle: Prices\n---\n"), 0o644))
	require.NoError(t, b.Move(t.Context(), tracker.Write{Key: "1"}, "prices", "In Progress"))
	changes, err := b.List(t.Context(), "")
	require.NoError(t, err)
	require.Len(t, changes.Tickets, 2)
	assert.Equal(t, []any{"Prices", tracker.Started}, []any{changes.Tickets[0].Title, changes.Tickets[0].State.Type})
}
