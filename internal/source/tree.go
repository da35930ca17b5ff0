package source

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// Tree is a commit's tree or a merge result.
//
// It never follows a symlink: Stat is Lstat, a path through a link does not exist, and only ReadLink reads one.
// A submodule is an fs.ModeIrregular file that cannot be read.
type Tree struct {
	objects *objects
	root    node
	merged  map[plumbing.Hash]folder // the folders that a merge made, which no repo holds
}

var _ interface {
	fs.ReadDirFS
	fs.ReadFileFS
	fs.StatFS
	fs.ReadLinkFS
	fs.SubFS
} = (*Tree)(nil)

var (
	errIsFolder    = errors.New("it is a folder")
	errNotFolder   = errors.New("it is not a folder")
	errIsSymlink   = errors.New("it is a symlink, which is not followed")
	errIsSubmodule = errors.New("it is a submodule, which is not fetched")
)

// children returns nothing for what is not a folder.
func (t *Tree) children(n node) (folder, error) {
	if f, found := t.merged[n.id]; found && n.isDir() {
		return f, nil
	} else if !n.isDir() {
		return nil, nil
	}
	return t.objects.folder(n.id)
}

func (t *Tree) lookup(name string) (node, error) {
	n := t.root
	if !fs.ValidPath(name) {
		return node{}, fs.ErrInvalid
	} else if name == "." {
		return n, nil
	}
	for part := range strings.SplitSeq(name, "/") {
		f, err := t.children(n)
		if err != nil {
			return node{}, err
		}
		if n = f.get(part); !n.exists() {
			return n, fs.ErrNotExist
		}
	}
	return n, nil
}

// at calls use on what name stands for, and adds the name to any error.
func at[T any](t *Tree, op, name string, use func(node) (T, error)) (T, error) {
	var result T
	n, err := t.lookup(name)
	if err == nil {
		result, err = use(n)
	}
	if err != nil {
		return *new(T), &fs.PathError{Op: op, Path: name, Err: err}
	}
	return result, nil
}

// Digest returns the Git id of a file or folder. A file's does not cover its run bit; that of its folder does.
func (t *Tree) Digest(name string) (string, bool) {
	n, err := t.lookup(name)
	if err != nil {
		return "", false
	}
	return n.id.String(), true
}

// Sub returns a folder as a *Tree, so that fs.Sub keeps Digest.
func (t *Tree) Sub(dir string) (fs.FS, error) {
	return at(t, "sub", dir, func(n node) (fs.FS, error) {
		if !n.isDir() {
			return nil, errNotFolder
		}
		return &Tree{t.objects, n, t.merged}, nil
	})
}

// ReadFile refuses a file over MaxFileSize with ErrTooLarge.
func (t *Tree) ReadFile(name string) ([]byte, error) { return at(t, "read", name, t.read) }

func (t *Tree) read(n node) ([]byte, error) {
	switch n.mode {
	case filemode.Dir:
		return nil, errIsFolder
	case filemode.Symlink:
		return nil, errIsSymlink
	case filemode.Submodule:
		return nil, errIsSubmodule
	}
	return t.objects.blob(n.id)
}

// ReadLink returns the target of a symlink.
func (t *Tree) ReadLink(name string) (string, error) {
	return at(t, "readlink", name, func(n node) (string, error) {
		if n.mode != filemode.Symlink {
			return "", fs.ErrInvalid
		}
		target, err := t.objects.blob(n.id)
		return string(target), err
	})
}

// Stat is Lstat.
func (t *Tree) Stat(name string) (fs.FileInfo, error) { return t.Lstat(name) }

// Lstat describes a file, folder or symlink.
func (t *Tree) Lstat(name string) (fs.FileInfo, error) {
	return at(t, "stat", name, func(n node) (fs.FileInfo, error) { return t.dirEntry(name, n).Info() })
}

// ReadDir lists a folder by name.
func (t *Tree) ReadDir(name string) ([]fs.DirEntry, error) { return at(t, "readdir", name, t.list) }

func (t *Tree) list(n node) ([]fs.DirEntry, error) {
	if !n.isDir() {
		return nil, errNotFolder
	}
	f, err := t.children(n)
	list := make([]fs.DirEntry, len(f))
	for i, e := range f {
		list[i] = dirEntry{e, t.objects}
	}
	return list, err
}

// Open opens a folder, or a file that ReadFile would read.
func (t *Tree) Open(name string) (fs.File, error) {
	return at(t, "open", name, func(n node) (fs.File, error) {
		if n.isDir() {
			list, err := t.list(n)
			return &openFolder{t.dirEntry(name, n), list}, err
		}
		data, err := t.read(n)
		return openFile{t.dirEntry(name, n), bytes.NewReader(data)}, err
	})
}

func (t *Tree) dirEntry(name string, n node) dirEntry {
	return dirEntry{entry{path.Base(name), n}, t.objects}
}

type dirEntry struct {
	entry
	objects *objects
}

func (d dirEntry) Name() string               { return d.name }
func (d dirEntry) IsDir() bool                { return d.isDir() }
func (d dirEntry) Type() fs.FileMode          { return d.fileMode().Type() }
func (d dirEntry) Stat() (fs.FileInfo, error) { return d.Info() }
func (d dirEntry) Close() error               { return nil }

func (d dirEntry) Info() (fs.FileInfo, error) {
	if !d.isBlob() {
		return fileInfo{d, 0}, nil
	}
	o, err := d.objects.load(d.id, -1)
	if err != nil {
		return nil, err
	}
	return fileInfo{d, o.size}, nil
}

type fileInfo struct {
	dirEntry
	size int64
}

func (f fileInfo) Size() int64        { return f.size }
func (f fileInfo) Mode() fs.FileMode  { return f.fileMode() }
func (f fileInfo) ModTime() time.Time { return time.Time{} }
func (f fileInfo) Sys() any           { return nil }

type openFile struct {
	dirEntry
	*bytes.Reader
}

type openFolder struct {
	dirEntry
	unread []fs.DirEntry
}

func (f *openFolder) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: f.name, Err: errIsFolder}
}

func (f *openFolder) ReadDir(n int) ([]fs.DirEntry, error) {
	if n > 0 && len(f.unread) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(f.unread) {
		n = len(f.unread)
	}
	list := f.unread[:n:n]
	f.unread = f.unread[n:]
	return list, nil
}
