package source

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unique"

	"github.com/go-git/go-git/v5/plumbing"
)

type object struct {
	kind plumbing.ObjectType
	size int64
	data []byte // shared with the memo: never written to
}

// objects is a fixed view of a repo's objects.
type objects struct {
	repo    unique.Handle[string]
	memo    *memo
	packs   []*pack
	loose   []string               // folders
	shallow map[plumbing.Hash]bool // commits whose parents were not cloned
	damaged func() (advice string) // called for an object that is corrupt, or missing though another names it
}

var errAbsent = errors.New("it is missing")

func (s *objects) key(id plumbing.Hash) memoKey { return memoKey{repo: s.repo, id: id} }

func (s *objects) has(id plumbing.Hash) bool {
	return slices.ContainsFunc(s.packs, func(p *pack) bool {
		offset, err := p.offsetOf(id)
		return err == nil && offset != 0
	}) || slices.ContainsFunc(s.loose, func(dir string) bool {
		_, err := os.Stat(loosePath(dir, id))
		return err == nil
	})
}

// load reads an object that should be there. It leaves out the data of one over limit, unless that came for free.
func (s *objects) load(id plumbing.Hash, limit int64) (object, error) {
	if o, found := s.memo.get(s.key(id)).(object); found {
		return o, nil
	}
	o, err := s.find(id, limit)
	var fromSystem *fs.PathError
	switch {
	case errors.Is(err, ErrTooLarge) || errors.As(err, &fromSystem):
		return o, err
	case err != nil:
		return o, fmt.Errorf("%w: object %s: %s; %s", ErrDamaged, id, err.Error(), s.damaged())
	case o.kind == plumbing.BlobObject && o.data != nil:
		s.memo.put(s.key(id), o, cap(o.data))
	}
	return o, nil
}

func (s *objects) find(id plumbing.Hash, limit int64) (object, error) {
	for _, p := range s.packs {
		if offset, err := p.offsetOf(id); err != nil {
			return object{}, err
		} else if offset != 0 {
			return p.read(offset, limit, s.memo)
		}
	}
	for _, dir := range s.loose {
		if o, err := readLoose(loosePath(dir, id), limit); !errors.Is(err, fs.ErrNotExist) {
			return o, err
		}
	}
	return object{}, errAbsent
}

// content returns the data of an object of this kind.
func (s *objects) content(id plumbing.Hash, kind plumbing.ObjectType) ([]byte, error) {
	o, err := s.load(id, MaxFileSize)
	switch {
	case err != nil:
		return nil, err
	case o.size > MaxFileSize:
		return nil, fmt.Errorf("%w: it has %d bytes, and the limit is %d MiB", ErrTooLarge, o.size, MaxFileSize>>20)
	case o.kind != kind:
		return nil, fmt.Errorf("object %s is a %s where a %s belongs", id, o.kind, kind)
	}
	return o.data, nil
}

// peel returns the commit that id is, or that it tags.
func (s *objects) peel(id plumbing.Hash) (plumbing.Hash, error) {
	for s.has(id) {
		if _, known := s.memo.get(s.key(id)).(*commit); known {
			return id, nil
		}
		o, err := s.load(id, MaxFileSize)
		if err != nil || o.kind == plumbing.CommitObject {
			return id, err
		}
		target, _, _ := bytes.Cut(bytes.TrimPrefix(o.data, []byte("object ")), []byte("\n"))
		if o.kind != plumbing.TagObject {
			return id, fmt.Errorf("%w: %s is not a commit", ErrUnknownRevision, id)
		}
		id = plumbing.NewHash(string(target))
	}
	return id, fmt.Errorf("%w: there is no commit %s", ErrUnknownRevision, id)
}

func loosePath(dir string, id plumbing.Hash) string {
	name := id.String()
	return filepath.Join(dir, name[:2], name[2:])
}

// zlib inflates this much to yield its first byte.
const inflateWindow = 32 << 10

func readLoose(name string, limit int64) (o object, err error) {
	file, err := os.Open(name)
	if err != nil {
		return o, err
	}
	defer file.Close()
	z := newInflater(file)
	defer z.release()
	if err := z.start(); err != nil {
		return o, err
	}
	header := make([]byte, 32)
	n := 0
	for ; n < len(header); n++ {
		if _, err := io.ReadFull(z.zlib, header[n:n+1]); err != nil {
			return o, err
		} else if header[n] == 0 {
			break
		}
	}
	kind, digits, _ := strings.Cut(string(header[:n]), " ")
	size, sizeErr := strconv.ParseUint(digits, 10, 63)
	o.size = int64(size)
	o.kind, err = plumbing.ParseObjectType(kind)
	if err = cmp.Or(err, sizeErr); err == nil && o.size <= max(limit, inflateWindow) {
		o.data, err = z.rest(o.size)
	}
	return o, err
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
	lowest := plumbing.NewHash(prefix + strings.Repeat("0", 2*idSize-len(prefix)))
	for _, p := range s.packs {
		place, _, err := p.index.seek(lowest)
		for ; err == nil && place < p.index.count(); place++ {
			var e indexEntry
			if e, err = p.index.entryAt(place); err != nil || !strings.HasPrefix(e.id.String(), prefix) {
				break
			}
			ids = append(ids, e.id)
		}
		if err != nil {
			return nil, err
		}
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
