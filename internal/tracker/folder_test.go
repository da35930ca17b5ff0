package tracker_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/tracker"
	"github.com/clawup/clawup/internal/tracker/file"
)

// desk is a working tree.
type desk struct {
	t   testing.TB
	top string
}

func newDesk(t testing.TB) desk { return desk{t, t.TempDir()} }

func (d desk) board() tracker.Tracker { return must(file.InFolder(d.top, "tasks", "eng", "pm")) }

func (d desk) path(name string) string { return filepath.Join(d.top, name) }

func (d desk) text(name string) string { return string(must(os.ReadFile(d.path(name)))) }

func (d desk) put(name, text string) {
	require.NoError(d.t, os.MkdirAll(filepath.Dir(d.path(name)), 0o755))
	require.NoError(d.t, os.WriteFile(d.path(name), []byte(text), 0o600))
}

func inFolder(t *testing.T) world {
	d := newDesk(t)
	w := world{Tracker: d.board(), age: func() {}, drop: func(int) {}, calls: func() int { return 0 }}
	w.remove = func(ticket string) { require.NoError(t, os.Remove(d.path("tasks/"+ticket+".md"))) }
	return w.withFiles(d.put, d.text)
}

func TestFolder_TwoProcessesLoseNoWrite(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.put("tasks/cart.md", "---\n---\n")
	var writers sync.WaitGroup
	for _, agent := range []string{"eng", "pm"} {
		writers.Go(func() {
			board := d.board()
			for i := range 15 {
				var err error
				for range 20 {
					if err = board.Comment(t.Context(), by(agent, fmt.Sprint(agent, i)), "cart", "Hello."); err == nil {
						break
					}
				}
				assert.NoError(t, err)
			}
		})
	}
	writers.Wait()
	assert.Len(t, read(t, d.board(), "cart").Comments, 30)
	assert.Len(t, must(os.ReadDir(d.path("tasks"))), 1, "no draft or lock is left")
	assert.Equal(t, os.FileMode(0o600), must(os.Stat(d.path("tasks/cart.md"))).Mode())
}

func TestFolder_SeesAnEditThatKeepsSizeAndTime(t *testing.T) {
	d, now := newDesk(t), time.Now().Add(time.Hour) // so that the file stays fresh, however slow the test
	save := func(state string) {
		d.put("tasks/cart.md", "---\nstate: "+state+"\n---\n")
		require.NoError(t, os.Chtimes(d.path("tasks/cart.md"), now, now))
	}
	save("Todo")
	board := d.board()
	first, _ := list(t, board, "")
	save("Done")
	changes, ids := list(t, board, first.Cursor)
	assert.Equal(t, []string{"cart"}, ids)

	again, _ := list(t, d.board(), changes.Cursor)
	assert.Equal(t, tracker.Changes{Cursor: changes.Cursor}, again, "a restart alone is no change")
}

func TestFolder_FollowsNoLink(t *testing.T) {
	d, outside := newDesk(t), newDesk(t)
	const ticket = "---\ntitle: Outside\n---\n"
	outside.put("out.md", ticket)
	d.put("tasks/.#cart.md", ticket)
	d.put("tasks/cart.md", "---\n---\n")
	require.NoError(t, os.Symlink(outside.path("out.md"), d.path("tasks/out.md")))
	require.NoError(t, os.Symlink(outside.path("out.md"), d.path("tasks/.clawup.tmp")))
	require.NoError(t, os.Symlink(outside.top, d.path("link")))
	_, ids := list(t, d.board(), "")
	assert.Equal(t, []string{"cart"}, ids)
	assert.ErrorIs(t, d.board().Describe(t.Context(), by("", "a"), "out", "New."), tracker.ErrNotFound)
	require.NoError(t, d.board().Describe(t.Context(), by("", "a"), "cart", "New."))

	d.put("eng/identity.yaml", "name: eng\n")
	for _, folder := range []string{"link", "link/tasks", "eng/tasks"} {
		_, err := must(file.InFolder(d.top, folder)).Create(t.Context(), by("", "a"), tracker.Draft{Title: "Cart"})
		assert.ErrorIs(t, err, tracker.ErrRefused, folder)
	}
	assert.Equal(t, ticket, outside.text("out.md"))
	assert.Len(t, must(os.ReadDir(outside.top)), 1)
}

func TestFolder_AnAgentsNameAssigns(t *testing.T) {
	d := newDesk(t)
	d.put("tasks/cart.md", "---\nassignee: Eng\n---\n")
	board := d.board()
	assert.Equal(t, tracker.Assignee{Agent: "eng"}, read(t, board, "cart").Assignee)
	require.NoError(t, board.Assign(t.Context(), by("", "a"), "cart", tracker.Assignee{Agent: "pm"}))
	assert.Equal(t, tracker.Assignee{Agent: "pm"}, read(t, board, "cart").Assignee)
}

func BenchmarkFolder_IdlePollOf1000(b *testing.B) {
	d, old := newDesk(b), time.Now().Add(-time.Hour)
	for i := range 1000 {
		name := fmt.Sprintf("tasks/n%d.md", i)
		d.put(name, "---\ntitle: Cart\n---\n"+strings.Repeat("Words. ", 300))
		require.NoError(b, os.Chtimes(d.path(name), old, old))
	}
	board := d.board()
	cursor := must(board.List(b.Context(), "")).Cursor
	for b.Loop() {
		require.Empty(b, must(board.List(b.Context(), cursor)).Tickets)
	}
}
