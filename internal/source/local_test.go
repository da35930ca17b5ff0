package source

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	gitobject "github.com/go-git/go-git/v5/plumbing/object"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fake "github.com/clawup/clawup/internal/fake/github"
)

// disk is a repo that go-git writes.
type disk struct {
	testing.TB
	dir  string
	repo *git.Repository
}

var someone = &gitobject.Signature{Name: "Test", Email: "test@example.com", When: time.Unix(1e9, 0)}

func newDisk(t testing.TB) *disk {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	repo, err := git.PlainInitWithOptions(dir, &git.PlainInitOptions{InitOptions: git.InitOptions{DefaultBranch: mainRef}})
	require.NoError(t, err)
	return &disk{t, dir, repo}
}

func writeFiles(t testing.TB, dir string, files fake.Files) {
	for name, f := range files {
		name = filepath.Join(dir, name)
		require.NoError(t, os.RemoveAll(name))
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		if f.Mode == fs.ModeSymlink {
			require.NoError(t, os.Symlink(f.Data, name))
		} else if !f.Deleted {
			require.NoError(t, os.WriteFile(name, []byte(f.Data), f.Mode|0o644))
		}
	}
}

func (d *disk) commit(files fake.Files, parents ...plumbing.Hash) plumbing.Hash {
	writeFiles(d, d.dir, files)
	worktree, err := d.repo.Worktree()
	require.NoError(d, err)
	require.NoError(d, worktree.AddWithOptions(&git.AddOptions{All: true}))
	id, err := worktree.Commit("commit", &git.CommitOptions{Author: someone, Parents: parents})
	require.NoError(d, err)
	return id
}

func (d *disk) setRef(name string, id plumbing.Hash) {
	require.NoError(d, d.repo.Storer.SetReference(plumbing.NewHashReference(plumbing.ReferenceName(name), id)))
}

func (d *disk) pack(refDeltas bool) {
	require.NoError(d, d.repo.RepackObjects(&git.RepackConfig{UseRefDeltas: refDeltas}))
	loose, err := filepath.Glob(filepath.Join(d.dir, ".git/objects/??/*"))
	require.NoError(d, err)
	require.Empty(d, loose)
}

func (d *disk) open() *Local {
	l, err := OpenLocal(d.dir)
	require.NoError(d, err)
	return l
}

func (d *disk) store(kind plumbing.ObjectType, data string) plumbing.Hash {
	o := &plumbing.MemoryObject{}
	o.SetType(kind)
	_, err := o.Write([]byte(data))
	require.NoError(d, err)
	id, err := d.repo.Storer.SetEncodedObject(o)
	require.NoError(d, err)
	return id
}

func (d *disk) rawCommit(tree plumbing.Hash, when int, message string, parents ...plumbing.Hash) plumbing.Hash {
	data := "tree " + tree.String() + "\n"
	for _, parent := range parents {
		data += "parent " + parent.String() + "\n"
	}
	return d.store(plumbing.CommitObject, fmt.Sprintf("%sauthor T <t> %d +0000\ncommitter T <t> %[2]d +0000\n\n%s", data, when, message))
}

func (d *disk) treeOf(raw string) *Tree {
	tree, err := d.open().Tree(d.rawCommit(d.store(plumbing.TreeObject, raw), 0, "").String())
	require.NoError(d, err)
	return tree
}

func rawEntry(mode filemode.FileMode, name string, id plumbing.Hash) string {
	return fmt.Sprintf("%o %s\x00%s", uint32(mode), name, id[:])
}

func TestLocal_FindsTheEnclosingRepo(t *testing.T) {
	d := newDisk(t)
	head := d.commit(text("ops/fleet/clawup.yaml", "x"))
	_, err := d.repo.CreateRemote(&config.RemoteConfig{Name: "origin", URLs: []string{"https://me:hunter22@example.com/acme/fleet.git"}})
	require.NoError(t, err)
	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(filepath.Join(d.dir, "ops/fleet"), link))

	l, err := OpenLocal(link)
	require.NoError(t, err)
	assert.Equal(t, d.dir, l.Root)
	assert.Equal(t, "ops/fleet", l.Dir)
	assert.Equal(t, "https://example.com/acme/fleet.git", l.Origin())
	commit, err := l.Head()
	require.NoError(t, err)
	assert.Equal(t, head.String(), commit)

	_, err = OpenLocal(t.TempDir())
	assert.ErrorIs(t, err, ErrNoRepo)
	_, err = newDisk(t).open().Head()
	assert.ErrorIs(t, err, ErrUnknownRevision)
}

func TestLocal_OpensALinkedWorktree(t *testing.T) {
	d := newDisk(t)
	first := d.commit(text("a", "1"))
	d.commit(text("a", "2"))
	d.setRef("refs/heads/side", first)
	linked := t.TempDir()
	writeFiles(t, d.dir, text(".git/worktrees/side/HEAD", "ref: refs/heads/side\n", ".git/worktrees/side/commondir", "../..\n"))
	writeFiles(t, linked, text(".git", "gitdir: "+d.dir+"/.git/worktrees/side\n", "a", "1"))

	l, err := OpenLocal(linked)
	require.NoError(t, err)
	head, err := l.Head()
	require.NoError(t, err)
	assert.Equal(t, first.String(), head)
	dirty, err := l.Dirty(".")
	require.NoError(t, err)
	assert.False(t, dirty)
}

