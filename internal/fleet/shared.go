package fleet

import (
	"context"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/problem"
)

// sharedFleet is one load of a tree, for all who ask for that tree.
type sharedFleet struct {
	digest, dir string
	lastAsked   time.Time // under the lock of the cache
	settling    sync.Once
	settled     chan struct{}
	fleet       *Fleet // nil if each has to load it for itself
	problems    problem.List
}

func (s *sharedFleet) settle(f *Fleet, problems problem.List) {
	s.settling.Do(func() {
		s.fleet, s.problems = f, slices.Clone(problems)
		close(s.settled)
	})
}

// share loads a repo's tip once. It shares no fleet with errors, which may be passing ones, and none with a remote
// identity, which can change with no commit and which not everyone may fetch.
func (c *Cache) share(tree Tree, load func(Tree) (*Fleet, problem.List)) (*Fleet, problem.List) {
	files, committed := tree.FS.(digester)
	if c == nil || !committed || tree.TipOf == "" {
		return load(tree)
	}
	digest, known := files.Digest(".")
	if !known {
		return load(tree)
	}
	shared, mine := c.tip(tree, digest)
	if !mine {
		if <-shared.settled; shared.fleet == nil {
			return load(tree)
		}
		return shared.fleet, slices.Clone(shared.problems)
	}
	defer shared.settle(nil, nil)
	if tree.Remotes != nil {
		tree.Remotes = unsharing{tree.Remotes, shared}
	}
	f, problems := load(tree)
	if problems.Failed() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.tips, tree.TipOf)
	} else {
		shared.settle(f, problems)
	}
	return f, problems
}

func (c *Cache) tip(tree Tree, digest string) (_ *sharedFleet, isNew bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.tips[tree.TipOf]
	if isNew = s == nil || s.digest != digest || s.dir != tree.Dir; isNew {
		s = &sharedFleet{digest: digest, dir: tree.Dir, settled: make(chan struct{})}
		if c.tips == nil {
			c.tips = map[string]*sharedFleet{}
		}
		c.tips[tree.TipOf] = s
	}
	s.lastAsked = time.Now()
	return s, isNew
}

// unsharing lets the others go before the first fetch, so that nobody waits for another's network.
type unsharing struct {
	Resolver
	shared *sharedFleet
}

func (u unsharing) Resolve(ctx context.Context, url, version string) (fs.FS, string, error) {
	u.shared.settle(nil, nil)
	return u.Resolver.Resolve(ctx, url, version)
}

type rendering struct {
	once     sync.Once
	result   any
	problems problem.List
}

// Rendered calls render once for all who share a fleet. It serves the package release, whose types this one cannot name.
func Rendered[T any](f *Fleet, render func(*Fleet) (T, problem.List)) (T, problem.List) {
	r := f.rendering
	r.once.Do(func() { r.result, r.problems = render(f) })
	return r.result.(T), r.problems
}
