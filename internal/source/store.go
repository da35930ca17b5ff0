package source

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
)

const (
	maxPacks       = 16
	maxTips        = 64
	incomingPrefix = "incoming-"
	packList       = "objects/info/packs"
)

// store is one bare repo of the cache.
//
// Its list of packs is replaced whole, under a lock that is never held across a network call. A commit in a listed
// pack has all its history and files there too. Nothing is synced to disk, because packs are verified when opened.
type store struct {
	dir     string
	recent  recent
	maxSize int64
	turn    chan struct{} // taken before the file lock
	cloning chan struct{} // taken by a fetch into an empty repo
	state   atomic.Pointer[state]
}

// state is the store at one moment.
type state struct {
	*objects
	tips []tip // the last fetched first
}

// tip is where a ref was when it was last fetched. The remote is told of tips, so that it sends only what is new.
type tip struct {
	ref string
	id  plumbing.Hash
}

// tipName hashes the name, because a/b and a can both have been branches.
func tipName(ref string) string { return fmt.Sprintf("refs/tips/%.8x", sha256.Sum256([]byte(ref))) }

func take(ctx context.Context, turn chan struct{}) (release func(), err error) {
	select {
	case turn <- struct{}{}:
		return func() { <-turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// update reads the store from disk and, if there is a change, applies that under the same lock.
func (s *store) update(ctx context.Context, change func(*state) (*state, error)) (*state, error) {
	release, err := take(ctx, s.turn)
	if err != nil {
		return nil, err
	}
	defer release()
	if err := os.MkdirAll(filepath.Dir(s.dir), 0o700); err != nil {
		return nil, fmt.Errorf("making the Git cache: %w", err)
	}
	lock := lockOf(s.dir)
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return nil, fmt.Errorf("locking the Git cache: %w", err)
	}
	current, err := s.read()
	if err != nil {
		current, err = s.rebuild()
	}
	if err == nil && change != nil {
		current, err = change(current)
	}
	if err != nil {
		return nil, err
	}
	s.markUsed()
	s.state.Store(current)
	return current, nil
}

func (s *store) path(name string) string { return filepath.Join(s.dir, name) }

func (s *store) packStem(sum plumbing.Hash) string {
	return s.path("objects/pack/pack-" + sum.String())
}

func (s *store) newState(packs []*pack, tips []tip) *state {
	slices.SortStableFunc(packs, func(a, b *pack) int { return cmp.Compare(b.info.Size(), a.info.Size()) })
	return &state{tips: tips, objects: &objects{recent: s.recent, packs: packs, damaged: func() string {
		os.Remove(s.path(packList))
		return "the cache is rebuilt on the next try"
	}}}
}

func (s *store) read() (*state, error) {
	list, err := os.ReadFile(s.path(packList))
	refs, refsErr := os.ReadFile(s.path("packed-refs"))
	if err := cmp.Or(err, refsErr); err != nil {
		return nil, err
	}
	names, whole := strings.CutSuffix("\n"+string(list), "\n\n")
	if !whole {
		return nil, ErrDamaged
	}
	var packs []*pack
	for name := range strings.FieldsSeq(strings.NewReplacer("P pack-", "", ".pack", "").Replace(names)) {
		p, err := s.open(plumbing.NewHash(name))
		if err != nil {
			return nil, err
		}
		packs = append(packs, p)
	}
	var tips []tip
	for line := range strings.Lines(string(refs)) {
		id, ref, _ := strings.Cut(strings.TrimSpace(line), " ")
		tips = append(tips, tip{ref, plumbing.NewHash(id)})
	}
	current := s.newState(packs, tips)
	if slices.ContainsFunc(tips, func(t tip) bool { return !current.has(t.id) }) {
		return nil, ErrDamaged
	}
	return current, nil
}

// open verifies a pack, unless it is open already and its file is untouched.
func (s *store) open(sum plumbing.Hash) (*pack, error) {
	stem := s.packStem(sum)
	info, err := os.Stat(stem + ".pack")
	if err != nil {
		return nil, err
	}
	for _, p := range s.state.Load().packs {
		if os.SameFile(p.info, info) && p.info.Size() == info.Size() && p.info.ModTime().Equal(info.ModTime()) {
			return p, nil
		}
	}
	if err := verifySum(stem + ".pack"); err != nil {
		return nil, err
	}
	return openPack(stem, s.recent)
}

// rebuild makes the store an empty repo.
func (s *store) rebuild() (*state, error) {
	empty := s.newState(nil, nil)
	err := cmp.Or(
		os.RemoveAll(s.dir),
		os.MkdirAll(s.path("objects/info"), 0o700),
		os.Mkdir(s.path("objects/pack"), 0o700),
		os.Mkdir(s.path("refs"), 0o700),
		s.write("HEAD", "ref: refs/heads/main\n"),
		s.write("config", "[core]\n\tbare = true\n"),
		s.save(empty),
	)
	if err != nil {
		return nil, fmt.Errorf("making the Git cache: %w", err)
	}
	return empty, nil
}

func (s *store) write(name, text string) error {
	if err := os.WriteFile(s.path(name+".new"), []byte(text), 0o600); err != nil {
		return err
	}
	return os.Rename(s.path(name+".new"), s.path(name))
}

func (s *store) save(next *state) error {
	var list, refs strings.Builder
	for _, p := range next.packs {
		fmt.Fprintf(&list, "P pack-%s.pack\n", p.sum)
	}
	for _, t := range next.tips {
		fmt.Fprintf(&refs, "%s %s\n", t.id, t.ref)
	}
	if err := s.write(packList, list.String()+"\n"); err != nil {
		return err
	}
	return s.write("packed-refs", refs.String())
}

// errRebuilt means that the store lost what a download builds on while that was under way.
var errRebuilt = errors.New("the Git cache was rebuilt meanwhile")

// install adds a download, which holds what wanted has beyond haves.
func (s *store) install(ctx context.Context, in *incoming, wanted map[string]plumbing.Hash, haves []plumbing.Hash) (*state, error) {
	return s.update(ctx, func(current *state) (*state, error) {
		packs := slices.Clone(current.packs)
		if len(current.lacking(wanted)) > 0 { // or another fetch was quicker
			if slices.ContainsFunc(haves, func(id plumbing.Hash) bool { return !current.has(id) }) {
				return nil, errRebuilt
			}
			added, err := s.place(in)
			if err != nil {
				return nil, err
			}
			packs = append(packs, added)
		}
		next := s.newState(packs, nil)
		if missing := next.lacking(wanted); len(missing) > 0 {
			s.sweep(current)
			return nil, fmt.Errorf("the remote did not send %s", missing[0])
		}
		next.tips = newTips(wanted, current.tips)
		next, err := s.compact(ctx, next)
		if errors.Is(err, ErrTooLarge) {
			// Nothing else frees the commits of closed pull requests and rewritten branches.
			_, err := s.rebuild()
			return nil, cmp.Or(err, errRebuilt)
		}
		if err == nil {
			err = s.save(next)
		}
		if err != nil {
			return nil, fmt.Errorf("writing the Git cache: %w", err)
		}
		s.sweep(next)
		return next, nil
	})
}

func newTips(wanted map[string]plumbing.Hash, old []tip) (tips []tip) {
	for ref, id := range wanted {
		tips = append(tips, tip{tipName(ref), id})
	}
	fresh := slices.Clone(tips)
	for _, t := range old {
		if !slices.ContainsFunc(fresh, func(f tip) bool { return f.ref == t.ref }) {
			tips = append(tips, t)
		}
	}
	return tips[:min(len(tips), maxTips)]
}

func (s *store) place(in *incoming) (*pack, error) {
	stem := s.packStem(in.index.PackfileChecksum)
	var index bytes.Buffer
	_, err := idxfile.NewEncoder(&index).Encode(in.index)
	// Windows renames no open file.
	if err := cmp.Or(err, in.file.Close(), os.WriteFile(stem+".idx", index.Bytes(), 0o600), os.Rename(in.file.Name(), stem+".pack")); err != nil {
		return nil, fmt.Errorf("writing the Git cache: %w", err)
	}
	return openIndexed(stem, in.index, s.recent)
}

func (s *state) size() (total int64) {
	for _, p := range s.packs {
		total += p.info.Size()
	}
	return total
}

func (s *state) lacking(wanted map[string]plumbing.Hash) (ids []plumbing.Hash) {
	for _, id := range wanted {
		if !s.has(id) {
			ids = append(ids, id)
		}
	}
	plumbing.HashesSort(ids)
	return slices.Compact(ids)
}
