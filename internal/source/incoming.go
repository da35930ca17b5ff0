package source

import (
	"context"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"io"
	"os"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

const (
	maxFetchedObjects = 2_000_000
	maxInflation      = 32 // what a download may unpack to, in multiples of its own limit
)

// incoming is a pack that is not yet part of a repo.
type incoming struct {
	file    *os.File
	sum     plumbing.Hash
	entries []indexEntry
}

func newIncoming(dir string) (*incoming, error) {
	file, err := os.CreateTemp(dir, incomingPrefix)
	return &incoming{file: file}, err
}

func (in *incoming) discard() {
	in.file.Close()
	os.Remove(in.file.Name())
}

// indexer names the objects of a download. go-git's parser would hold each in memory, whatever its size.
type indexer struct {
	*incoming
	budget   int64 // of inflated bytes
	offsets  map[plumbing.Hash]int64
	byOffset map[int64][]int // deltas, as places in entries, by their base
	byID     map[plumbing.Hash][]int
}

func (in *incoming) index(ctx context.Context, budget int64) error {
	x := indexer{in, budget, map[plumbing.Hash]int64{}, map[int64][]int{}, map[plumbing.Hash][]int{}}
	err := x.scan(ctx)
	if err == nil {
		err = x.resolveDeltas(ctx)
	}
	if err != nil {
		return fmt.Errorf("unpacking the download: %w", err)
	}
	return nil
}

func (x *indexer) spend(ctx context.Context, size int64) error {
	if x.budget -= size; x.budget < 0 {
		return fmt.Errorf("%w: it unpacks to over %d times the limit of a download", ErrTooLarge, maxInflation)
	}
	return ctx.Err()
}

func (x *indexer) scan(ctx context.Context) error {
	if _, err := x.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	scanner := packfile.NewScanner(x.file)
	_, count, err := scanner.Header()
	if err != nil {
		return err
	} else if count > maxFetchedObjects {
		return fmt.Errorf("%w: it has over %d objects", ErrTooLarge, maxFetchedObjects)
	}
	for i := range int(count) {
		header, err := scanner.NextObjectHeader()
		if err != nil {
			return err
		}
		if err := x.spend(ctx, header.Length); err != nil {
			return err
		}
		hash := plumbing.NewHasher(header.Type, header.Length)
		e := indexEntry{offset: header.Offset}
		if _, e.crc, err = scanner.NextObject(hash); err != nil {
			return err
		}
		switch header.Type {
		case plumbing.OFSDeltaObject:
			x.byOffset[header.OffsetReference] = append(x.byOffset[header.OffsetReference], i)
		case plumbing.REFDeltaObject:
			x.byID[header.Reference] = append(x.byID[header.Reference], i)
		default:
			e.id = hash.Sum()
		}
		x.entries = append(x.entries, e)
	}
	x.sum, err = scanner.Checksum()
	return err
}

// resolveDeltas goes depth first, so that a delta's base has just been read.
func (x *indexer) resolveDeltas(ctx context.Context) error {
	p := &pack{file: x.file, sum: x.sum, offsetOf: func(id plumbing.Hash) (int64, error) { return x.offsets[id], nil }}
	recent := &memo{}
	var stack []int
	for i, e := range x.entries {
		if !e.id.IsZero() {
			stack = append(stack, i)
		}
	}
	for len(stack) > 0 {
		e := &x.entries[stack[len(stack)-1]]
		stack = stack[:len(stack)-1]
		if e.id.IsZero() {
			o, err := p.read(e.offset, maxDeltaPart, recent)
			if err != nil {
				return err
			} else if o.size > maxDeltaPart {
				return errDeltaTooLarge
			}
			if err := x.spend(ctx, o.size); err != nil {
				return err
			}
			e.id = plumbing.ComputeHash(o.kind, o.data)
		}
		if len(x.byID[e.id]) > 0 {
			x.offsets[e.id] = e.offset
		}
		stack = append(append(stack, x.byOffset[e.offset]...), x.byID[e.id]...)
		delete(x.byOffset, e.offset)
		delete(x.byID, e.id)
	}
	if len(x.byOffset)+len(x.byID) > 0 {
		return packfile.ErrReferenceDeltaNotFound
	}
	return nil
}

// concatenate joins packs without unpacking them: a delta names its base by distance or id, and both stay true.
func (in *incoming) concatenate(packs []*pack) error {
	count := int64(0)
	for _, p := range packs {
		count += p.index.count()
	}
	hash := sha1.New()
	out := io.MultiWriter(in.file, hash)
	if _, err := out.Write(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(count))); err != nil {
		return err
	}
	shift := int64(0)
	for _, p := range packs {
		for place := range p.index.count() {
			e, err := p.index.entryAt(place)
			if err != nil {
				return err
			}
			e.offset += shift
			in.entries = append(in.entries, e)
		}
		size := p.info.Size() - packHeaderSize - idSize
		if _, err := io.CopyN(out, io.NewSectionReader(p.file, packHeaderSize, size), size); err != nil {
			return err
		}
		shift += size
	}
	in.sum = plumbing.Hash(hash.Sum(nil))
	_, err := in.file.Write(in.sum[:])
	return err
}
