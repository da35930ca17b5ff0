package source

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

type commit struct {
	id, tree plumbing.Hash
	parents  []plumbing.Hash
	time     int64
}

func (s *objects) commit(id plumbing.Hash) (*commit, error) {
	if c, found := s.memo.get(s.key(id)).(*commit); found {
		return c, nil
	}
	data, err := s.content(id, plumbing.CommitObject)
	if err != nil {
		return nil, err
	}
	c := &commit{id: id}
	// Git reads the tree from the first line and parents from those right after it, and takes any others for text.
	first, rest, _ := strings.Cut(string(data), "\n")
	tree, found := strings.CutPrefix(first, "tree ")
	if !found || !isFullID(tree) {
		return nil, fmt.Errorf("commit %s is malformed", id)
	}
	c.tree = plumbing.NewHash(tree)
	for strings.HasPrefix(rest, "parent ") {
		var parent string
		if parent, rest, _ = strings.Cut(rest[len("parent "):], "\n"); !s.shallow[id] {
			c.parents = append(c.parents, plumbing.NewHash(parent))
		}
	}
	_, rest, _ = strings.Cut(rest, "\ncommitter ")
	committer, _, _ := strings.Cut(rest, "\n")
	if fields := strings.Fields(committer); len(fields) >= 2 {
		c.time, _ = strconv.ParseInt(fields[len(fields)-2], 10, 64) // only a hint for the order of a walk
	}
	s.memo.put(s.key(id), c, (4+len(c.parents))*idSize)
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

// mergeBases returns the best common ancestors, newest first.
func (s *objects) mergeBases(a, b plumbing.Hash) ([]plumbing.Hash, error) {
	candidates, err := s.commonAncestors(a, b)
	if err != nil {
		return nil, err
	}
	if len(candidates) == 0 && len(s.shallow) > 0 {
		return nil, fmt.Errorf("%w between %s and %s in this shallow clone: run git fetch --unshallow", ErrUnrelated, a, b)
	} else if len(candidates) == 0 {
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
