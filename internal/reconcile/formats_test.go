package reconcile_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/backup"
	"github.com/clawup/clawup/internal/fake/frozen"
	"github.com/clawup/clawup/internal/reconcile"
)

func TestStoredBackupRebuildsItsSquad(t *testing.T) {
	for name, ledger := range map[string]string{"squad.age": "Monday", frozen.Earlier + "squad.age": ""} {
		f, stored := newFleetBeside(t), frozen.Read(t, name)
		r, err := backup.Open(bytes.NewReader(stored), int64(len(stored)), frozen.Key(t))
		require.NoError(t, err)
		studio := squad("studio", agent("eng", files{"SOUL.md": "git's soul", "BOOTSTRAP.md": "hello"}), agent("pm", nil))
		require.Nil(t, f.restore(studio, reconcile.Supply{Name: name, Agents: r.Agents(), Write: r.Archive(r.Hosts[0])}).Failure)
		assert.Subset(t, f.workspace("studio", "eng"), files{"MEMORY.md": "eng on Monday", "SOUL.md": "my soul"})
		assert.NotContains(t, f.workspace("studio", "eng"), "BOOTSTRAP.md", "the agent does not start anew")
		assert.Equal(t, "pm on Monday", f.recall(studio, "pm", "memory/monday.md"))
		assert.Equal(t, ledger, f.ledgers(studio)["eng"])
	}
}
