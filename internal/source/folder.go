package source

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"sort"
	"strings"
	"unsafe"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// node is what a name stands for. The zero node is nothing.
type node struct {
	mode filemode.FileMode
	id   plumbing.Hash
}

func (n node) exists() bool { return n.mode != 0 }
func (n node) isDir() bool  { return n.mode == filemode.Dir }
func (n node) isLeaf() bool { return n.exists() && !n.isDir() }
func (n node) isBlob() bool { return n.isLeaf() && n.mode != filemode.Submodule }

func (n node) holds(data []byte) bool { return plumbing.ComputeHash(plumbing.BlobObject, data) == n.id }

func (n node) fileMode() fs.FileMode {
	switch n.mode {
	case filemode.Dir:
		return fs.ModeDir | 0o755
	case filemode.Executable:
		return 0o755
	case filemode.Symlink:
		return fs.ModeSymlink | 0o777
	case filemode.Submodule:
		return fs.ModeIrregular
	}
	return 0o644
}

type entry struct {
	name string
	node
}

// folder is sorted by name, as fs.ReadDir has it, which is not quite Git's order.
type folder []entry

// Git knows the empty tree without storing it.
var emptyFolder = plumbing.ComputeHash(plumbing.TreeObject, nil)

func (f folder) get(name string) node {
	if i, found := slices.BinarySearchFunc(f, name, func(e entry, name string) int { return cmp.Compare(e.name, name) }); found {
		return f[i].node
	}
	return node{}
}

// namesOf lists, in order, the names that any of the folders has.
func namesOf(folders ...folder) []string {
	var names []string
	for _, e := range slices.Concat(folders...) {
		names = append(names, e.name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (s *objects) folder(id plumbing.Hash) (folder, error) {
	key := s.recent.decodedKey(id)
	if f, found := s.recent.get(key).(folder); found || id == emptyFolder {
		return f, nil
	}
	o, err := s.whole(id, plumbing.TreeObject)
	if err != nil {
		return nil, err
	}
	f, err := decodeFolder(o.encoded(id))
	if err == nil {
		s.recent.put(key, f, int(o.size)+cap(f)*int(unsafe.Sizeof(entry{})))
	}
	return f, err
}

func decodeFolder(o plumbing.EncodedObject) (folder, error) {
	var tree object.Tree
	if err := tree.Decode(o); err != nil {
		return nil, fmt.Errorf("%w: %w", fs.ErrInvalid, err)
	}
	f := make(folder, len(tree.Entries))
	for i, e := range tree.Entries {
		name := e.Name
		if name == "." || name == ".." || strings.EqualFold(name, ".git") || strings.Contains(name, "/") {
			return nil, fmt.Errorf("%w: the folder has an entry named %q, which Git does not allow", fs.ErrInvalid, name)
		}
		f[i] = entry{name, node{e.Mode, e.Hash}}
	}
	slices.SortFunc(f, func(a, b entry) int { return cmp.Compare(a.name, b.name) })
	for i := 1; i < len(f); i++ {
		if f[i].name == f[i-1].name {
			return nil, fmt.Errorf("%w: the folder has two entries named %q", fs.ErrInvalid, f[i].name)
		}
	}
	return f, nil
}

// id returns the id that Git gives the folder.
func (f folder) id() (plumbing.Hash, error) {
	var tree object.Tree
	for _, e := range f {
		tree.Entries = append(tree.Entries, object.TreeEntry{Name: e.name, Mode: e.mode, Hash: e.id})
	}
	sort.Sort(object.TreeEntrySorter(tree.Entries))
	var o plumbing.MemoryObject
	err := tree.Encode(&o)
	return o.Hash(), err
}
