package source

import (
	"fmt"
	"io/fs"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	fake "github.com/clawup/clawup/internal/fake/github"
)

func readAll(b *testing.B, tree *Tree) {
	require.NoError(b, fs.WalkDir(tree, ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			if _, err = tree.Lstat(name); err == nil {
				_, err = tree.ReadFile(name)
			}
		}
		return err
	}))
}

// BenchmarkLocal opens a repo of 100 identities afresh, and reads every file on one core.
func BenchmarkLocal(b *testing.B) {
	d := newDisk(b)
	d.commit(fleetFiles(100))
	read := func(b *testing.B) {
		for b.Loop() {
			tree, err := d.open().Tree("main")
			require.NoError(b, err)
			readAll(b, tree)
		}
	}
	b.Run("loose", read)
	d.pack(false)
	b.Run("packed", read)
	b.Run("dirty", func(b *testing.B) {
		for b.Loop() {
			dirty, err := d.open().Dirty(".")
			require.NoError(b, err)
			require.False(b, dirty)
		}
	})
}

// BenchmarkFetch uses 1,000 identities, 10,000 commits and 2,000 pull requests.
func BenchmarkFetch(b *testing.B) {
	w := newWorld(b, fleetFiles(1000))
	w.remote.Commit("ancient", "edit", text("identities/agent-1/0.md", "edit"))
	for i := range 10_000 {
		w.remote.Commit("main", "edit", text("log", fmt.Sprint(i)))
		if i%5 == 0 {
			w.remote.OpenPull(fake.PullOptions{Head: "main"}).Close()
		}
	}
	tree := w.tree("main")
	w.fetch(BranchRef("ancient"))

	b.Run("clone", func(b *testing.B) {
		for b.Loop() {
			repo, err := NewCache(b.TempDir(), CacheOptions{}).Repo(w.remote.CloneURL, nil)
			require.NoError(b, err)
			_, err = repo.Fetch(b.Context(), mainRef)
			require.NoError(b, err)
		}
	})
	b.Run("read every file", func(b *testing.B) {
		for b.Loop() {
			readAll(b, tree)
		}
		w.cache.memo.mu.Lock()
		defer w.cache.memo.mu.Unlock()
		full := heapSize()
		w.cache.memo.young, w.cache.memo.old = nil, nil
		b.ReportMetric((full-heapSize())/1e6, "cached-MB")
	})
	b.Run("merge from 10,000 commits back, cold", func(b *testing.B) {
		for b.Loop() {
			w.restart(CacheOptions{})
			require.Empty(b, w.merge("main", "ancient").Contested)
		}
	})
	edits := 0
	for _, latency := range []time.Duration{0, 100 * time.Millisecond} {
		b.Run(fmt.Sprint("fetch and merge a pull request at ", latency), func(b *testing.B) {
			w.github.SetLatency(latency)
			for b.Loop() {
				b.StopTimer()
				edits++
				branch := fmt.Sprint("edit-", edits)
				w.remote.Commit(branch, "edit", text("identities/agent-2/0.md", branch))
				w.remote.Commit("main", "edit", text("identities/agent-3/0.md", branch))
				b.StartTimer()
				require.Empty(b, w.merge("main", branch).Contested)
			}
		})
	}
}

func heapSize() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
