package source

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"sync"
	"unique"

	"github.com/golang/groupcache/lru"
)

const (
	// cacheLayout names the folder of this layout. Releases with another layout keep apart in another.
	cacheLayout        = "v1"
	defaultMaxDownload = 512 << 20
	maxStoreDownloads  = 4 // a repo starts afresh when it has grown to this many downloads of the largest size
	maxOpenStores      = 32
)

// CacheOptions may be left zero.
type CacheOptions struct {
	Transport   http.RoundTripper // default: one of the cache's own, which keeps connections alive
	MaxDownload int64             // the bytes that one fetch may download; default: 512 MiB
}

// Cache keeps bare repos on disk, where several processes can share them. It needs no closing.
type Cache struct {
	dir  string
	opts CacheOptions
	memo memo

	mu     sync.Mutex
	stores *lru.Cache
}

// NewCache returns a cache under dir, which the first fetch makes.
func NewCache(dir string, opts CacheOptions) *Cache {
	if opts.Transport == nil {
		opts.Transport = newTransport()
	}
	opts.MaxDownload = cmp.Or(opts.MaxDownload, defaultMaxDownload)
	return &Cache{dir: filepath.Join(dir, cacheLayout), opts: opts, stores: lru.New(maxOpenStores)}
}

// Repo returns the cached copy of the repo at rawURL, and fetches nothing yet. token may be nil.
func (c *Cache) Repo(rawURL string, token Token) (*Repo, error) {
	u, err := parseURL(rawURL)
	if err != nil {
		return nil, err
	}
	return c.repo(u, "", token, func(*url.URL) error { return nil }), nil
}

// repo keeps a copy for each reader, because what is cached is read with no check of rights.
func (c *Cache) repo(u *url.URL, reader string, token Token, allow func(*url.URL) error) *Repo {
	name := fmt.Sprintf("%.16x.git", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", reader, u, u.Path)))
	c.mu.Lock()
	defer c.mu.Unlock()
	cached, found := c.stores.Get(name)
	if !found {
		dir := filepath.Join(c.dir, name)
		s := &store{
			dir: dir, recent: recent{&c.memo, unique.Make(dir)}, maxSize: maxStoreDownloads * c.opts.MaxDownload,
			turn: make(chan struct{}, 1), cloning: make(chan struct{}, 1),
		}
		s.state.Store(s.newState(nil, nil))
		c.stores.Add(name, s)
		cached = s
	}
	return &Repo{url: u, token: token, allow: allow, opts: c.opts, store: cached.(*store)}
}
