package source

import (
	"bytes"
	"cmp"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
)

// The layout of a pack index of version 2.
const (
	indexMagic = "\xfftOc\x00\x00\x00\x02"
	idSize     = sha1.Size
	idsStart   = len(indexMagic) + 256*4
	longOffset = 1 << 31
)

// index finds objects in a pack by searching its .idx file as it is.
// go-git's decodes the whole file first, and grows with every look-up.
type index struct {
	data   io.ReaderAt
	fanout [257]int64 // how many ids start with a lower byte
}

type indexEntry struct {
	id     plumbing.Hash
	crc    uint32
	offset int64
}

func readIndex(data io.ReaderAt) (*index, error) {
	head := make([]byte, idsStart)
	if _, err := data.ReadAt(head, 0); err != nil {
		return nil, err
	}
	fanout, found := bytes.CutPrefix(head, []byte(indexMagic))
	if !found {
		return nil, errors.New("not a pack index of version 2")
	}
	x := &index{data: data}
	for i := range 256 {
		x.fanout[i+1] = int64(binary.BigEndian.Uint32(fanout[4*i:]))
	}
	return x, nil
}

func (x *index) count() int64 { return x.fanout[256] }

// seek returns the place of the first id that is not below id, and that id if it starts with the same byte.
func (x *index) seek(id plumbing.Hash) (place int64, found plumbing.Hash, err error) {
	low, high := x.fanout[id[0]], x.fanout[int(id[0])+1]
	if low >= high {
		return low, found, nil
	}
	probe := make([]byte, idSize)
	for low < high {
		middle := (low + high) / 2
		if _, err := x.data.ReadAt(probe, int64(idsStart)+middle*idSize); err != nil {
			return 0, found, err
		}
		if bytes.Compare(probe, id[:]) < 0 {
			low = middle + 1
		} else {
			high, found = middle, plumbing.Hash(probe)
		}
	}
	return low, found, nil
}

// offsetOf returns 0 for an object that the pack lacks.
func (x *index) offsetOf(id plumbing.Hash) (int64, error) {
	place, found, err := x.seek(id)
	if err != nil || found != id || id.IsZero() {
		return 0, err
	}
	return x.offsetAt(place)
}

func (x *index) offsetAt(place int64) (int64, error) {
	var b [8]byte
	start := int64(idsStart) + x.count()*(idSize+4)
	_, err := x.data.ReadAt(b[:4], start+place*4)
	offset := int64(binary.BigEndian.Uint32(b[:]))
	if err != nil || offset < longOffset {
		return offset, err
	}
	_, err = x.data.ReadAt(b[:], start+x.count()*4+(offset-longOffset)*8)
	return int64(binary.BigEndian.Uint64(b[:]) & math.MaxInt64), err
}

func (x *index) entryAt(place int64) (e indexEntry, err error) {
	var crc [4]byte
	_, idErr := x.data.ReadAt(e.id[:], int64(idsStart)+place*idSize)
	_, crcErr := x.data.ReadAt(crc[:], int64(idsStart)+x.count()*idSize+place*4)
	e.crc = binary.BigEndian.Uint32(crc[:])
	e.offset, err = x.offsetAt(place)
	return e, cmp.Or(idErr, crcErr, err)
}

// encodeIndex keeps an object that a pack holds twice, as Git does. The earlier is found, so deltas form no cycle.
func encodeIndex(entries []indexEntry, packSum plumbing.Hash) []byte {
	slices.SortFunc(entries, func(a, b indexEntry) int {
		return cmp.Or(bytes.Compare(a.id[:], b.id[:]), cmp.Compare(a.offset, b.offset))
	})
	data := []byte(indexMagic)
	n := 0
	for first := range 256 {
		for n < len(entries) && int(entries[n].id[0]) == first {
			n++
		}
		data = binary.BigEndian.AppendUint32(data, uint32(n))
	}
	var crcs, offsets, long []byte
	for _, e := range entries {
		data = append(data, e.id[:]...)
		crcs = binary.BigEndian.AppendUint32(crcs, e.crc)
		short := e.offset
		if short >= longOffset {
			short = longOffset + int64(len(long)/8)
			long = binary.BigEndian.AppendUint64(long, uint64(e.offset))
		}
		offsets = binary.BigEndian.AppendUint32(offsets, uint32(short))
	}
	data = slices.Concat(data, crcs, offsets, long, packSum[:])
	sum := sha1.Sum(data)
	return append(data, sum[:]...)
}
