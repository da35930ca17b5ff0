package source

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/objfile"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// objects is a fixed view of a repo's objects.
type objects struct {
	recent  recent
	packs   []*pack
	loose   []string               // folders
	shallow map[plumbing.Hash]bool // commits whose parents were not cloned
	damaged func() (advice string) // called for an object that is corrupt, or missing though another names it
}

var errAbsent = errors.New("it is missing")

// A loose object up to this size is read whole even for its size: whoever asks that reads it next.
const smallObject = 32 << 10

// stored is an object, or only its size.
type stored struct {
	kind   plumbing.ObjectType
	size   int64
	data   []byte
	shared bool // with the memo, so data must not change
}

// encoded is the object as go-git takes it. It has an id, or go-git would work that out.
type encoded struct {
	plumbing.MemoryObject
	id plumbing.Hash
}

func (e *encoded) Hash() plumbing.Hash { return e.id }

func (o stored) encoded(id plumbing.Hash) plumbing.EncodedObject {
	e := &encoded{id: id}
	e.SetType(o.kind)
	_, _ = e.Write(o.data) // into memory
	return e
}

func (s *objects) has(id plumbing.Hash) bool {
	return slices.ContainsFunc(s.packs, func(p *pack) bool { return p.has(id) }) || slices.ContainsFunc(s.loose, func(dir string) bool {
		_, err := os.Stat(loosePath(dir, id))
		return err == nil
	})
}

// load reads an object that should be there. Of one over limit, it may give only the size.
func (s *objects) load(id plumbing.Hash, limit int64) (stored, error) {
	o, err := s.find(id, limit)
	if _, fromSystem := errors.AsType[*fs.PathError](err); err != nil && !fromSystem {
		return stored{}, fmt.Errorf("%w: object %s: %s; %s", ErrDamaged, id, err.Error(), s.damaged())
	}
	return o, err
}

func (s *objects) find(id plumbing.Hash, limit int64) (stored, error) {
	for _, p := range s.packs {
		if p.has(id) {
			return p.read(id, limit)
		}
	}
	for _, dir := range s.loose {
		if o, err := s.readLoose(dir, id, max(limit, smallObject)); !errors.Is(err, fs.ErrNotExist) {
			return o, err
		}
	}
	return stored{}, errAbsent
}

// whole returns an object of this kind, with its content.
func (s *objects) whole(id plumbing.Hash, kind plumbing.ObjectType) (stored, error) {
	o, err := s.load(id, MaxFileSize)
	switch {
	case err != nil:
		return stored{}, err
	case o.size > MaxFileSize:
		return stored{}, fmt.Errorf("%w: it has %d bytes, and the limit is %d MiB", ErrTooLarge, o.size, MaxFileSize>>20)
	case o.kind != kind:
		return stored{}, fmt.Errorf("object %s is a %s where a %s belongs", id, o.kind, kind)
	}
	return o, nil
}

// blob returns a file's content, which is the caller's to change.
func (s *objects) blob(id plumbing.Hash) ([]byte, error) {
	o, err := s.whole(id, plumbing.BlobObject)
	if o.shared {
		return slices.Clone(o.data), err
	}
	return o.data, err
}

// peel returns the commit that id is, or that it tags.
func (s *objects) peel(id plumbing.Hash) (plumbing.Hash, error) {
	for s.has(id) {
		o, err := s.load(id, MaxFileSize)
		if err != nil || o.kind == plumbing.CommitObject {
			return id, err
		}
		var tag object.Tag
		if tag.Decode(o.encoded(id)) != nil {
			return id, fmt.Errorf("%w: %s is not a commit", ErrUnknownRevision, id)
		}
		id = tag.Target
	}
	return id, fmt.Errorf("%w: there is no commit %s", ErrUnknownRevision, id)
}

func loosePath(dir string, id plumbing.Hash) string {
	name := id.String()
	return filepath.Join(dir, name[:2], name[2:])
}

func (s *objects) readLoose(dir string, id plumbing.Hash, limit int64) (stored, error) {
	key := memoKey{repo: s.recent.repo, id: id}
	if o, found := s.recent.get(key).(stored); found {
		return o, nil
	}
	file, err := os.Open(loosePath(dir, id))
	if err != nil {
		return stored{}, err
	}
	defer file.Close()
	content, err := objfile.NewReader(file)
	if err != nil {
		return stored{}, err
	}
	defer content.Close()
	kind, size, err := content.Header()
	if err != nil || size > limit {
		return stored{size: size}, err
	}
	data, err := io.ReadAll(io.LimitReader(content, size+1))
	if err != nil {
		return stored{}, err
	} else if int64(len(data)) != size {
		return stored{}, objfile.ErrHeader
	}
	return s.recent.keep(key, kind, data), nil
}

func isHex(text string, shortest int) bool {
	return len(text) >= shortest && len(text) <= 2*idSize && strings.Trim(text, "0123456789abcdefABCDEF") == ""
}

func isFullID(text string) bool  { return isHex(text, 2*idSize) }
func isShortID(text string) bool { return isHex(text, 4) }

// expand returns the one commit whose id starts with prefix.
func (s *objects) expand(prefix string) (plumbing.Hash, error) {
	ids, err := s.withPrefix(strings.ToLower(prefix))
	if err != nil {
		return plumbing.ZeroHash, err
	}
	var commits []plumbing.Hash
	for _, id := range ids {
		if commit, err := s.peel(id); err == nil && !slices.Contains(commits, commit) {
			commits = append(commits, commit)
		} else if err != nil && !errors.Is(err, ErrUnknownRevision) {
			return plumbing.ZeroHash, err
		}
	}
	switch len(commits) {
	case 0:
		return plumbing.ZeroHash, unknownRevision(prefix)
	case 1:
		return commits[0], nil
	}
	return plumbing.ZeroHash, fmt.Errorf("%w: %q could be %s or %s; give more of the id", ErrUnknownRevision, prefix, commits[0], commits[1])
}

func unknownRevision(rev string) error {
	return fmt.Errorf("%w: no branch, tag or commit is named %q", ErrUnknownRevision, rev)
}

func (s *objects) withPrefix(prefix string) (ids []plumbing.Hash, err error) {
	for _, p := range s.packs {
		ids = append(ids, slices.DeleteFunc(p.ids(), func(id plumbing.Hash) bool { return !strings.HasPrefix(id.String(), prefix) })...)
	}
	for _, dir := range s.loose {
		files, err := os.ReadDir(filepath.Join(dir, prefix[:2]))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, file := range files {
			if name := prefix[:2] + file.Name(); strings.HasPrefix(name, prefix) && isFullID(name) {
				ids = append(ids, plumbing.NewHash(name))
			}
		}
	}
	return ids, nil
}
