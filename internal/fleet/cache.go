package fleet

import (
	"io/fs"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/problem"
)

const (
	cacheSize     = 128 << 20
	cacheIdleTime = 5 * time.Minute
)

// Cache keeps identities by the Git id of their folder, so that a plan reads only those that changed.
// It empties itself when it is idle or full. The zero value is ready, and safe for concurrent use.
type Cache struct {
	mu      sync.Mutex
	entries map[cacheKey]*cacheEntry
	size    int
	idle    *time.Timer
}

// digester is a Git tree.
type digester interface {
	Digest(name string) (string, bool)
}

type cacheKey struct{ digest, name string }

type cacheEntry struct {
	once     sync.Once
	identity *identity.Identity
	problems problem.List
}

func (c *Cache) load(repo fs.FS, dir, prefix string) (*identity.Identity, problem.List) {
	if tree, ok := repo.(digester); ok && c != nil {
		if digest, ok := tree.Digest(dir); ok {
			key := cacheKey{digest, prefix + dir}
			entry, mine := c.entry(key), false
			entry.once.Do(func() {
				entry.identity, entry.problems = identity.Load(repo, dir, prefix)
				mine = true
				c.settle(key, entry)
			})
			if mine || entry.reusable() {
				return entry.identity, entry.problems
			}
		}
	}
	return identity.Load(repo, dir, prefix)
}

// A symlink reads what the folder's id does not cover, and an error may have been a passing one.
func (e *cacheEntry) reusable() bool {
	return e.identity != nil && len(e.identity.Links) == 0 && !e.problems.Failed()
}

func (c *Cache) entry(key cacheKey) *cacheEntry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil || c.size > cacheSize {
		c.entries, c.size = map[cacheKey]*cacheEntry{}, 0
	}
	if c.idle == nil {
		c.idle = time.AfterFunc(cacheIdleTime, c.clear)
	}
	c.idle.Reset(cacheIdleTime)
	if c.entries[key] == nil {
		c.entries[key] = &cacheEntry{}
	}
	return c.entries[key]
}

func (c *Cache) settle(key cacheKey, e *cacheEntry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.reusable() {
		c.size += e.identity.Size
	} else {
		delete(c.entries, key)
	}
}

func (c *Cache) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries = nil
}
