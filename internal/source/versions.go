package source

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/go-git/go-git/v5/plumbing"
)

// maxVersionWalk is how many commits back Versions looks.
const maxVersionWalk = 2000

// Versions returns, for each distinct content that a file has had, the whole repo at the newest commit with it.
// It follows first parents from a fetched commit, newest first, for at most 2,000 commits and most trees.
func (r *Repo) Versions(commit, path string, most int) ([]*Tree, error) {
	objects, ids, err := r.holding(commit)
	if err != nil {
		return nil, err
	}
	return objects.versions(ids[0], path, most)
}

// Versions is Repo.Versions from HEAD, with path named from Root. Before the first commit there are none.
func (l *Local) Versions(path string, most int) ([]*Tree, error) {
	head, err := l.resolve("HEAD")
	if errors.Is(err, ErrUnknownRevision) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return l.objects.versions(head, path, most)
}

func (s *objects) versions(id plumbing.Hash, path string, most int) (trees []*Tree, _ error) {
	seen := map[plumbing.Hash]bool{}
	for walked := 0; walked < maxVersionWalk && len(trees) < most; walked++ {
		c, err := s.commit(id)
		if err != nil {
			return nil, err
		}
		tree := s.treeOf(c)
		file, err := tree.lookup(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("reading %q at %.7s: %w", path, id, err)
		}
		if file.isBlob() && !seen[file.id] {
			seen[file.id], trees = true, append(trees, tree)
		}
		if len(c.parents) == 0 {
			break
		}
		id = c.parents[0]
	}
	return trees, nil
}
