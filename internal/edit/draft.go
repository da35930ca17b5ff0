// Package edit changes a fleet's files as a careful person would: in one place, and only if the result still loads.
package edit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2/maybe"

	"github.com/clawup/clawup/internal/edit/splice"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/scaffold"
)

// Draft is a change to a working tree. Nothing is written until Save.
type Draft struct {
	Fleet *fleet.Fleet // as it was
	Notes []string     // what the user should be told once it is saved

	tree     fleet.Tree
	dir      string // the manifest's folder on this computer
	manifest string // like all paths here, from the top of the tree
	problems problem.List
	files    scaffold.Files
	remove   string // a folder
}

// Open starts a change to the tree whose manifest is in dir. The fleet may have faults, so that an edit can mend one.
func Open(ctx context.Context, tree fleet.Tree, dir string) (*Draft, error) {
	tree.Dir = path.Clean(tree.Dir)
	f, _, problems := release.Load(ctx, tree, nil)
	if f.Missing {
		return nil, fmt.Errorf("there is no %s here; make a fleet with `clawup init`", fleet.ManifestName)
	} else if f.At.Position().File == "" {
		return nil, problems.Err()
	}
	return &Draft{Fleet: f, tree: tree, dir: dir, manifest: f.At.Position().File, problems: problems, files: scaffold.Files{}}, nil
}

// Result is the fleet after a change.
type Result struct {
	Fleet    *fleet.Fleet
	Releases *release.Set
	Problems problem.List // those that the change brings
	Changed  bool
}

// Save writes the change, unless the result's Problems have an error.
func (d *Draft) Save(ctx context.Context) (Result, error) {
	f, set, problems := release.Load(ctx, d.files.Over(d.tree), nil)
	result := Result{Fleet: f, Releases: set, Problems: brought(d.problems, problems), Changed: len(d.files) > 0}
	if err := ctx.Err(); err != nil || result.Problems.Failed() {
		return result, err
	}
	return result, d.write()
}

// brought lists the problems that are new. An old one may have moved to another line.
func brought(before, after problem.List) problem.List {
	old := map[[2]string]int{}
	for _, p := range before {
		old[[2]string{p.File, p.Message}]++
	}
	return slices.DeleteFunc(after, func(p problem.Problem) bool {
		key := [2]string{p.File, p.Message}
		old[key]--
		return old[key] >= 0
	})
}

// write leaves the manifest for last, so that it never names a file that is not there.
func (d *Draft) write() error {
	created := scaffold.Files{}
	var replaced []string
	for _, name := range d.files.Paths() {
		if !d.exists(name) {
			created[d.fromManifest(name)] = d.files[name]
		} else if name != d.real(d.manifest) {
			replaced = append(replaced, name)
		}
	}
	if _, changed := d.files[d.real(d.manifest)]; changed {
		replaced = append(replaced, d.real(d.manifest))
	}
	undo, err := created.Create(d.dir)
	if err != nil {
		return err
	}
	for _, name := range replaced {
		if err := maybe.WriteFile(d.OnDisk(name), []byte(d.files[name]), 0o644); err != nil {
			undo()
			return fmt.Errorf("writing %s: %w", name, err)
		}
	}
	if d.remove != "" {
		return os.RemoveAll(d.OnDisk(d.remove))
	}
	return nil
}

// OnDisk is the path on this computer of one in the tree.
func (d *Draft) OnDisk(name string) string { return filepath.Join(d.dir, d.fromManifest(name)) }

func (d *Draft) fromManifest(name string) string {
	relative, _ := filepath.Rel(d.tree.Dir, name) // both are relative to the top
	return filepath.ToSlash(relative)
}

// real follows symlinks, so that a write changes the file and keeps the link.
func (d *Draft) real(name string) string {
	if found, err := identity.Resolve(d.tree.FS, ".", name); err == nil {
		return found.Path
	}
	if dir := path.Dir(name); dir != "." {
		return path.Join(d.real(dir), path.Base(name))
	}
	return name
}

func (d *Draft) exists(name string) bool {
	_, err := os.Lstat(d.OnDisk(name))
	return err == nil
}

// change rewrites a file. It reads the disk, since the tree may even out line ends.
func (d *Draft) change(name string, rewrite func([]byte) ([]byte, error)) error {
	name = d.real(name)
	before, drafted := d.files[name]
	if !drafted {
		data, err := os.ReadFile(d.OnDisk(name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		before = string(data)
	}
	after, err := rewrite([]byte(before))
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	} else if string(after) != before {
		d.files[name] = string(after)
	}
	return nil
}

func (d *Draft) set(file string, value any, at ...any) error {
	return d.change(file, func(data []byte) ([]byte, error) { return splice.Set(data, at, value) })
}

func (d *Draft) unset(at ...any) error {
	return d.change(d.manifest, func(data []byte) ([]byte, error) { return splice.Delete(data, at) })
}

func (d *Draft) notef(format string, args ...any) {
	d.Notes = append(d.Notes, fmt.Sprintf(format, args...))
}
