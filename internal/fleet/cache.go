package fleet

import (
	"io/fs"
	"maps"
	"sync"
	"time"
	"weak"

	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/problem"
)

const (
	cacheSize     = 128 << 20
	cacheIdleTime = 5 * time.Minute
	cacheAge      = 64 // in loads of a fleet, so that a server that is never idle drops the versions that edits replaced
)

// Cache keeps identities by the Git id of their folder, so that a plan reads only those that changed.
// It drops them when it is idle or full, and a repo's tip when that is idle. The zero value is ready, and safe for concurrent use.
type Cache struct {
	// DigestOf, if set, returns the Git id of a folder with these files. A working tree's identities are then kept too.
	DigestOf func([]identity.File) (string, bool)

	mu      sync.Mutex
	entries map[cacheKey]*cacheEntry
	tips    map[string]*sharedFleet // by repo
	size    int
	loads   int
	idle    *time.Timer
}

// digester is a Git tree.
type digester interface {
	Digest(name string) (string, bool)
}

type cacheKey struct{ digest, name string }

type cacheEntry struct {
	once     sync.Once
	lastLoad int
	size     int // as counted in the cache's
	identity *identity.Identity
	problems problem.List
}

func (c *Cache) load(repo fs.FS, dir, prefix string) (*identity.Identity, problem.List) {
	if c == nil {
		return identity.Load(repo, dir, prefix)
	}
	digest, known, load := c.identify(repo, dir, prefix)
	if !known {
		return load()
	}
	key := cacheKey{digest, prefix + dir}
	entry, mine := c.entry(key), false
	entry.once.Do(func() {
		entry.identity, entry.problems = load()
		mine = true
		c.settle(key, entry)
	})
	if mine || entry.reusable() {
		return entry.identity, entry.problems
	}
	return load()
}

// identify finds a folder's Git id. In a working tree that takes reading it, which load then does not repeat.
func (c *Cache) identify(repo fs.FS, dir, prefix string) (digest string, known bool, load func() (*identity.Identity, problem.List)) {
	if tree, ok := repo.(digester); ok {
		digest, known = tree.Digest(dir)
		return digest, known, func() (*identity.Identity, problem.List) { return identity.Load(repo, dir, prefix) }
	}
	folder := identity.Read(repo, dir, prefix)
	if files, decisive := folder.Files(); decisive && c.DigestOf != nil {
		digest, known = c.DigestOf(files)
	}
	return digest, known, folder.Parse
}

// A symlink reads what the folder's id does not cover, and an error may have been a passing one.
func (e *cacheEntry) reusable() bool {
	return e.identity != nil && len(e.identity.Links) == 0 && !e.problems.Failed()
}

// stayAwake notes that a fleet is asked for.
func (c *Cache) stayAwake() {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.idle == nil {
		held := weak.Make(c) // or the timer would keep a cache that its owner has dropped
		c.idle = time.AfterFunc(cacheIdleTime, func() {
			if c := held.Value(); c != nil {
				c.clear()
			}
		})
	}
	c.idle.Reset(cacheIdleTime)
	maps.DeleteFunc(c.tips, func(_ string, s *sharedFleet) bool { return time.Since(s.lastAsked) > cacheIdleTime })
}

// begin notes that a fleet's identities are about to be loaded.
func (c *Cache) begin() {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.loads++
	for key, e := range c.entries {
		if c.loads-e.lastLoad > cacheAge {
			c.size -= e.size
			delete(c.entries, key)
		}
	}
}

func (c *Cache) entry(key cacheKey) *cacheEntry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil || c.size > cacheSize {
		c.entries, c.size = map[cacheKey]*cacheEntry{}, 0
	}
	if c.entries[key] == nil {
		c.entries[key] = &cacheEntry{}
	}
	c.entries[key].lastLoad = c.loads
	return c.entries[key]
}

func (c *Cache) settle(key cacheKey, e *cacheEntry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.reusable() {
		e.size = e.identity.Size
		c.size += e.size
	} else {
		delete(c.entries, key)
	}
}

func (c *Cache) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries, c.tips = nil, nil
}
