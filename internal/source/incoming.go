package source

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/storage/memory"
)

const (
	maxFetchedObjects = 2_000_000
	maxObjectSize     = 128 << 20 // GitHub takes no larger file
	maxInflation      = 32        // what a download may unpack to, in multiples of its own limit
	maxJoined         = 32 << 20  // bytes; packs are joined in memory
)

// incoming is a pack that is not yet part of a repo.
type incoming struct {
	file  *os.File
	index *idxfile.MemoryIndex
}

func newIncoming(dir string) (*incoming, error) {
	file, err := os.CreateTemp(dir, incomingPrefix)
	return &incoming{file: file}, err
}

func (in *incoming) discard() {
	in.file.Close()
	os.Remove(in.file.Name())
}

// scan reads the pack from its start, until ctx ends.
func (in *incoming) scan(ctx context.Context) *packfile.Scanner {
	return packfile.NewScanner(cancellable{ctx, io.NewSectionReader(in.file, 0, 1<<62)})
}

type cancellable struct {
	ctx context.Context
	io.ReadSeeker
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.ReadSeeker.Read(p)
}

// weigh refuses a pack that unpacks to over budget bytes. It comes first, since the parser holds each object in memory.
func (in *incoming) weigh(ctx context.Context, budget int64) error {
	scanner := in.scan(ctx)
	_, count, err := scanner.Header()
	if err != nil {
		return err
	} else if count > maxFetchedObjects {
		return fmt.Errorf("%w: it has over %d objects", ErrTooLarge, maxFetchedObjects)
	}
	var delta bytes.Buffer
	for range count {
		header, err := scanner.NextObjectHeader()
		if err != nil {
			return err
		}
		size := uint64(header.Length)
		if header.Type.IsDelta() && size <= maxObjectSize {
			delta.Reset()
			if _, _, err := scanner.NextObject(&delta); err != nil {
				return err
			}
			// A delta starts with the sizes of its base and its result. The parser refuses one that does not.
			_, _ = binary.ReadUvarint(&delta)
			result, _ := binary.ReadUvarint(&delta)
			size = max(size, result)
		}
		if size > maxObjectSize {
			return fmt.Errorf("%w: its history has a file of over %d MiB", ErrTooLarge, maxObjectSize>>20)
		}
		if budget -= int64(size); budget < 0 {
			return fmt.Errorf("%w: it unpacks to over %d times the limit of a download", ErrTooLarge, maxInflation)
		}
	}
	return nil
}

// parse makes the index.
func (in *incoming) parse(ctx context.Context) error {
	var writer idxfile.Writer
	parser, err := packfile.NewParser(in.scan(ctx), &writer)
	if err != nil {
		return err
	}
	if _, err := parser.Parse(); err != nil {
		return err
	}
	if in.index, err = writer.Index(); err != nil {
		return err
	}
	// The index names one copy of each, and that could close a cycle of deltas.
	_, sent, err := in.scan(ctx).Header()
	if indexed, _ := in.index.Count(); err == nil && indexed != int64(sent) {
		return errors.New("it holds an object twice")
	}
	return err
}

// join writes the objects of several packs as one, or returns ErrTooLarge.
func (in *incoming) join(ctx context.Context, packs []*pack) error {
	all, room := memory.NewStorage(), int64(maxJoined)
	for _, p := range packs {
		for _, id := range p.ids() {
			o, err := p.read(id, room)
			if err != nil {
				return err
			} else if room -= o.Size(); room < 0 {
				return ErrTooLarge
			}
			all.Objects[id] = o
		}
	}
	ids := slices.Collect(maps.Keys(all.Objects))
	plumbing.HashesSort(ids)
	const noDeltas = 0
	if _, err := packfile.NewEncoder(in.file, all, false).Encode(ids, noDeltas); err != nil {
		return err
	}
	return in.parse(ctx)
}
