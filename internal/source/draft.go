package source

import (
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// Draft is a folder of files that need not be committed. The zero value is empty.
type Draft struct {
	files   folder
	folders map[string]*Draft
}

// Add puts a file at a path with slashes, which must be new.
func (d *Draft) Add(name, data string, executable bool) {
	dir, rest, below := strings.Cut(name, "/")
	if !below {
		mode := filemode.Regular
		if executable {
			mode = filemode.Executable
		}
		d.files = append(d.files, entry{name, node{mode, plumbing.ComputeHash(plumbing.BlobObject, []byte(data))}})
		return
	}
	if d.folders == nil {
		d.folders = map[string]*Draft{}
	}
	if d.folders[dir] == nil {
		d.folders[dir] = &Draft{}
	}
	d.folders[dir].Add(rest, data, executable)
}

// Digest returns what Tree.Digest would, once the folder is committed.
func (d *Draft) Digest() (string, error) {
	id, err := d.id()
	return id.String(), err
}

func (d *Draft) id() (plumbing.Hash, error) {
	all := d.files
	for name, below := range d.folders {
		id, err := below.id()
		if err != nil {
			return id, err
		}
		all = append(all, entry{name, node{filemode.Dir, id}})
	}
	return all.id()
}
