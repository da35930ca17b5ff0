package source

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fake "github.com/clawup/clawup/internal/fake/github"
)

func TestMerge_BranchThatIsBehindShowsOnlyItsOwnChange(t *testing.T) {
	w := newWorld(t, text("agents/eng/SOUL.md", "1", "agents/pm/SOUL.md", "1"))
	w.remote.Commit("feature", "edit", text("agents/eng/SOUL.md", "2"))
	w.remote.Commit("main", "add", text("agents/tester/SOUL.md", "1"))

	merged := w.merge("main", "feature")
	assert.Empty(t, merged.Contested)
	require.NoError(t, fstest.TestFS(merged.Tree, "agents/eng/SOUL.md", "agents/tester/SOUL.md"))
	names, err := Diff(w.tree("main"), merged.Tree)
	require.NoError(t, err)
	assert.Equal(t, []string{"agents/eng/SOUL.md"}, names)
}

func TestMerge_Contests(t *testing.T) {
	gone := fake.Deleted()
	for name, c := range map[string]struct {
		base, head fake.Files
		want       []string
	}{
		"the same edit":        {text("a", "2"), text("a", "2"), nil},
		"two edits":            {text("a", "2", "x", ""), text("a", "3", "y", ""), []string{"a"}},
		"edit and run bit":     {text("a", "2"), fake.Files{"a": fake.Script("1")}, []string{"a"}},
		"file and folder":      {text("n", "1"), text("n/x", "1"), []string{"n", "n/x"}},
		"rename and edit":      {fake.Files{"a": gone, "moved": fake.Text("1")}, text("a", "2"), []string{"a", "moved"}},
		"edit and rename":      {text("a", "2"), fake.Files{"a": gone, "moved": fake.Text("1")}, []string{"a", "moved"}},
		"add to moved folder":  {fake.Files{"d": gone, "e/b": fake.Text("1")}, text("d/new", ""), []string{"d/new", "e/b"}},
		"each empties a part":  {fake.Files{"d/b": gone}, fake.Files{"d/c": gone}, nil},
		"both empty the whole": {fake.Files{"d": gone}, fake.Files{"a": gone}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, text("a", "1", "d/b", "1", "d/c", "1"))
			w.remote.Commit("feature", "head", c.head)
			w.remote.Commit("main", "base", c.base)
			merged := w.merge("main", "feature")
			assert.Equal(t, c.want, merged.Contested)
			assert.NoError(t, fstest.TestFS(merged.Tree, slices.Collect(maps.Keys(filesOf(t, merged.Tree)))...))
		})
	}
}

func TestMerge_ContestsWhatSeveralMergeBasesDisagreeOn(t *testing.T) {
	w := newWorld(t, text("a", "1", "b", "1", "c", "1"))
	head := w.remote.Commit("feature", "a", text("a", "2"))
	base := w.remote.Commit("main", "b", text("b", "2"))
	for branch, other := range map[string]string{"main": head, "feature": base} {
		_, err := w.remote.MergeInto(branch, other)
		require.NoError(t, err)
	}
	w.remote.Commit("feature", "undo", text("a", "1", "b", "1", "c", "2"))

	assert.Equal(t, []string{"a", "b"}, w.merge("main", "feature").Contested)
}

func TestMerge_RefusesUnrelatedHistories(t *testing.T) {
	d := newDisk(t)
	a, b := d.rawCommit(emptyFolder, 1, ""), d.rawCommit(emptyFolder, 2, "")
	_, err := d.open().objects.merge(a, b)
	assert.ErrorIs(t, err, ErrUnrelated)
}

