package source

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// Token returns the token for one fetch, or "" for none.
type Token func(ctx context.Context) (string, error)

// Repo is the cached copy of a remote repo. Its methods take commits as full ids.
type Repo struct {
	url   *url.URL
	token Token
	allow func(*url.URL) error
	opts  CacheOptions
	store *store
}

// BranchRef returns the full name of a branch.
func BranchRef(name string) string { return "refs/heads/" + name }

// PullHeadRef returns the ref of a pull request's head, which GitHub keeps in the base repo also for a fork.
func PullHeadRef(number int) string { return fmt.Sprintf("refs/pull/%d/head", number) }

// PullMergeRef returns the ref of GitHub's test merge. It may be stale: check its Parents.
func PullMergeRef(number int) string { return fmt.Sprintf("refs/pull/%d/merge", number) }

// Fetch gets refs, named in full or as HEAD, and returns the commit that the remote has for each now.
// A ref that the remote lacks is left out.
func (r *Repo) Fetch(ctx context.Context, refs ...string) (map[string]string, error) {
	for _, ref := range refs {
		if ref != "HEAD" && (!strings.HasPrefix(ref, "refs/") || !validRef(ref)) {
			return nil, fmt.Errorf("%q is not the full name of a ref, such as refs/heads/main", ref)
		}
	}
	commits := map[string]string{}
	if len(refs) == 0 {
		return commits, nil
	}
	objects, wanted, err := r.fetch(ctx, func(listed map[string]plumbing.Hash) map[string]plumbing.Hash {
		wanted := map[string]plumbing.Hash{}
		for _, ref := range refs {
			if id, found := listed[ref]; found {
				wanted[ref] = id
			}
		}
		return wanted
	})
	if err != nil {
		return nil, err
	}
	for ref, id := range wanted {
		if id, err = objects.peel(id); err != nil {
			return nil, fmt.Errorf("reading %s: %w", ref, err)
		}
		commits[ref] = id.String()
	}
	return commits, nil
}

// FetchCommit gets one commit by its id. One that is cached needs no network.
func (r *Repo) FetchCommit(ctx context.Context, commit string) error {
	_, _, err := r.fetchCommit(ctx, commit)
	return err
}

func (r *Repo) fetchCommit(ctx context.Context, commit string) (*objects, plumbing.Hash, error) {
	id, err := parseID(commit)
	if err != nil {
		return nil, id, err
	}
	cached, err := r.store.update(ctx, nil)
	if err != nil {
		return nil, id, err
	}
	objects := cached.objects
	if !objects.has(id) {
		objects, _, err = r.fetch(ctx, func(map[string]plumbing.Hash) map[string]plumbing.Hash {
			return map[string]plumbing.Hash{commit: id}
		})
	}
	if errors.Is(err, errNotOffered) { // some servers send only what a ref points at
		objects, err = r.fetchAll(ctx)
	}
	if err != nil {
		return nil, id, err
	}
	id, err = objects.peel(id)
	return objects, id, err
}

// fetchAll gets every branch and tag.
func (r *Repo) fetchAll(ctx context.Context) (*objects, error) {
	objects, _, err := r.fetch(ctx, func(listed map[string]plumbing.Hash) map[string]plumbing.Hash {
		wanted := map[string]plumbing.Hash{}
		for ref, id := range listed {
			if name := plumbing.ReferenceName(ref); name.IsBranch() || name.IsTag() {
				wanted[ref] = id
			}
		}
		return wanted
	})
	return objects, err
}

// Tree returns the files of a fetched commit.
func (r *Repo) Tree(commit string) (*Tree, error) {
	objects, ids, err := r.holding(commit)
	if err != nil {
		return nil, err
	}
	return objects.tree(ids[0])
}

// Parents returns the parents of a fetched commit, in order.
func (r *Repo) Parents(commit string) ([]string, error) {
	objects, ids, err := r.holding(commit)
	if err != nil {
		return nil, err
	}
	c, err := objects.commit(ids[0])
	if err != nil {
		return nil, err
	}
	var parents []string
	for _, id := range c.parents {
		parents = append(parents, id.String())
	}
	return parents, nil
}

// Merge merges head into base from their trees alone. Both must have been fetched.
func (r *Repo) Merge(base, head string) (Merged, error) {
	objects, ids, err := r.holding(base, head)
	if err != nil {
		return Merged{}, err
	}
	return objects.merge(ids[0], ids[1])
}

// holding returns a view of the cache that has the commits.
func (r *Repo) holding(commits ...string) (*objects, []plumbing.Hash, error) {
	var ids []plumbing.Hash
	current := r.store.state.Load()
	for _, commit := range commits {
		id, err := parseID(commit)
		if err == nil && !current.has(id) { // another process may have fetched it
			ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
			current, err = r.store.update(ctx, nil)
			cancel()
		}
		if err != nil {
			return nil, nil, err
		}
		ids = append(ids, id)
	}
	for _, id := range ids {
		if !current.has(id) {
			return nil, nil, fmt.Errorf("%w: commit %s has not been fetched", ErrUnknownRevision, id)
		}
	}
	return current.objects, ids, nil
}

func parseID(commit string) (plumbing.Hash, error) {
	if !isFullID(commit) {
		return plumbing.ZeroHash, fmt.Errorf("%w: %q is not a full commit id", ErrUnknownRevision, commit)
	}
	return plumbing.NewHash(commit), nil
}
