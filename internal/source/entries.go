package source

import (
	"errors"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

const maxDeltaChain = 4095 // as in Git

var errLongChain = errors.New("a chain of deltas does not end")

// entries reads a pack's objects by their offset, and puts together those that are deltas.
type entries struct {
	file     io.ReaderAt
	sum      plumbing.Hash
	offsetOf func(plumbing.Hash) (int64, error)
	recent   recent // only what deltas are made from or into, since nothing else is read twice
}

func (p entries) key(offset int64) memoKey {
	return memoKey{repo: p.recent.repo, id: p.sum, offset: offset}
}

// at gives only the size of an object over limit.
func (p entries) at(offset, limit int64) (stored, error) {
	u := unpackers.Get().(*unpacker)
	defer unpackers.Put(u)
	e, err := u.at(p.file, offset)
	switch {
	case err != nil:
		return stored{}, err
	case e.kind.IsDelta():
		if size, err := u.objectSize(e); err != nil || size > limit {
			return stored{size: size}, err
		}
		return p.patched(u, offset)
	case e.size > limit:
		return stored{size: e.size}, nil
	}
	data, err := u.bytes(e)
	return stored{kind: e.kind, size: e.size, data: data}, err
}

// patched applies the chain of deltas that ends at offset.
func (p entries) patched(u *unpacker, offset int64) (stored, error) {
	o, deltas, err := p.chain(u, offset)
	for i := len(deltas) - 1; i >= 0 && err == nil; i-- {
		o, err = p.patch(u, o, deltas[i])
	}
	return o, err
}

// patch applies the delta at offset to its base.
func (p entries) patch(u *unpacker, base stored, offset int64) (stored, error) {
	e, err := u.at(p.file, offset)
	if err != nil {
		return stored{}, err
	}
	delta, err := u.bytes(e)
	if err != nil {
		return stored{}, err
	} else if resultSize(delta) > maxObjectSize {
		return stored{}, errHugeObject
	}
	data, err := packfile.PatchDelta(base.data, delta)
	if err != nil {
		return stored{}, err
	}
	return p.recent.keep(p.key(offset), base.kind, data), nil
}

// chain follows deltas from offset to an object that is whole or remembered.
func (p entries) chain(u *unpacker, offset int64) (base stored, deltas []int64, _ error) {
	for len(deltas) <= maxDeltaChain {
		if o, found := p.recent.get(p.key(offset)).(stored); found {
			return o, deltas, nil
		}
		e, err := u.at(p.file, offset)
		if err != nil {
			return stored{}, nil, err
		} else if !e.kind.IsDelta() {
			data, err := u.bytes(e)
			if err != nil {
				return stored{}, nil, err
			}
			return p.recent.keep(p.key(offset), e.kind, data), deltas, nil
		}
		deltas, offset = append(deltas, offset), e.baseOffset
		if e.kind == plumbing.REFDeltaObject {
			if offset, err = p.offsetOf(e.baseID); err != nil {
				return stored{}, nil, err
			}
		}
	}
	return stored{}, nil, errLongChain
}
