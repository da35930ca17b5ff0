package source

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fake "github.com/clawup/clawup/internal/fake/github"
)

func contents(t *testing.T, trees []*Tree, name string) (texts []string) {
	for _, tree := range trees {
		data, err := tree.ReadFile(name)
		require.NoError(t, err)
		texts = append(texts, string(data))
	}
	return texts
}

func TestVersions_AreTheDistinctContentsAlongFirstParents(t *testing.T) {
	const name = "ops/a"
	w := newWorld(t, text("other", "before the file"))
	w.remote.Commit("main", "add", text(name, "1", "other", "with 1"))
	w.remote.Commit("main", "remove", fake.Files{name: fake.Deleted()})
	w.remote.Commit("main", "edit", text(name, "2"))
	w.remote.Commit("side", "draft", text(name, "draft"))
	w.remote.Commit("side", "edit", text(name, "3"))
	w.remote.Commit("main", "elsewhere", text("other", "with 3"))
	_, err := w.remote.MergeInto("main", "side")
	require.NoError(t, err)
	w.remote.Commit("main", "revert", text(name, "2", "other", "with 2"))
	tip := w.fetch(mainRef)[mainRef]

	trees, err := w.repo.Versions(tip, name, 10)
	require.NoError(t, err)
	assert.Equal(t, []string{"2", "3", "1"}, contents(t, trees, name))
	assert.Equal(t, []string{"with 2", "with 3", "with 1"}, contents(t, trees, "other"))
	trees, err = w.repo.Versions(tip, name, 2)
	require.NoError(t, err)
	assert.Equal(t, []string{"2", "3"}, contents(t, trees, name))
}

func TestVersions_LookOnlySoFarBack(t *testing.T) {
	w := newWorld(t, text("a", "too old"))
	for i := range maxVersionWalk {
		w.remote.Commit("main", "edit", text("a", fmt.Sprint(min(i, 1))))
	}
	trees, err := w.repo.Versions(w.fetch(mainRef)[mainRef], "a", 10)
	require.NoError(t, err)
	assert.Equal(t, []string{"1", "0"}, contents(t, trees, "a"))
}

func TestVersions_OfALocalRepoEndWithItsHistory(t *testing.T) {
	d := newDisk(t)
	versions := func() []string {
		trees, err := d.open().Versions("a", 10)
		require.NoError(t, err)
		return contents(t, trees, "a")
	}
	assert.Empty(t, versions())
	d.commit(text("a", "1"))
	second := d.commit(text("a", "2"))
	d.commit(text("a", "3"))
	assert.Equal(t, []string{"3", "2", "1"}, versions())
	writeFiles(t, d.dir, text(".git/shallow", second.String()+"\n"))
	assert.Equal(t, []string{"3", "2"}, versions())
}
