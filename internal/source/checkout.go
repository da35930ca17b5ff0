package source

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// Files returns the working tree.
func (l *Local) Files() (fs.FS, error) {
	if l.trustRunBits {
		return os.DirFS(l.Root), nil
	}
	head, err := l.HeadTree()
	return checkout{os.DirFS(l.Root), head}, err
}

// HeadTree is empty before the first commit.
func (l *Local) HeadTree() (*Tree, error) {
	head, err := l.Tree("HEAD")
	if errors.Is(err, ErrUnknownRevision) {
		return &Tree{objects: l.objects, root: node{filemode.Dir, emptyFolder}}, nil
	}
	return head, err
}

// checkout is a working tree with core.fileMode off, as on Windows. There Git drops run bits, and by default
// writes CRLF and a plain file for each symlink. HEAD tells how to undo that, so that hosts get what Git holds.
// Open alone gives the file as it is on disk.
type checkout struct {
	fs.FS
	head *Tree
}

func (c checkout) committed(name string) node {
	n, _ := c.head.lookup(name) // what cannot be found is a new file
	return n
}

// ReadFile follows core.autocrlf: it leaves alone a binary file, and one that was committed with CRLF.
func (c checkout) ReadFile(name string) ([]byte, error) {
	data, err := fs.ReadFile(c.FS, name)
	crlf := []byte("\r\n")
	lines := bytes.Count(data, crlf)
	if err != nil || lines == 0 || lines != bytes.Count(data, crlf[:1]) || bytes.IndexByte(data, 0) >= 0 {
		return data, err
	}
	if old, err := c.head.ReadFile(name); err == nil && bytes.Contains(old, crlf) {
		return data, nil
	}
	return bytes.ReplaceAll(data, crlf, crlf[1:]), nil
}

func (c checkout) ReadLink(name string) (string, error) {
	target, err := fs.ReadLink(c.FS, name)
	if err != nil && c.committed(name).mode == filemode.Symlink {
		data, err := fs.ReadFile(c.FS, name)
		return string(data), err
	}
	return filepath.ToSlash(target), err
}

func (c checkout) Lstat(name string) (fs.FileInfo, error) {
	info, err := fs.Lstat(c.FS, name)
	if err != nil || !info.Mode().IsRegular() {
		return info, err
	}
	if n := c.committed(name); n.isBlob() {
		return withMode{info, n.fileMode()}, nil
	}
	return withMode{info, 0o644}, nil
}

func (c checkout) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(c.FS, name)
	for i, e := range entries {
		if info, err := c.Lstat(path.Join(name, e.Name())); err == nil {
			entries[i] = fs.FileInfoToDirEntry(info)
		}
	}
	return entries, err
}

// differs compares a committed file or symlink with what is in its place.
func (c checkout) differs(name string, committed node) (bool, error) {
	info, err := c.Lstat(name)
	if err != nil || info.Mode().Type() != committed.fileMode().Type() {
		return true, err
	}
	if committed.mode == filemode.Symlink {
		target, err := c.ReadLink(name)
		return !committed.holds([]byte(target)), err
	}
	data, err := c.ReadFile(name)
	return !committed.holds(data), err
}

type withMode struct {
	fs.FileInfo
	mode fs.FileMode
}

func (w withMode) Mode() fs.FileMode { return w.mode }
