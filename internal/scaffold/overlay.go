package scaffold

import (
	"errors"
	"io/fs"
	"maps"
	"slices"
	"testing/fstest"

	"github.com/clawup/clawup/internal/fleet"
)

// Over returns a tree as it would load with these files, whose paths start at its top.
func (f Files) Over(tree fleet.Tree) fleet.Tree {
	upper := fstest.MapFS{}
	for name, text := range f {
		upper[name] = &fstest.MapFile{Data: []byte(text), Mode: 0o644}
	}
	tree.FS = overlay{tree.FS, upper}
	return tree
}

type overlay struct {
	fs.FS
	upper fstest.MapFS
}

func (o overlay) ReadFile(name string) ([]byte, error) {
	if file := o.upper[name]; file != nil {
		return file.Data, nil
	}
	return fs.ReadFile(o.FS, name)
}

func (o overlay) ReadLink(name string) (string, error) { return fs.ReadLink(o.FS, name) }

func (o overlay) Lstat(name string) (fs.FileInfo, error) {
	info, err := fs.Lstat(o.FS, name)
	if o.upper[name] != nil || errors.Is(err, fs.ErrNotExist) {
		return o.upper.Lstat(name)
	}
	return info, err
}

func (o overlay) ReadDir(name string) ([]fs.DirEntry, error) {
	lower, err := fs.ReadDir(o.FS, name)
	upper, upperErr := o.upper.ReadDir(name)
	if upperErr != nil {
		return lower, err
	}
	byName := map[string]fs.DirEntry{}
	for _, entry := range slices.Concat(lower, upper) {
		byName[entry.Name()] = entry
	}
	var entries []fs.DirEntry
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		entries = append(entries, byName[name])
	}
	return entries, nil
}
