package source

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	gitbinary "github.com/go-git/go-git/v5/utils/binary"
	"github.com/klauspost/compress/zlib"
)

// packed is the header of an entry in a pack.
type packed struct {
	offset int64
	kind   plumbing.ObjectType
	size   int64 // unpacked; of a delta, its own and not its result's
	// A delta names its base in one of two ways.
	baseOffset int64
	baseID     plumbing.Hash
}

// unpacker reads a pack's entries. go-git's reader hashes all that it reads, and its indexer inflates each entry twice:
// with them, the first plan of a large fleet takes twice as long.
type unpacker struct {
	source   io.Reader
	taken    int64 // the offset up to which source was read
	buffer   *bufio.Reader
	inflater io.ReadCloser
	content  io.LimitedReader
}

var (
	unpackers    = sync.Pool{New: func() any { return newUnpacker(4 << 10) }}
	errWrongSize = errors.New("an entry is not of the size that it states")
)

func newUnpacker(buffer int) *unpacker {
	u := &unpacker{}
	u.buffer = bufio.NewReaderSize(u, buffer)
	return u
}

func (u *unpacker) Read(p []byte) (int, error) {
	n, err := u.source.Read(p)
	u.taken += int64(n)
	return n, err
}

func (u *unpacker) offset() int64 { return u.taken - int64(u.buffer.Buffered()) }

// at reads the header of the entry at an offset.
func (u *unpacker) at(file io.ReaderAt, offset int64) (packed, error) {
	u.source, u.taken = io.NewSectionReader(file, offset, 1<<62), offset
	u.buffer.Reset(u)
	return u.next()
}

// next reads the header of the entry that follows.
func (u *unpacker) next() (packed, error) {
	e := packed{offset: u.offset()}
	first, err := u.buffer.ReadByte()
	var more uint64
	if first&0x80 != 0 {
		more, err = binary.ReadUvarint(u.buffer)
	}
	if err != nil {
		return e, err
	}
	e.kind, e.size = plumbing.ObjectType(first>>4&7), int64(min(more, 1<<58))<<4|int64(first&15)
	switch e.kind {
	case plumbing.OFSDeltaObject:
		var back int64
		back, err = gitbinary.ReadVariableWidthInt(u.buffer)
		if e.baseOffset = e.offset - back; err == nil && (back <= 0 || e.baseOffset <= 0) {
			err = errors.New("a delta's base is outside the pack")
		}
	case plumbing.REFDeltaObject:
		_, err = io.ReadFull(u.buffer, e.baseID[:])
	case plumbing.CommitObject, plumbing.TreeObject, plumbing.BlobObject, plumbing.TagObject:
	default:
		err = fmt.Errorf("an entry is of the unknown kind %d", e.kind)
	}
	return e, err
}

// open starts on the content of the entry whose header was just read.
func (u *unpacker) open(e packed) (err error) {
	if u.inflater == nil {
		u.inflater, err = zlib.NewReader(u.buffer)
	} else {
		err = u.inflater.(zlib.Resetter).Reset(u.buffer, nil)
	}
	u.content = io.LimitedReader{R: u.inflater, N: e.size}
	return err
}

// finish copies what is left of the content, and checks its length and checksum.
func (u *unpacker) finish(to io.Writer, through []byte) error {
	if u.content.N > 0 {
		if _, err := io.CopyBuffer(to, &u.content, through); err != nil {
			return err
		}
	}
	if u.content.N > 0 {
		return errWrongSize
	}
	return atEnd(u.inflater, errWrongSize)
}

// atEnd returns excess if there is more to read, and the reader's own error if it cannot tell.
func atEnd(r io.Reader, excess error) error {
	if _, err := io.ReadFull(r, make([]byte, 1)); !errors.Is(err, io.EOF) {
		return cmp.Or(err, excess)
	}
	return nil
}

// bytes returns the content of the entry whose header was just read.
func (u *unpacker) bytes(e packed) ([]byte, error) {
	if e.size > maxObjectSize {
		return nil, errHugeObject
	} else if err := u.open(e); err != nil {
		return nil, err
	}
	data := make([]byte, e.size)
	_, err := io.ReadFull(&u.content, data)
	return data, cmp.Or(err, u.finish(io.Discard, nil))
}

// objectSize opens an entry and returns the size of the object that it stands for. It leaves all but a delta's head unread.
func (u *unpacker) objectSize(e packed) (int64, error) {
	if err := u.open(e); err != nil || !e.kind.IsDelta() {
		return e.size, err
	}
	head := make([]byte, min(e.size, 2*binary.MaxVarintLen64))
	_, err := io.ReadFull(&u.content, head)
	return resultSize(head), err
}

// resultSize reads the start of a delta: the size of its base, and then of its result. Patching refuses one that is malformed.
func resultSize(delta []byte) int64 {
	_, n := binary.Uvarint(delta)
	size, _ := binary.Uvarint(delta[max(n, 0):])
	return int64(min(size, 1<<62))
}
