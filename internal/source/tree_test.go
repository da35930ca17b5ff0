package source

import (
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fake "github.com/clawup/clawup/internal/fake/github"
)

func TestTree_IsAFileSystem(t *testing.T) {
	// Git sorts a-b and a.txt before the folder a; fs sorts them after.
	files := text("a/b/c.md", "deep", "a.txt", "dot", "a-b", "dash", "empty", "", "grüße.md", "hello")
	files["run.sh"] = fake.Script("#!/bin/sh\n")
	tree := newWorld(t, files).tree("main")

	require.NoError(t, fstest.TestFS(tree, "a/b/c.md", "a.txt", "a-b", "empty", "grüße.md", "run.sh"))
	assert.Equal(t, files, filesOf(t, tree))
}

func TestTree_NeverFollowsASymlink(t *testing.T) {
	files := text("dir/file", "inside")
	files["to-file"], files["to-dir"] = fake.Symlink("dir/file"), fake.Symlink("dir")
	tree := newWorld(t, files).tree("main")

	info, err := tree.Stat("to-file")
	require.NoError(t, err)
	assert.Equal(t, fs.ModeSymlink, info.Mode().Type())
	target, err := tree.ReadLink("to-dir")
	require.NoError(t, err)
	assert.Equal(t, "dir", target)

	_, err = tree.ReadFile("to-file")
	assert.ErrorIs(t, err, errIsSymlink)
	_, err = tree.Open("to-file")
	assert.ErrorIs(t, err, errIsSymlink)
	_, err = tree.ReadDir("to-dir")
	assert.ErrorIs(t, err, errNotFolder)
	_, err = tree.Sub("to-dir")
	assert.ErrorIs(t, err, errNotFolder)
	_, err = tree.ReadFile("to-dir/file")
	assert.ErrorIs(t, err, fs.ErrNotExist)
	_, err = tree.ReadLink("dir/file")
	assert.ErrorIs(t, err, fs.ErrInvalid)
}

func TestTree_RefusesALargeFileButGivesItsSize(t *testing.T) {
	t.Parallel()
	packed := newWorld(t, text("large", strings.Repeat("x", MaxFileSize+1))).tree("main")
	d := newDisk(t)
	loose := d.treeOf(rawEntry(filemode.Regular, "large", d.store(plumbing.BlobObject, strings.Repeat("x", MaxFileSize+1))))

	for _, tree := range []*Tree{packed, loose} {
		info, err := tree.Stat("large")
		require.NoError(t, err)
		assert.EqualValues(t, MaxFileSize+1, info.Size())
		_, err = tree.ReadFile("large")
		assert.ErrorIs(t, err, ErrTooLarge)
		assert.ErrorContains(t, err, "large")
	}
}

func TestTree_ShowsASubmoduleAsIrregular(t *testing.T) {
	tree := newDisk(t).treeOf(rawEntry(filemode.Submodule, "vendor", plumbing.Hash{1}))

	info, err := tree.Lstat("vendor")
	require.NoError(t, err)
	assert.Equal(t, fs.ModeIrregular, info.Mode())
	_, err = tree.ReadFile("vendor")
	assert.ErrorIs(t, err, errIsSubmodule)
}

func TestTree_RefusesNamesThatGitDoesNotAllow(t *testing.T) {
	d := newDisk(t)
	blob := d.store(plumbing.BlobObject, "x")
	file := func(name string) string { return rawEntry(filemode.Regular, name, blob) }
	for _, raw := range []string{
		file(".."), file("."), file(""), file("a/b"), file(".GIT"), file("a") + file("a"), file("a")[:12],
	} {
		_, err := d.treeOf(raw).ReadDir(".")
		assert.ErrorIs(t, err, fs.ErrInvalid, "%q", raw)
	}
}

func TestTree_DigestChangesOnlyAlongThePathOfAnEdit(t *testing.T) {
	w := newWorld(t, text("eng/SOUL.md", "hello\n", "pm/SOUL.md", "p"))
	before := w.tree("main")
	w.remote.Commit("main", "edit", text("pm/SOUL.md", "q"))
	after := w.tree("main")
	digest := func(tree fs.FS, name string) string {
		id, found := tree.(*Tree).Digest(name)
		require.True(t, found)
		return id
	}

	assert.Equal(t, "ce013625030ba8dba906f756967f9e9ca394464a", digest(after, "eng/SOUL.md"))
	assert.Equal(t, digest(before, "eng"), digest(after, "eng"))
	assert.NotEqual(t, digest(before, "pm"), digest(after, "pm"))
	sub, err := fs.Sub(after, "pm")
	require.NoError(t, err)
	assert.Equal(t, digest(after, "pm"), digest(sub, "."))
	_, found := after.Digest("missing")
	assert.False(t, found)
}

func TestTree_ServesConcurrentReaders(t *testing.T) {
	files := fleetFiles(10)
	tree := newWorld(t, files).tree("main")
	var readers sync.WaitGroup
	for range 8 {
		readers.Go(func() {
			for name, f := range files {
				data, err := tree.ReadFile(name)
				assert.NoError(t, err)
				assert.Equal(t, f.Data, string(data))
				clear(data)
			}
		})
	}
	readers.Wait()
}

func TestDiff_ListsFilesThatDifferInContentOrMode(t *testing.T) {
	w := newWorld(t, text("same", "1", "edited", "1", "mode", "1", "gone/a", "1", "turns", "1"))
	before := w.tree("main")
	changes := text("edited", "2", "new/b/c", "1", "turns/folder", "1")
	changes["mode"], changes["gone"] = fake.Script("1"), fake.Deleted()
	w.remote.Commit("main", "edit", changes)

	names, err := Diff(before, w.tree("main"))
	require.NoError(t, err)
	assert.Equal(t, []string{"edited", "gone/a", "mode", "new/b/c", "turns", "turns/folder"}, names)
}

func TestDiff_RefusesTreesThatExpandWithoutBound(t *testing.T) {
	d := newDisk(t)
	nest := func(depth, width, nameLength int) *Tree {
		raw := rawEntry(filemode.Regular, "f", d.store(plumbing.BlobObject, "x"))
		for range depth {
			below := d.store(plumbing.TreeObject, raw)
			raw = ""
			for i := range width {
				raw += rawEntry(filemode.Dir, fmt.Sprintf("%0*d", nameLength, i), below)
			}
		}
		return d.treeOf(raw)
	}
	for _, tree := range []*Tree{nest(10, 10, 250), nest(maxDepth+2, 1, 1)} {
		_, err := Diff(d.treeOf(""), tree)
		assert.ErrorIs(t, err, ErrTooLarge)
	}
}

func TestMemo_StaysBoundedAndKeepsWhatIsUsed(t *testing.T) {
	var m memo
	used := memoKey{decoded: true}
	m.put(used, "used", 1)
	for i := range 1000 {
		m.put(memoKey{id: plumbing.Hash{byte(i), byte(i >> 8)}}, i, 100<<10)
		require.Equal(t, "used", m.get(used))
	}
	assert.LessOrEqual(t, (len(m.young)+len(m.old)-2)*100<<10, 2*memoGeneration)
}

func TestMemo_EmptiesItselfWhenIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var m memo
		used, unused := memoKey{}, memoKey{decoded: true}
		m.put(used, "used", 1)
		m.put(unused, "unused", 1)
		for range 6 {
			time.Sleep(memoLifetime / 2)
			require.Equal(t, "used", m.get(used))
		}
		assert.Nil(t, m.get(unused))
		time.Sleep(3 * memoLifetime)
		assert.Nil(t, m.get(used))
	})
}
