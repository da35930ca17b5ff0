package reconcile_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/release"
)

// contentOf describes what is not a plain file.
func contentOf(t testing.TB, path string) string {
	info, err := os.Lstat(path)
	require.NoError(t, err)
	switch {
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		require.NoError(t, err)
		return "-> " + target
	case info.IsDir():
		return "folder"
	case !info.Mode().IsRegular():
		return "special"
	}
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

// workspace lists all but the folders that hold something.
func (f *fleet) workspace(host, agent string) files {
	root, found := f.host(host).WorkspacePath(agent, ""), files{}
	require.NoError(f.t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if name, _ := filepath.Rel(root, path); name != "." {
			delete(found, filepath.Dir(name))
			found[name] = contentOf(f.t, path)
		}
		return err
	}))
	return found
}

func (f *fleet) saved(report reconcile.HostReport) files {
	found := files{}
	for _, edit := range report.Edits {
		found[edit.Path] = contentOf(f.t, f.host(report.Host).Path(edit.SavedAs))
	}
	return found
}

func TestAgentsEditIsSavedAndItsMemoryUntouched(t *testing.T) {
	f := newFleet(t)
	first := lone("eng", files{"SOUL.md": "one", "USER.md": "user", "old/a.md": "a", "old/b.md": "b", "gone/deep/c.md": "c", "same.md": "1"})
	f.apply(first)
	for path, data := range (files{"MEMORY.md": "memory", "SOUL.md": "my soul", "USER.md": "my user", "old/b.md": "my b", "notes.md": "my notes", "same.md": "2"}) {
		f.write("eng", "eng", path, data)
	}
	assert.Len(t, f.status(first)[0].Edited, 4)

	second := lone("eng", files{"SOUL.md": "two", "USER.md": "user", "notes.md": "git's notes", "same.md": "2"})
	report := f.apply(second)[0]

	assert.False(t, report.Restarted)
	assert.Equal(t, files{"SOUL.md": "my soul", "old/b.md": "my b", "notes.md": "my notes"}, f.saved(report))
	assert.Equal(t, files{"MEMORY.md": "memory", "SOUL.md": "two", "USER.md": "my user", "notes.md": "git's notes", "same.md": "2"}, f.workspace("eng", "eng"))
	status := f.status(second)[0]
	assert.Equal(t, []reconcile.EditedFile{{Agent: "eng", Path: "USER.md"}}, status.Edited)
	assert.ElementsMatch(t, report.Edits, status.Saved)
	stored, err := os.ReadDir(f.host("eng").Path("/var/lib/clawup/files"))
	require.NoError(t, err)
	assert.Len(t, stored, 4, "the copies of files that git has dropped are gone")
}

func TestOddNamesBinaryDataAndRunBitsSurvive(t *testing.T) {
	f := newFleet(t)
	want := files{"-rf": "", "a b/$(touch x) 'q\" *.md ": "\x00\xff\r\n", `back\slash`: "x", "é/日本.md": "y", "run.sh": "#!/bin/sh"}
	r := lone("eng", want)
	f.apply(r)

	assert.Equal(t, want, f.workspace("eng", "eng"))
	assert.Empty(t, f.status(r)[0].Edited)
	runBits := func() fs.FileMode {
		info, err := os.Stat(f.host("eng").WorkspacePath("eng", "run.sh"))
		require.NoError(t, err)
		return info.Mode() & 0o111
	}
	assert.NotZero(t, runBits())
	r.Agents[0].Files[3].Executable = false
	assert.Empty(t, f.apply(r)[0].Edits)
	assert.Zero(t, runBits())
}

func TestWhatIsInTheWayIsSavedAndNeverFollowed(t *testing.T) {
	f := newFleet(t)
	f.apply(lone("eng", files{"link.md": "1", "fifo.md": "1", "dir.md": "1", "turns-dir": "1", "turns-file/a": "1"}))
	outside := t.TempDir()
	require.NoError(t, os.WriteFile(outside+"/target", []byte("outside"), 0o600))
	at := func(path string) string { return f.host("eng").WorkspacePath("eng", path) }
	for _, err := range []error{
		os.Remove(at("link.md")), os.Symlink(outside+"/target", at("link.md")),
		os.Remove(at("fifo.md")), syscall.Mkfifo(at("fifo.md"), 0o600),
		os.Remove(at("dir.md")), f.host("eng").WriteFile("eng", "dir.md/inner", "inner"),
		os.Symlink(outside, at("skills")), f.host("eng").WriteFile("eng", "docs", "a file"),
	} {
		require.NoError(t, err)
	}
	before := f.workspace("eng", "eng")
	want := files{"link.md": "2", "fifo.md": "2", "dir.md": "2", "turns-dir/a": "2", "turns-file": "2", "skills/target": "2", "docs/x/y": "2"}

	f.host("eng").SetFaults(fakehost.Faults{FailStart: func(l fakehost.Launch) bool { return l.Env["BAD"] != "" }})
	assert.Empty(t, f.fail(reconcile.RolledBack, withEnv(lone("eng", want), "BAD", "1")).Edits)
	assert.Equal(t, before, f.workspace("eng", "eng"), "a rollback puts each of them back")

	report := f.apply(lone("eng", want))[0]
	assert.Equal(t, want, f.workspace("eng", "eng"))
	assert.Equal(t, files{"link.md": "-> " + outside + "/target", "fifo.md": "special", "dir.md": "folder", "skills": "-> " + outside, "docs": "a file"}, f.saved(report))
	assert.Equal(t, "outside", contentOf(t, outside+"/target"))
}