// randomChanges edits, adds, deletes and renames within a few names, so that two sides often meet.
func randomChanges(r *rand.Rand, current fake.Files, count int) fake.Files {
	changes := fake.Files{}
	for range count {
		parts := make([]string, 1+r.IntN(3))
		for i := range parts {
			parts[i] = []string{"a", "b", "a.b", "c"}[r.IntN(4)]
		}
		name, old := strings.Join(parts, "/"), ""
		if len(current) > 0 {
			old = slices.Sorted(maps.Keys(current))[r.IntN(len(current))]
		}
		switch kind := r.IntN(9); {
		case kind < 2 || old == "":
			var body strings.Builder
			for range 12 {
				fmt.Fprintln(&body, r.Uint64())
			}
			changes[name] = fake.Text(body.String())
		case kind < 5:
			lines := strings.Split(current[old].Data, "\n")
			lines[r.IntN(len(lines))] = fmt.Sprint("edit", r.IntN(2))
			changes[old] = fake.File{Data: strings.Join(lines, "\n"), Mode: current[old].Mode}
		case kind == 5:
			changes[old] = fake.Deleted()
		case kind == 6:
			changes[old], changes[name] = fake.Deleted(), current[old]
		case kind == 7:
			changes[old] = fake.Script(current[old].Data)
		default:
			changes[name] = fake.Symlink("target")
		}
	}
	return changes
}

// change commits random changes to a branch, and returns its files.
func (w *world) change(r *rand.Rand, branch string, count int) fake.Files {
	w.remote.Commit(branch, "change", randomChanges(r, filesOf(w, w.tree(branch)), count))
	return filesOf(w, w.tree(branch))
}

func TestMerge_AgreesWithAMergeFileByFile(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	clean := 0
	const seeds = 100
	for seed := range uint64(seeds) {
		r := rand.New(rand.NewPCG(seed, 1))
		w.remote.ForcePush("base", "main")
		old := w.change(r, "base", 10)
		w.remote.ForcePush("head", "base")
		base, head := w.change(r, "base", r.IntN(4)), w.change(r, "head", r.IntN(4))

		merged := w.merge("base", "head")
		got := filesOf(t, merged.Tree)
		assert.Equal(t, merged.Contested, w.merge("head", "base").Contested, "seed %d", seed)
		for _, files := range []fake.Files{old, base, head, got} {
			for name := range files {
				want := head[name]
				if want == old[name] {
					want = base[name]
				} else if base[name] != old[name] && base[name] != want {
					require.Contains(t, merged.Contested, name, "seed %d", seed)
				}
				if !slices.Contains(merged.Contested, name) {
					require.Equal(t, want, got[name], "seed %d, %s", seed, name)
				}
			}
		}
		if len(merged.Contested) == 0 {
			clean++
			_, err := w.remote.MergeInto("base", "head")
			require.NoError(t, err, "seed %d", seed)
			require.Equal(t, w.tree("base").root, merged.Tree.root, "seed %d", seed)
		}
	}
	assert.InDelta(t, seeds/2, clean, seeds*0.4, "both outcomes must be common")
}

func TestMergeBases_AreTheBestWhateverTheClocksSaid(t *testing.T) {
	d := newDisk(t)
	objects := d.open().objects
	for seed := range uint64(8) {
		r := rand.New(rand.NewPCG(seed, 2))
		var ids []plumbing.Hash
		holds := map[plumbing.Hash]map[plumbing.Hash]bool{}
		for i := range 25 {
			var parents []plumbing.Hash
			reach := map[plumbing.Hash]bool{}
			for range min(i, 1+r.IntN(2)) {
				parents = append(parents, ids[i-1-r.IntN(min(i, 6))])
				maps.Copy(reach, holds[parents[len(parents)-1]])
			}
			id := d.rawCommit(emptyFolder, r.IntN(5), fmt.Sprint(seed, i), parents...)
			ids, reach[id], holds[id] = append(ids, id), true, reach
		}
		for range 40 {
			a, b := ids[r.IntN(len(ids))], ids[r.IntN(len(ids))]
			common := slices.DeleteFunc(slices.Clone(ids), func(id plumbing.Hash) bool { return !holds[a][id] || !holds[b][id] })
			best := slices.DeleteFunc(slices.Clone(common), func(id plumbing.Hash) bool {
				return slices.ContainsFunc(common, func(other plumbing.Hash) bool { return other != id && holds[other][id] })
			})
			got, err := objects.mergeBases(a, b)
			require.NoError(t, err)
			require.ElementsMatch(t, best, got, "seed %d", seed)
		}
	}
}
