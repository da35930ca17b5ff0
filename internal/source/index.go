package source

import (
	"bufio"
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"runtime"
	"slices"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"golang.org/x/sync/errgroup"
)

const (
	maxFetchedObjects = 2_000_000
	maxObjectSize     = 128 << 20 // GitHub takes no larger file
	maxInflation      = 32        // what a download may unpack to, in multiples of its own limit
	packHeaderSize    = 12
)

var errHugeObject = fmt.Errorf("%w: its history has a file of over %d MiB", ErrTooLarge, maxObjectSize>>20)

// indexer works out the id of each entry in a pack.
type indexer struct {
	entries
	all []indexed // in the pack's order
	end int64     // of the last entry
	// The deltas that wait for a base, as places in all.
	byBaseOffset map[int64][]int
	byBaseID     map[plumbing.Hash][]int

	mu      sync.Mutex
	offsets map[plumbing.Hash]int64
}

type indexed struct {
	offset int64
	id     plumbing.Hash // zero for a delta that is not yet resolved
}

func newIndexer(file io.ReaderAt, recent recent) *indexer {
	x := &indexer{byBaseOffset: map[int64][]int{}, byBaseID: map[plumbing.Hash][]int{}, offsets: map[plumbing.Hash]int64{}}
	x.entries = entries{file: file, recent: recent, offsetOf: func(id plumbing.Hash) (int64, error) {
		x.mu.Lock()
		defer x.mu.Unlock()
		return x.offsets[id], nil // a delta is resolved only after its base
	}}
	return x
}

// scan reads the pack once, holds no object in memory, and names all but the deltas.
func (x *indexer) scan(ctx context.Context, pack io.Reader, budget int64) error {
	u, through := newUnpacker(64<<10), make([]byte, 32<<10)
	u.source = pack
	_, count, err := packfile.NewScanner(io.LimitReader(u.buffer, packHeaderSize)).Header()
	if err != nil {
		return err
	} else if count > maxFetchedObjects {
		return fmt.Errorf("%w: it has over %d objects", ErrTooLarge, maxFetchedObjects)
	}
	for range count {
		e, err := u.next()
		if err != nil {
			return err
		}
		size, err := u.objectSize(e)
		if size = max(size, e.size); err != nil {
			return err
		} else if size > maxObjectSize {
			return errHugeObject
		} else if budget -= size; budget < 0 {
			return fmt.Errorf("%w: it unpacks to over %d times the limit of a download", ErrTooLarge, maxInflation)
		}
		if err := errors.Join(ctx.Err(), x.take(u, e, through)); err != nil {
			return err
		}
	}
	x.end = u.offset()
	if _, err := io.ReadFull(u.buffer, x.sum[:]); err != nil {
		return err
	} else if _, err := u.buffer.ReadByte(); !errors.Is(err, io.EOF) {
		return errors.Join(errors.New("the pack does not end at its checksum"), err)
	}
	return nil
}

// take reads the rest of an entry that is open.
func (x *indexer) take(u *unpacker, e packed, through []byte) error {
	i := len(x.all)
	x.all = append(x.all, indexed{offset: e.offset})
	switch e.kind {
	case plumbing.OFSDeltaObject:
		x.byBaseOffset[e.baseOffset] = append(x.byBaseOffset[e.baseOffset], i)
	case plumbing.REFDeltaObject:
		x.byBaseID[e.baseID] = append(x.byBaseID[e.baseID], i)
	default:
		hasher := plumbing.NewHasher(e.kind, e.size)
		if err := u.finish(hasher, through); err != nil {
			return err
		}
		return x.name(i, hasher.Sum())
	}
	return u.finish(io.Discard, through)
}

func (x *indexer) name(i int, id plumbing.Hash) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	// An index names one copy of each, and that could close a cycle of deltas.
	if _, twice := x.offsets[id]; twice {
		return errors.New("it holds an object twice")
	}
	x.all[i].id, x.offsets[id] = id, x.all[i].offset
	return nil
}

// finish resolves the deltas and returns the index.
func (x *indexer) finish(ctx context.Context) (*idxfile.MemoryIndex, error) {
	// First, since the memo knows the pack by its checksum.
	crcs, err := x.verify()
	if err != nil {
		return nil, err
	}
	var roots []int
	for i, e := range x.all {
		if !e.id.IsZero() && len(x.byBaseOffset[e.offset])+len(x.byBaseID[e.id]) > 0 {
			roots = append(roots, i)
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), 4)) // each may hold two objects of the largest size
	for _, root := range roots {
		group.Go(func() error { return x.resolve(ctx, x.all[root]) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	} else if len(x.offsets) != len(x.all) {
		return nil, errors.New("it lacks the base of a delta")
	}
	var writer idxfile.Writer
	for i, e := range x.all {
		writer.Add(e.id, uint64(e.offset), crcs[i])
	}
	if err := writer.OnFooter(x.sum); err != nil {
		return nil, err
	}
	return writer.Index()
}

// verify checks the pack's checksum, and returns that of each entry.
func (x *indexer) verify() ([]uint32, error) {
	whole, part, crcs := sha1.New(), crc32.NewIEEE(), make([]uint32, len(x.all))
	saved, through := bufio.NewReaderSize(io.TeeReader(io.NewSectionReader(x.file, 0, x.end), whole), 64<<10), make([]byte, 32<<10)
	_, err := saved.Discard(packHeaderSize)
	for i := 0; i < len(x.all) && err == nil; i++ {
		end := x.end
		if i+1 < len(x.all) {
			end = x.all[i+1].offset
		}
		part.Reset()
		_, err = io.CopyBuffer(part, io.LimitReader(saved, end-x.all[i].offset), through)
		crcs[i] = part.Sum32()
	}
	if err == nil && plumbing.Hash(whole.Sum(nil)) != x.sum {
		err = errors.New("it fails its checksum")
	}
	return crcs, err
}

// resolve names the deltas that build on root. Depth comes first, so that each finds its base in the memo.
func (x *indexer) resolve(ctx context.Context, root indexed) error {
	type waiting struct{ place, depth int }
	var stack []waiting
	push := func(base indexed, depth int) {
		for _, i := range slices.Concat(x.byBaseOffset[base.offset], x.byBaseID[base.id]) {
			stack = append(stack, waiting{i, depth})
		}
	}
	u := unpackers.Get().(*unpacker)
	defer unpackers.Put(u)
	for push(root, 1); len(stack) > 0 && ctx.Err() == nil; {
		next := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if next.depth > maxDeltaChain {
			return errLongChain
		}
		o, err := x.patched(u, x.all[next.place].offset)
		if err != nil {
			return err
		} else if err := x.name(next.place, plumbing.ComputeHash(o.kind, o.data)); err != nil {
			return err
		}
		push(x.all[next.place], next.depth+1)
	}
	return ctx.Err()
}
