package source

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	gitbinary "github.com/go-git/go-git/v5/utils/binary"
)

const (
	packHeaderSize = 12
	maxDeltaChain  = 4095      // Git's own limit
	maxDeltaPart   = 128 << 20 // a delta, its base or its result; GitHub takes no larger file
	maxIndexInRAM  = 4 << 20
)

// pack reads a pack file by position alone, so any number of readers can share it, which go-git's cannot.
// Its files close with the garbage collector: a Tree stays readable after they are deleted.
type pack struct {
	file     *os.File
	info     fs.FileInfo
	sum      plumbing.Hash
	index    *index
	offsetOf func(plumbing.Hash) (int64, error)
}

// openPack opens stem.pack and stem.idx.
func openPack(stem string) (*pack, error) {
	file, info, err := openSized(stem + ".pack")
	if err != nil {
		return nil, err
	}
	p := &pack{file: file, info: info}
	if _, err := file.ReadAt(p.sum[:], info.Size()-idSize); err != nil {
		return nil, err
	}
	indexFile, indexInfo, err := openSized(stem + ".idx")
	if err != nil {
		return nil, err
	}
	var data io.ReaderAt = indexFile
	if indexInfo.Size() <= maxIndexInRAM {
		defer indexFile.Close()
		whole := make([]byte, indexInfo.Size())
		if _, err := io.ReadFull(indexFile, whole); err != nil {
			return nil, err
		}
		data = bytes.NewReader(whole)
	}
	var indexed plumbing.Hash
	if _, err := data.ReadAt(indexed[:], indexInfo.Size()-2*idSize); err != nil || indexed != p.sum {
		return nil, fmt.Errorf("%s does not match its index", file.Name())
	}
	p.index, err = readIndex(data)
	p.offsetOf = p.index.offsetOf
	return p, err
}

func openSized(name string) (*os.File, fs.FileInfo, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	return file, info, err
}

// verifySum checks the checksum that ends a pack or an index.
func verifySum(name string) error {
	file, info, err := openSized(name)
	if err != nil {
		return err
	}
	defer file.Close()
	hash := sha1.New()
	if _, err := io.CopyN(hash, file, info.Size()-idSize); err != nil {
		return err
	}
	if sum, err := io.ReadAll(file); err != nil || !bytes.Equal(sum, hash.Sum(nil)) {
		return cmp.Or(err, fmt.Errorf("%s fails its checksum", name))
	}
	return nil
}

// inflater holds the buffers that reading one object needs.
type inflater struct {
	raw  *bufio.Reader
	zlib io.Reader
}

var inflaters = sync.Pool{New: func() any { return &inflater{raw: bufio.NewReader(nil)} }}

func newInflater(r io.Reader) *inflater {
	z := inflaters.Get().(*inflater)
	z.raw.Reset(r)
	return z
}

func (z *inflater) release() {
	z.raw.Reset(nil)
	inflaters.Put(z)
}

func (z *inflater) start() error {
	if z.zlib != nil {
		return z.zlib.(zlib.Resetter).Reset(z.raw, nil)
	}
	r, err := zlib.NewReader(z.raw)
	if err == nil {
		z.zlib = r
	}
	return err
}

// rest reads the size bytes that remain. It reads on to the end, where zlib checks its sum.
func (z *inflater) rest(size int64) ([]byte, error) {
	data := make([]byte, size+1)
	for n := 0; n < len(data); {
		read, err := z.zlib.Read(data[n:])
		if n += read; err == io.EOF && int64(n) == size {
			return data[:size], nil
		} else if err != nil {
			return nil, err
		}
	}
	return nil, errors.New("an object is longer than its header says")
}

// packed is an object as a pack holds it.
type packed struct {
	object       // with a base, the data is a delta; the size is always that of the result
	base   int64 // an offset
	offset int64
}

// packedAt leaves out the data of an object over limit.
func (p *pack) packedAt(offset, limit int64) (packed, error) {
	z := newInflater(io.NewSectionReader(p.file, offset, math.MaxInt64-offset))
	defer z.release()
	e, err := p.readHeader(z.raw, offset)
	if err != nil || e.base == 0 && e.size > limit {
		return e, err
	}
	if e.size > maxDeltaPart {
		return e, errDeltaTooLarge
	}
	if err := z.start(); err != nil {
		return e, err
	}
	if e.base == 0 {
		e.data, err = z.rest(e.size)
		return e, err
	}
	// A delta starts with the sizes of its base and its result.
	start := make([]byte, min(e.size, 2*binary.MaxVarintLen64))
	if _, err := io.ReadFull(z.zlib, start); err != nil {
		return e, err
	}
	_, n := binary.Uvarint(start)
	size, m := binary.Uvarint(start[max(n, 0):])
	if n <= 0 || m <= 0 || size > math.MaxInt64 {
		return e, packfile.ErrInvalidDelta
	}
	remaining := e.size - int64(len(start))
	if e.size = int64(size); e.size > limit {
		return e, nil
	}
	rest, err := z.rest(remaining)
	e.data = append(start, rest...)
	return e, err
}

var errDeltaTooLarge = fmt.Errorf("%w: a file is stored as a change to one of over %d MiB", ErrTooLarge, maxDeltaPart>>20)

func (p *pack) readHeader(r *bufio.Reader, offset int64) (packed, error) {
	// The first byte of the size holds the kind too, in bits 4 to 6.
	header, err := binary.ReadUvarint(r)
	e := packed{offset: offset, object: object{kind: plumbing.ObjectType(header >> 4 & 7), size: int64(header>>7<<4 | header&15)}}
	switch {
	case err != nil:
		return e, err
	case e.kind == plumbing.OFSDeltaObject:
		e.base, err = gitbinary.ReadVariableWidthInt(r)
		e.base = offset - e.base
	case e.kind == plumbing.REFDeltaObject:
		var id plumbing.Hash
		if _, err = io.ReadFull(r, id[:]); err == nil {
			e.base, err = p.offsetOf(id)
		}
	}
	if err == nil && e.kind.IsDelta() && e.base < packHeaderSize {
		err = packfile.ErrReferenceDeltaNotFound
	}
	return e, err
}

// read leaves out the data of an object over limit, and then its kind may be that of a delta.
func (p *pack) read(offset, limit int64, m *memo) (object, error) {
	e, err := p.packedAt(offset, limit)
	if err != nil || e.data == nil || e.base == 0 {
		return e.object, err
	}
	var deltas []packed
	pending := 0
	for e.base != 0 {
		deltas = append(deltas, e)
		if base, found := m.get(memoKey{id: p.sum, offset: e.base}).(object); found {
			e = packed{object: base, offset: e.base}
			break
		}
		if len(deltas) > maxDeltaChain {
			return object{}, errors.New("a chain of deltas does not end")
		}
		if e, err = p.packedAt(e.base, maxDeltaPart); err != nil {
			return object{}, err
		}
		if pending += len(deltas[len(deltas)-1].data); e.data == nil || pending > maxDeltaPart {
			return object{}, errDeltaTooLarge
		}
		if e.base == 0 {
			m.put(memoKey{id: p.sum, offset: e.offset}, e.object, len(e.data))
		}
	}
	o := e.object
	for i := len(deltas) - 1; i >= 0; i-- {
		if o.data, err = packfile.PatchDelta(o.data, deltas[i].data); err != nil {
			return object{}, err
		}
		o.size = int64(len(o.data))
		m.put(memoKey{id: p.sum, offset: deltas[i].offset}, o, cap(o.data))
	}
	return o, nil
}
