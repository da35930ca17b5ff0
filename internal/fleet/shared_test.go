package fleet_test

import (
	"context"
	"io/fs"
	"sync"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/release"
)

func tipAt(files fakefleet.Repo, version int) fleet.Tree {
	return fleet.Tree{FS: atVersion{files.FS(), version}, TipOf: "acme/fleet"}
}

func TestCache_LoadsAndRendersATipOnce(t *testing.T) {
	cache := new(fleet.Cache)
	sets := make([]*release.Set, 8)
	var loading sync.WaitGroup
	for i := range sets {
		loading.Go(func() { _, sets[i], _ = release.Load(t.Context(), tipAt(fakefleet.Small(), 1), cache) })
	}
	loading.Wait()
	for _, set := range sets {
		assert.Same(t, sets[0], set)
	}

	next, _ := fleet.Load(t.Context(), tipAt(fakefleet.Small().Replace("clawup.yaml", "Owner", "Heir"), 2), cache)
	assert.Equal(t, "Heir", next.OwnerName)
}

func TestCache_TriesATipWithErrorsAgain(t *testing.T) {
	cache := new(fleet.Cache)
	_, problems := fleet.Load(t.Context(), tipAt(fakefleet.Repo{}, 1), cache) // as if it could not be read
	require.True(t, problems.Failed())
	first, problems := fleet.Load(t.Context(), tipAt(fakefleet.Small(), 1), cache)
	assert.False(t, problems.Failed())
	second, _ := fleet.Load(t.Context(), tipAt(fakefleet.Small(), 1), cache)
	assert.Same(t, first, second)
}

func TestCache_KeepsATipsIdentitiesForTheNextPlan(t *testing.T) {
	cache := new(fleet.Cache)
	var tip *fleet.Fleet
	for range 100 {
		tip, _ = fleet.Load(t.Context(), tipAt(fakefleet.Small(), 1), cache)
	}
	assert.Same(t, tip.AllAgents()[0].Identity, loadVersion(t, cache, 1).Value())
}

func TestCache_DropsTheTipOfAQuietRepoBesideABusyOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := new(fleet.Cache)
		quiet, _ := fleet.Load(t.Context(), tipAt(fakefleet.Small(), 1), cache)
		for range 6 {
			time.Sleep(time.Minute)
			loadVersion(t, cache, 2)
		}
		again, _ := fleet.Load(t.Context(), tipAt(fakefleet.Small(), 1), cache)
		assert.NotSame(t, quiet, again)
	})
}

type resolverFunc func() string

func (soul resolverFunc) Resolve(context.Context, string, string) (fs.FS, string, error) {
	return fstest.MapFS{"identity.yaml": {Data: []byte(fakefleet.Identity("eng"))}, "SOUL.md": {Data: []byte(soul())}}, "commit", nil
}

func TestCache_HasEachFetchARemoteIdentityForItself(t *testing.T) {
	cache := new(fleet.Cache)
	soulWith := func(remote resolverFunc) string {
		tree := tipAt(fakefleet.Small().Replace("clawup.yaml", "./eng", "https://example.com/eng"), 1)
		tree.Remotes = remote
		f, problems := fleet.Load(t.Context(), tree, cache)
		require.False(t, problems.Failed(), problems)
		return f.AllAgents()[0].Identity.Files[0].Data
	}
	assert.Equal(t, "slow", soulWith(func() string {
		assert.Equal(t, "meanwhile", soulWith(func() string { return "meanwhile" }), "nobody waits for another's fetch")
		return "slow"
	}))
	assert.Equal(t, "later", soulWith(func() string { return "later" }))
}
