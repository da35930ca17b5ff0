package fleet_test

import (
	"fmt"
	"runtime"
	"testing"
	"testing/fstest"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/identity"
)

// atVersion gives every folder one id, as a Git tree would give it another after each edit.
type atVersion struct {
	fstest.MapFS
	version int
}

func (v atVersion) Digest(string) (string, bool) { return fmt.Sprint(v.version), true }

func loadVersion(t *testing.T, cache *fleet.Cache, version int) weak.Pointer[identity.Identity] {
	f, problems := fleet.Load(t.Context(), fleet.Tree{FS: atVersion{fakefleet.Small().FS(), version}}, cache)
	require.False(t, problems.Failed())
	return weak.Make(f.AllAgents()[0].Identity)
}

func TestCache_KeepsWhatIsUsedAndDropsWhatEditsReplaced(t *testing.T) {
	cache := new(fleet.Cache)
	used, replaced := loadVersion(t, cache, 0), loadVersion(t, cache, 1)
	for version := range 50 {
		require.Equal(t, used, loadVersion(t, cache, 0))
		loadVersion(t, cache, 2+version)
	}
	runtime.GC()
	assert.NotNil(t, used.Value())
	assert.Nil(t, replaced.Value())
	runtime.KeepAlive(cache)
}

func TestCache_GoesWithItsOwner(t *testing.T) {
	loaded := loadVersion(t, new(fleet.Cache), 0)
	runtime.GC()
	assert.Nil(t, loaded.Value())
}

func TestCache_KnowsAWorkingTreeByWhatItHolds(t *testing.T) {
	cache := &fleet.Cache{DigestOf: func(files []identity.File) (digest string, _ bool) {
		for _, f := range files {
			digest += fmt.Sprintf("%q %q %t", f.Path, f.Data, f.Executable)
		}
		return digest, true
	}}
	load := func(files fstest.MapFS) (*identity.Identity, bool) {
		f, problems := fleet.Load(t.Context(), fleet.Tree{FS: files}, cache)
		return f.AllAgents()[0].Identity, problems.Failed()
	}
	repo := fakefleet.Small().With("eng/notes", "one").With("shared", "one")
	first, _ := load(repo.FS())
	same, _ := load(repo.With("eng/.hidden", "not read").FS())
	assert.Same(t, first, same)

	runnable := repo.FS()
	runnable["eng/notes"].Mode = 0o755
	for name, files := range map[string]fstest.MapFS{
		"an edit": repo.With("eng/notes", "two").FS(), "a new file": repo.With("eng/more", "").FS(), "a run bit": runnable,
		"a symlink to the same text": repo.With("eng/notes", fakefleet.Link("../shared")).FS(),
	} {
		other, failed := load(files)
		assert.NotSame(t, first, other, name)
		assert.False(t, failed, name)
	}
	_, failed := load(repo.With("eng/broken", fakefleet.Link("nowhere")).FS())
	assert.True(t, failed, "a file that cannot be read is no less an error for the rest being known")
}
