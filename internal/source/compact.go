package source

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// compact joins the smaller packs once there are many, so that each is over twice the size of all that are smaller.
// A byte is then copied only a few times, however many fetches follow. ErrTooLarge means that the store should start afresh.
func (s *store) compact(ctx context.Context, current *state) (*state, error) {
	if current.size() > s.maxSize && len(current.packs) > 1 {
		return nil, ErrTooLarge
	} else if len(current.packs) <= maxPacks {
		return current, nil
	}
	keep, smaller := 0, current.size()
	for ; keep < maxPacks/2; keep++ {
		size := current.packs[keep].info.Size()
		if smaller -= size; size <= 2*smaller {
			break
		}
	}
	in, err := newIncoming(filepath.Dir(s.dir))
	if err != nil {
		return nil, err
	}
	defer in.discard()
	if err := in.join(ctx, current.packs[keep:], s.recent); err != nil {
		return nil, err
	}
	joined, err := s.place(in)
	if err != nil {
		return nil, err
	}
	return s.newState(append(current.packs[:keep:keep], joined), current.tips), nil
}

// sweep removes packs that are not listed, and the downloads of processes that died. What it misses waits for the next.
func (s *store) sweep(current *state) {
	remove := func(dir string, unused func(fs.DirEntry) bool) {
		files, _ := os.ReadDir(dir)
		for _, file := range files {
			if unused(file) {
				os.Remove(filepath.Join(dir, file.Name()))
			}
		}
	}
	remove(s.path("objects/pack"), func(file fs.DirEntry) bool {
		return !slices.ContainsFunc(current.packs, func(p *pack) bool { return strings.Contains(file.Name(), p.sum.String()) })
	})
	remove(filepath.Dir(s.dir), func(file fs.DirEntry) bool {
		if !strings.HasPrefix(file.Name(), incomingPrefix) {
			return false
		}
		info, err := file.Info()
		return err == nil && time.Since(info.ModTime()) > 2*fetchTimeout
	})
}
