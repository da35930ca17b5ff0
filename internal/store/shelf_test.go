package store

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type shelves interface {
	Put(context.Context, Shelf, ...Record) error
	First(context.Context, Shelf, string) (bool, error)
	Heads(context.Context, Shelf) ([]Record, error)
	Get(context.Context, Shelf, string) (Record, error)
}

func TestFolderKeepsShelves(t *testing.T) {
	t.Parallel()
	testShelves(t, Folder(t.TempDir()))
}

func testShelves(t *testing.T, s shelves) {
	ctx, shelf := t.Context(), Shelf{Name: "plan acme/fleet", Life: time.Hour, Most: 3, Room: 100}
	put := func(id, body string) (left []string) {
		require.NoError(t, s.Put(ctx, shelf, Record{ID: id, Head: "h", Body: body}))
		all, err := s.Heads(ctx, shelf)
		require.NoError(t, err)
		for _, r := range all {
			left = append(left, r.ID+r.Body)
		}
		return left
	}
	put("../a", "one")
	put("b", "")
	put("c", "")
	assert.Equal(t, []string{"../a", "c", "b"}, put("../a", "two\nlines"))
	r, err := s.Get(ctx, shelf, "../a")
	require.NoError(t, err)
	assert.Equal(t, []string{"h", "two\nlines"}, []string{r.Head, r.Body})
	assert.Equal(t, []string{"d", "../a", "c"}, put("d", ""))
	assert.Equal(t, []string{"e", "d"}, put("e", strings.Repeat("x", 95)))
	_, err = s.Get(ctx, Shelf{Name: "plan acme/other", Life: time.Hour}, "e")
	require.ErrorIs(t, err, ErrNoRecord)

	once := Shelf{Name: "once", Life: time.Hour, Most: 10, Room: 1}
	var firsts atomic.Int32
	var group sync.WaitGroup
	for range 5 {
		group.Go(func() {
			if first, err := s.First(ctx, once, "x"); assert.NoError(t, err) && first {
				firsts.Add(1)
			}
		})
	}
	group.Wait()
	assert.EqualValues(t, 1, firsts.Load())

	shelf.Life = -time.Second
	put("old", "")
	_, err = s.Get(ctx, shelf, "old")
	require.ErrorIs(t, err, ErrNoRecord)
}
