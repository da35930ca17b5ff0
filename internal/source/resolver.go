package source

import (
	"context"
	"fmt"
	"io/fs"
	"net/url"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
)

// ResolverOptions may be left zero.
type ResolverOptions struct {
	FleetURL  string // of the fleet repo, or of its server
	Token     Token  // sent to FleetURL's origin alone
	HTTPSOnly bool   // refuse all but https and FleetURL's origin
}

// Resolver fetches remote identities for one plan or apply, and gives the same answer for as long as it lives.
type Resolver struct {
	cache       *Cache
	opts        ResolverOptions
	fleetOrigin string

	mu       sync.Mutex
	resolved map[[2]string]*resolution // by URL and version
}

type resolution struct {
	turn   chan struct{} // guards the rest
	done   bool
	tree   *Tree
	commit string
	err    error
}

// Resolver returns a resolver that has fetched nothing yet.
func (c *Cache) Resolver(opts ResolverOptions) *Resolver {
	r := &Resolver{cache: c, opts: opts, resolved: map[[2]string]*resolution{}}
	// A fleet with no remote, or a local one, has no origin to trust.
	if u, err := url.Parse(opts.FleetURL); err == nil && u.Host != "" {
		r.fleetOrigin = originOf(u)
	}
	return r
}

// Resolve returns a repo's files, as a *Tree, and their commit. version is a tag, a branch, a full or short commit,
// or "" for the default branch. Only a full commit is ever answered from the cache without asking the remote.
func (r *Resolver) Resolve(ctx context.Context, rawURL, version string) (fs.FS, string, error) {
	key := [2]string{rawURL, version}
	r.mu.Lock()
	if r.resolved[key] == nil {
		r.resolved[key] = &resolution{turn: make(chan struct{}, 1)}
	}
	res := r.resolved[key]
	r.mu.Unlock()

	release, err := take(ctx, res.turn)
	if err != nil {
		return nil, "", err
	}
	defer release()
	if !res.done {
		res.tree, res.commit, res.err = r.resolve(ctx, rawURL, version)
		res.done = res.err == nil || ctx.Err() == nil // one caller giving up is no answer for the others
	}
	if res.err != nil {
		return nil, "", res.err
	}
	return res.tree, res.commit, nil
}

func (r *Resolver) allow(u *url.URL) error {
	if r.opts.HTTPSOnly && u.Scheme != "https" && originOf(u) != r.fleetOrigin {
		return fmt.Errorf("%s is not fetched here: use an https URL", withoutCredentials(u))
	}
	return nil
}

func (r *Resolver) resolve(ctx context.Context, rawURL, version string) (*Tree, string, error) {
	u, err := parseURL(rawURL)
	if err == nil {
		err = r.allow(u)
	}
	if err != nil {
		return nil, "", err
	}
	repo := r.cache.repo(u, "anyone", nil, r.allow)
	if r.opts.Token != nil && originOf(u) == r.fleetOrigin {
		repo = r.cache.repo(u, r.opts.FleetURL, r.opts.Token, r.allow)
	}
	objects, id, err := repo.fetchVersion(ctx, version)
	if err != nil {
		return nil, "", err
	}
	tree, err := objects.tree(id)
	return tree, id.String(), err
}

func (r *Repo) fetchVersion(ctx context.Context, version string) (*objects, plumbing.Hash, error) {
	// In Git's order: a tag comes before a branch of the same name.
	refs := []string{"refs/tags/" + version, BranchRef(version)}
	switch {
	case isFullID(version):
		return r.fetchCommit(ctx, version)
	case version == "" || version == "HEAD":
		refs = []string{"HEAD"}
	case !validRef(refs[0]):
		return nil, plumbing.ZeroHash, unknownRevision(version)
	case plumbing.ReferenceName(version).IsBranch() || plumbing.ReferenceName(version).IsTag():
		refs = []string{version}
	}
	objects, wanted, err := r.fetch(ctx, func(listed map[string]plumbing.Hash) map[string]plumbing.Hash {
		for _, ref := range refs {
			if id, found := listed[ref]; found {
				return map[string]plumbing.Hash{ref: id}
			}
		}
		return nil
	})
	if err != nil {
		return nil, plumbing.ZeroHash, err
	}
	for _, id := range wanted {
		id, err = objects.peel(id)
		return objects, id, err
	}
	switch {
	case refs[0] == "HEAD":
		return nil, plumbing.ZeroHash, fmt.Errorf("%w: the repo is empty, or has no default branch", ErrUnknownRevision)
	case !isShortID(version):
		return nil, plumbing.ZeroHash, unknownRevision(version)
	}
	if objects, err = r.fetchAll(ctx); err != nil {
		return nil, plumbing.ZeroHash, err
	}
	id, err := objects.expand(version)
	return objects, id, err
}
