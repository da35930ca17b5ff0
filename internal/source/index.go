package source

import (
	"bufio"
	"cmp"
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
	}
	return atEnd(u.buffer, errors.New("the pack does not end at its checksum"))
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
		x.name(i, hasher.Sum())
		return nil
	}
	return u.finish(io.Discard, through)
}

// name lets an id stand for the first copy that gets it. A later one may be built on that, and would close a cycle of deltas.
func (x *indexer) name(i int, id plumbing.Hash) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.all[i].id, x.offsets[id] = id, cmp.Or(x.offsets[id], x.all[i].offset)
}

// deltasOn lists those whose base is an entry that has its name.
func (x *indexer) deltasOn(e indexed) []int {
	if first, _ := x.offsetOf(e.id); first != e.offset {
		return x.byBaseOffset[e.offset]
	}
	return slices.Concat(x.byBaseOffset[e.offset], x.byBaseID[e.id])
}

// finish resolves the deltas and returns the index.
func (x *indexer) finish(ctx context.Context) (*idxfile.MemoryIndex, error) {
	// First, since the memo knows the pack by its checksum.
	crcs, err := x.verify()
	if err != nil {
		return nil, err
	}
	var roots []indexed
	for _, e := range x.all {
		if !e.id.IsZero() && len(x.deltasOn(e)) > 0 {
			roots = append(roots, e)
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), 4)) // each may hold three objects of the largest size
	for _, root := range roots {
		group.Go(func() error { return x.resolve(ctx, root) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var writer idxfile.Writer
	for i, e := range x.all {
		if e.id.IsZero() {
			return nil, errors.New("it lacks the base of a delta")
		} else if x.offsets[e.id] == e.offset {
			writer.Add(e.id, uint64(e.offset), crcs[i])
		}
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

// resolve names the deltas that build on root. It holds on to the base that comes next, which may be too large for the memo:
// each version of a large file would else be put together from the first.
func (x *indexer) resolve(ctx context.Context, root indexed) error {
	type waiting struct {
		indexed
		depth int
	}
	u := unpackers.Get().(*unpacker)
	defer unpackers.Put(u)
	var top *stored // the content of the stack's last, if that is at hand
	for stack := []waiting{{root, 0}}; len(stack) > 0; {
		next, base := stack[len(stack)-1], top
		if stack, top = stack[:len(stack)-1], nil; next.depth >= maxDeltaChain {
			return errLongChain
		} else if base == nil {
			o, err := x.patched(u, next.offset)
			if err != nil {
				return err
			}
			base = &o
		}
		for _, i := range x.deltasOn(next.indexed) {
			o, err := x.patch(u, *base, x.all[i].offset)
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			if x.name(i, plumbing.ComputeHash(o.kind, o.data)); len(x.deltasOn(x.all[i])) > 0 {
				stack, top = append(stack, waiting{x.all[i], next.depth + 1}), &o
			}
		}
	}
	return nil
}
