package source

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
	"golang.org/x/sync/errgroup"
)

// Dirty reports whether any of these files or folders, named from Root, differs from HEAD. It reads only them,
// where go-git's Status would read the whole working tree.
// A file that the repo ignores counts only where it is itself named.
func (l *Local) Dirty(paths ...string) (bool, error) {
	head, err := l.HeadTree()
	if err != nil {
		return false, err
	}
	var dirty atomic.Bool
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, name := range paths {
		if dirty.Load() {
			break
		}
		group.Go(func() error {
			differs, err := l.pathDiffers(head, path.Clean(name))
			if differs && err == nil {
				dirty.Store(true)
			}
			return err
		})
	}
	if err := group.Wait(); !dirty.Load() {
		return false, err
	}
	return true, nil
}

func (l *Local) pathDiffers(head *Tree, name string) (bool, error) {
	committed, err := head.lookup(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, fmt.Errorf("comparing %q with HEAD: %w", name, err)
	}
	info, err := os.Lstat(filepath.Join(l.Root, name))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return committed.exists(), nil
	} else if err != nil {
		return false, err
	}
	return l.differs(head, name, committed, info.Mode().Type())
}

func (l *Local) differs(head *Tree, name string, committed node, kind fs.FileMode) (bool, error) {
	onDisk := filepath.Join(l.Root, name)
	switch {
	case committed.mode == filemode.Submodule:
		return !kind.IsDir(), nil
	case kind.IsDir() && !committed.isLeaf():
		return l.folderDiffers(head, name, committed)
	case committed.isBlob() && !l.trustRunBits:
		return checkout{os.DirFS(l.Root), head}.differs(name, committed)
	case !committed.exists() || kind != committed.fileMode().Type():
		return true, nil
	case kind == fs.ModeSymlink:
		target, err := os.Readlink(onDisk)
		return !committed.holds([]byte(target)), err
	}
	file, info, err := openSized(onDisk)
	if err != nil {
		return false, err
	}
	defer file.Close()
	if info.Mode()&0o100 != committed.fileMode()&0o100 {
		return true, nil
	}
	hash := plumbing.NewHasher(plumbing.BlobObject, info.Size())
	_, err = io.CopyN(hash, file, info.Size())
	return hash.Sum() != committed.id, err
}

func (l *Local) folderDiffers(head *Tree, dir string, committed node) (bool, error) {
	inHead, headErr := head.children(committed)
	onDisk, err := os.ReadDir(filepath.Join(l.Root, dir))
	if err := cmp.Or(headErr, err); err != nil {
		return false, err
	}
	tracked := 0
	for _, file := range onDisk {
		name, n := join(dir, file.Name()), inHead.get(file.Name())
		if n.exists() {
			tracked++
		} else if ignored, err := l.ignores(name, file.IsDir()); err != nil {
			return false, err
		} else if ignored {
			continue
		}
		if dirty, err := l.differs(head, name, n, file.Type()); dirty || err != nil {
			return dirty, err
		}
	}
	return tracked != len(inHead), nil
}

func (l *Local) ignores(name string, isDir bool) (bool, error) {
	parts := strings.Split(name, "/")
	if slices.Contains(parts, ".git") {
		return true, nil
	}
	var patterns []gitignore.Pattern
	read := func(file string, domain []string) error {
		text, err := readOptional(file)
		for line := range strings.Lines(text) {
			if line = strings.TrimRight(line, "\r\n"); strings.TrimSpace(line) != "" && line[0] != '#' {
				patterns = append(patterns, gitignore.ParsePattern(line, domain))
			}
		}
		return err
	}
	err := read(filepath.Join(l.commonDir, "info", "exclude"), nil)
	for i := range parts {
		err = cmp.Or(err, read(filepath.Join(l.Root, path.Join(parts[:i]...), ".gitignore"), parts[:i]))
	}
	return gitignore.NewMatcher(patterns).Match(parts, isDir), err
}
