// Package scaffold makes the first files of a fleet or an identity.
package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// Files has the text of each file by its slash-separated path.
type Files map[string]string

// Paths lists the files in order.
func (f Files) Paths() []string { return slices.Sorted(maps.Keys(f)) }

// Create writes the files below dir, and replaces none. If it fails, it takes back what it has made; so does undo.
func (f Files) Create(dir string) (undo func(), err error) {
	var made []string
	undo = func() {
		for _, name := range slices.Backward(made) {
			_ = os.Remove(name) // a folder stays if somebody has put a file in it
		}
	}
	var mkdir func(string) error
	mkdir = func(name string) error {
		if _, err := os.Stat(name); !errors.Is(err, fs.ErrNotExist) || name == filepath.Dir(name) {
			return err
		}
		if err := mkdir(filepath.Dir(name)); err != nil {
			return err
		}
		made = append(made, name)
		return os.Mkdir(name, 0o755)
	}
	create := func(name, text string) error {
		if err := mkdir(filepath.Dir(name)); err != nil {
			return err
		}
		file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if err != nil {
			return err
		}
		made = append(made, name)
		_, err = file.WriteString(text)
		return errors.Join(err, file.Close())
	}
	for _, name := range f.Paths() {
		if err := create(filepath.Join(dir, filepath.FromSlash(name)), f[name]); err != nil {
			undo()
			return nil, fmt.Errorf("writing %s: %w", name, err)
		}
	}
	return undo, nil
}

// Read returns all files of a folder, hidden ones too. It fails for a symlink.
func Read(tree fs.FS, dir string) (Files, error) {
	files := Files{}
	err := fs.WalkDir(tree, dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		} else if !entry.Type().IsRegular() {
			return fmt.Errorf("%s is not a plain file", name)
		}
		data, err := fs.ReadFile(tree, name)
		files[name[len(dir)+1:]] = string(data)
		return err
	})
	return files, err
}