func TestLocal_RefusesAFormatThatItCannotRead(t *testing.T) {
	d := newDisk(t)
	writeFiles(t, d.dir, text(".git/config", "[extensions]\n\tobjectformat = sha256\n"))
	_, err := OpenLocal(d.dir)
	assert.ErrorContains(t, err, "only sha1 is supported")
}

func TestLocal_ResolvesRevisions(t *testing.T) {
	d := newDisk(t)
	first := d.commit(text("a", "1"))
	side := d.commit(text("a", "side"))
	second := d.commit(text("a", "2"), first)
	merge := d.commit(text("a", "3"), second, side)
	d.setRef("refs/remotes/origin/main", side)
	d.setRef("refs/tags/light", second)
	d.setRef("refs/heads/config", first)
	d.setRef("refs/heads/"+merge.String()[:8], first)
	_, err := d.repo.CreateTag("v1", first, &git.CreateTagOptions{Tagger: someone, Message: "v1"})
	require.NoError(t, err)

	check := func(t *testing.T) {
		l := d.open()
		for rev, want := range map[string]plumbing.Hash{
			"HEAD": merge, "@": merge, "main": merge, mainRef: merge, "HEAD~1": second, "HEAD~": second, "HEAD^2": side, "HEAD^0": merge,
			"main^^": first, "HEAD^2~1": first, "origin/main": side, "light": second, "v1": first, "v1^{commit}": first, "config": first,
			side.String(): side, side.String()[:7]: side, strings.ToUpper(second.String()[:9]): second, merge.String()[:8]: first,
		} {
			got, err := l.Commit(rev)
			assert.NoError(t, err, rev)
			assert.Equal(t, want.String(), got, rev)
		}
		for _, rev := range []string{"", "mian", "origin", "main/x", "HEAD~9", "HEAD^3", "../HEAD", "HEAD@{1}", "0000000", strings.Repeat("1", 40)} {
			_, err := l.Tree(rev)
			assert.ErrorIs(t, err, ErrUnknownRevision, rev)
			assert.ErrorContains(t, err, rev)
		}
	}
	t.Run("loose", check)
	d.pack(false)
	require.NoError(t, d.repo.Storer.PackRefs())
	t.Run("packed", check)
}

func TestLocal_RefusesAnAmbiguousShortID(t *testing.T) {
	d := newDisk(t)
	seen := map[string]bool{}
	for i := 0; ; i++ {
		prefix := d.rawCommit(emptyFolder, i, "").String()[:4]
		if seen[prefix] {
			_, err := d.open().Commit(prefix)
			assert.ErrorContains(t, err, "give more of the id")
			return
		}
		seen[prefix] = true
	}
}

func TestLocal_ReadsChainsOfDeltas(t *testing.T) {
	for _, refDeltas := range []bool{false, true} {
		d := newDisk(t)
		versions := map[plumbing.Hash]string{}
		body := fleetFiles(1)["identities/agent-0/0.md"].Data
		for i := range 12 {
			body += fmt.Sprintf("line %d\n", i)
			versions[d.commit(text("a", body))] = body
		}
		d.pack(refDeltas)
		for id, want := range versions {
			tree, err := d.open().Tree(id.String())
			require.NoError(t, err)
			info, err := tree.Stat("a")
			require.NoError(t, err)
			assert.EqualValues(t, len(want), info.Size())
			assert.Equal(t, text("a", want), filesOf(t, tree))
		}
	}
}

func TestLocal_Dirty(t *testing.T) {
	committed := text("fleet/a", "1", "fleet/dir/b", "2", "other", "3", ".gitignore", ".env\n/fleet/out/\n")
	committed["fleet/link"] = fake.Symlink("a")
	for name, c := range map[string]struct {
		changes fake.Files
		path    string
		dirty   bool
	}{
		"untouched":           {nil, ".", false},
		"edit elsewhere":      {text("other", "4"), "fleet", false},
		"edit of equal size":  {text("fleet/dir/b", "3"), "fleet", true},
		"new file":            {text("fleet/new/c", ""), "fleet", true},
		"deleted file":        {fake.Files{"fleet/a": fake.Deleted()}, "fleet", true},
		"deleted path":        {fake.Files{"fleet": fake.Deleted()}, "fleet", true},
		"run bit":             {fake.Files{"fleet/a": fake.Script("1")}, "fleet/a", true},
		"new target":          {fake.Files{"fleet/link": fake.Symlink("dir")}, "fleet", true},
		"file for link":       {text("fleet/link", "a"), "fleet", true},
		"file for folder":     {text("fleet/dir", "2"), "fleet", true},
		"empty folder":        {fake.Files{"fleet/new/x": fake.Deleted()}, "fleet", false},
		"ignored files":       {text("fleet/.env", "x", "fleet/out/y", "x"), "fleet", false},
		"ignored, but named":  {text("fleet/.env", "x"), "fleet/.env", true},
		"missing on each one": {nil, "other/nothing", false},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDisk(t)
			d.commit(committed)
			writeFiles(t, d.dir, c.changes)
			dirty, err := d.open().Dirty(c.path)
			require.NoError(t, err)
			assert.Equal(t, c.dirty, dirty)
		})
	}
}
