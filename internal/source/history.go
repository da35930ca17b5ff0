package source

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

type commit struct {
	id, tree plumbing.Hash
	parents  []plumbing.Hash
	time     int64
}

func (s *objects) commit(id plumbing.Hash) (*commit, error) {
	key := s.recent.decodedKey(id)
	if c, found := s.recent.get(key).(*commit); found {
		return c, nil
	}
	o, err := s.whole(id, plumbing.CommitObject)
	if err != nil {
		return nil, err
	}
	var decoded object.Commit
	if err := decoded.Decode(o.encoded(id)); err != nil {
		return nil, fmt.Errorf("reading commit %s: %w", id, err)
	}
	c := &commit{id: id, tree: decoded.TreeHash, time: decoded.Committer.When.Unix()}
	if !s.shallow[id] {
		c.parents = decoded.ParentHashes
	}
	s.recent.put(key, c, (4+len(c.parents))*idSize)
	return c, nil
}

func (s *objects) tree(id plumbing.Hash) (*Tree, error) {
	c, err := s.commit(id)
	if err != nil {
		return nil, err
	}
	return s.treeOf(c), nil
}

func (s *objects) treeOf(c *commit) *Tree { return &Tree{objects: s, root: node{filemode.Dir, c.tree}} }

// mergeBases returns the best common ancestors, newest first. go-git's MergeBase walks the whole history:
// 200 ms at 10,000 commits, which is more than a plan has to spare.
func (s *objects) mergeBases(a, b plumbing.Hash) ([]plumbing.Hash, error) {
	candidates, err := s.commonAncestors(a, b)
	if err != nil {
		return nil, err
	}
	if len(candidates) == 0 {
		return nil, fmt.Errorf("%w between %s and %s", ErrUnrelated, a, b)
	}
	// Where clocks were wrong, one candidate can be an ancestor of another.
	var bases []plumbing.Hash
	for i, candidate := range candidates {
		below, err := s.commonAncestors(candidate, slices.Concat(candidates[:i], candidates[i+1:])...)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(below, candidate) {
			bases = append(bases, candidate)
		}
	}
	return bases, nil
}

// commonAncestors walks back from both sides, newest first, and no further than where they meet.
func (s *objects) commonAncestors(one plumbing.Hash, others ...plumbing.Hash) ([]plumbing.Hash, error) {
	if len(others) == 0 {
		return nil, nil
	}
	const fromOne, fromOthers, belowCommon = 1, 2, 4
	marks := map[plumbing.Hash]int{}
	var queue []*commit // oldest first
	reach := func(ids []plumbing.Hash, mark int) error {
		for _, id := range ids {
			if marks[id]&mark == mark {
				continue
			}
			marks[id] |= mark
			c, err := s.commit(id)
			if err != nil {
				return err
			}
			place, _ := slices.BinarySearchFunc(queue, c, func(a, b *commit) int { return cmp.Compare(a.time, b.time) })
			queue = slices.Insert(queue, place, c)
		}
		return nil
	}
	err := cmp.Or(reach([]plumbing.Hash{one}, fromOne), reach(others, fromOthers))
	var common []plumbing.Hash
	for err == nil && slices.ContainsFunc(queue, func(c *commit) bool { return marks[c.id]&belowCommon == 0 }) {
		c := queue[len(queue)-1]
		queue = queue[:len(queue)-1]
		mark := marks[c.id]
		if mark == fromOne|fromOthers {
			if mark |= belowCommon; !slices.Contains(common, c.id) {
				common = append(common, c.id)
			}
		}
		err = reach(c.parents, mark)
	}
	return slices.DeleteFunc(common, func(id plumbing.Hash) bool { return marks[id]&belowCommon != 0 }), err
}
