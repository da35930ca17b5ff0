package source

import (
	"bytes"
	"context"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/storage/memory"
)

const maxJoined = 32 << 20 // bytes; packs are joined in memory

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

// receive saves a pack, and indexes it as it arrives. It refuses one that unpacks to over budget bytes.
func (in *incoming) receive(ctx context.Context, pack io.Reader, budget int64, recent recent) error {
	x := newIndexer(in.file, recent)
	err := x.scan(ctx, io.TeeReader(pack, in.file), budget)
	if err == nil {
		in.index, err = x.finish(ctx)
	}
	return err
}

// join writes the objects of several packs as one, or returns ErrTooLarge.
func (in *incoming) join(ctx context.Context, packs []*pack, recent recent) error {
	all, room := memory.NewStorage(), int64(maxJoined)
	for _, p := range packs {
		for _, id := range p.ids() {
			o, err := p.read(id, room)
			if err != nil {
				return err
			} else if room -= o.size; room < 0 {
				return ErrTooLarge
			}
			all.Objects[id] = o.encoded(id)
		}
	}
	ids := slices.Collect(maps.Keys(all.Objects))
	plumbing.HashesSort(ids)
	const noDeltas = 0
	var joined bytes.Buffer
	if _, err := packfile.NewEncoder(&joined, all, false).Encode(ids, noDeltas); err != nil {
		return err
	}
	return in.receive(ctx, &joined, maxJoined, recent)
}
