package source

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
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
	if f, found := s.memo.get(s.key(id)).(folder); found || id == emptyFolder {
		return f, nil
	}
	data, err := s.content(id, plumbing.TreeObject)
	if err != nil {
		return nil, err
	}
	f, err := parseFolder(string(data))
	if err == nil {
		s.memo.put(s.key(id), f, len(data)+cap(f)*int(unsafe.Sizeof(entry{})))
	}
	return f, err
}

func parseFolder(data string) (folder, error) {
	var f folder
	for data != "" {
		head, rest, _ := strings.Cut(data, "\x00")
		octal, name, _ := strings.Cut(head, " ")
		bits, err := strconv.ParseUint(octal, 8, 32)
		mode := canonicalMode(filemode.FileMode(bits))
		if err != nil || mode == 0 || len(rest) < idSize {
			return nil, fmt.Errorf("%w: the folder has a malformed entry", fs.ErrInvalid)
		}
		if name == "" || name == "." || name == ".." || strings.EqualFold(name, ".git") || strings.Contains(name, "/") {
			return nil, fmt.Errorf("%w: the folder has an entry named %q, which Git does not allow", fs.ErrInvalid, name)
		}
		e := entry{name: name, node: node{mode: mode}}
		data = rest[copy(e.id[:], rest):]
		f = append(f, e)
	}
	slices.SortFunc(f, func(a, b entry) int { return cmp.Compare(a.name, b.name) })
	for i := 1; i < len(f); i++ {
		if f[i].name == f[i-1].name {
			return nil, fmt.Errorf("%w: the folder has two entries named %q", fs.ErrInvalid, f[i].name)
		}
	}
	return f, nil
}

// canonicalMode drops the permissions that old versions of Git stored. It returns 0 for an unknown type.
func canonicalMode(mode filemode.FileMode) filemode.FileMode {
	switch kind := mode &^ 0o7777; kind {
	case filemode.Dir, filemode.Symlink, filemode.Submodule:
		return kind
	case filemode.Regular &^ 0o7777:
		if mode&0o100 != 0 {
			return filemode.Executable
		}
		return filemode.Regular
	}
	return 0
}

// id returns the id that Git gives the folder.
func (f folder) id() plumbing.Hash {
	key := func(e entry) string {
		if e.isDir() {
			return e.name + "/"
		}
		return e.name
	}
	var data []byte
	for _, e := range slices.SortedFunc(slices.Values(f), func(a, b entry) int { return cmp.Compare(key(a), key(b)) }) {
		data = fmt.Appendf(data, "%o %s\x00%s", uint32(e.mode), e.name, e.id[:])
	}
	return plumbing.ComputeHash(plumbing.TreeObject, data)
}