func TestSeededFilesAreWrittenOnceEver(t *testing.T) {
	f := newFleet(t)
	f.apply(lone("eng", files{"BOOTSTRAP.md": "one", "MEMORY.md": "seed"}))
	require.NoError(t, os.Remove(f.host("eng").WorkspacePath("eng", "BOOTSTRAP.md")))
	f.write("eng", "eng", "memory/mine.md", "mine")

	f.apply(lone("eng", nil))
	f.apply(lone("other", nil))
	f.apply(lone("eng", files{"BOOTSTRAP.md": "two", "MEMORY.md": "new seed", "memory/mine.md": "git's", "memory/new.md": "new"}))

	assert.Equal(t, files{"MEMORY.md": "seed", "memory/mine.md": "mine", "memory/new.md": "new"}, f.workspace("eng", "eng"))
}

func TestRollbackKeepsWhatTheAgentDidMeanwhile(t *testing.T) {
	f := newFleet(t)
	f.apply(lone("eng", files{"SOUL.md": "one"}))
	h := f.host("eng")
	h.SetFaults(fakehost.Faults{FailStart: func(l fakehost.Launch) bool {
		if l.Env["BAD"] == "" {
			return false
		}
		assert.NoError(t, h.WriteFile("eng", "SOUL.md", "edited meanwhile"))
		assert.NoError(t, h.WriteFile("eng", "MEMORY.md", "seed, and more"))
		assert.NoError(t, os.Remove(h.WorkspacePath("eng", "BOOTSTRAP.md")))
		return true
	}})
	next := files{"SOUL.md": "two", "BOOTSTRAP.md": "hello", "MEMORY.md": "seed", "memory/unread.md": "draft"}

	report := f.fail(reconcile.RolledBack, withEnv(lone("eng", next), "BAD", "1"))

	assert.Equal(t, files{"SOUL.md": "edited meanwhile"}, f.saved(report))
	assert.Equal(t, files{"SOUL.md": "one", "MEMORY.md": "seed, and more", "memory": "folder"}, f.workspace("eng", "eng"))
	next["memory/unread.md"] = "final"
	f.apply(lone("eng", next))
	assert.Equal(t, files{"SOUL.md": "two", "MEMORY.md": "seed, and more", "memory/unread.md": "final"}, f.workspace("eng", "eng"))
}

func TestAgentsJoinAndLeaveASharedHost(t *testing.T) {
	f := newFleet(t)
	eng, pm := agent("eng", files{"SOUL.md": "eng"}), agent("pm", files{"SOUL.md": "pm", "old.md": "old"})
	link := func() string { return f.host("studio").Path("/var/lib/clawup/home/" + release.LoneWorkspace) }
	f.apply(squad("studio", eng))
	assert.Equal(t, "-> workspaces/eng", contentOf(t, link()))

	assert.False(t, f.apply(squad("studio", eng, pm))[0].Restarted)
	assert.NoFileExists(t, link())
	assert.Equal(t, []string{"eng", "pm"}, f.status(squad("studio", eng))[0].Volume.Agents)
	f.write("studio", "pm", "MEMORY.md", "memory")

	assert.False(t, f.apply(squad("studio", eng))[0].Restarted)
	assert.Equal(t, "-> workspaces/eng", contentOf(t, link()))
	assert.Equal(t, files{"SOUL.md": "pm", "old.md": "old", "MEMORY.md": "memory"}, f.workspace("studio", "pm"))

	report := f.apply(squad("studio", agent("pm", files{"SOUL.md": "pm again"})))[0]
	assert.True(t, report.Restarted, "no run of eng's may go on in pm's workspace")
	assert.Empty(t, report.Edits)
	assert.Equal(t, "-> workspaces/pm", contentOf(t, link()))
	assert.Equal(t, files{"SOUL.md": "pm again", "MEMORY.md": "memory"}, f.workspace("studio", "pm"))
}

func TestLostLinkIsPutBack(t *testing.T) {
	f := newFleet(t)
	want := lone("eng", nil)
	f.apply(want)
	link := f.host("eng").Path("/var/lib/clawup/home/" + release.LoneWorkspace)
	require.NoError(t, os.Remove(link))
	require.NoError(t, os.WriteFile(link, []byte("stray"), 0o600))
	assert.Equal(t, reconcile.StateOutdated, f.status(want)[0].State)

	assert.Equal(t, files{"workspace": "stray"}, f.saved(f.apply(want)[0]))
	assert.Equal(t, "-> workspaces/eng", contentOf(t, link))
}
