package source

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// Merged is the result of a merge. Wherever Git merges cleanly, Tree equals its result at all but the Contested files.
type Merged struct {
	Tree *Tree
	// Contested lists, in order, the files that the trees alone do not settle: those that both sides changed,
	// those to which a change may have followed a rename, and those on which several merge bases disagree.
	Contested []string
}

func (s *objects) merge(base, head plumbing.Hash) (Merged, error) {
	ancestors, err := s.mergeBases(base, head)
	if err != nil {
		return Merged{}, err
	}
	var roots []node
	for _, id := range append([]plumbing.Hash{base, head}, ancestors...) {
		t, err := s.tree(id)
		if err != nil {
			return Merged{}, err
		}
		roots = append(roots, t.root)
	}
	m := &merger{tree: &Tree{objects: s, merged: map[plumbing.Hash]folder{}}, contested: map[string]bool{}}
	if err := m.run(roots[0], roots[1], roots[2], roots[3:]); err != nil {
		return Merged{}, err
	}
	return Merged{m.tree, slices.Sorted(maps.Keys(m.contested))}, nil
}

type merger struct {
	comparison
	tree      *Tree
	contested map[string]bool
	// Whether a side removed something that the other changed. It may have renamed it, and Git follows renames.
	baseRemoved, headRemoved bool
}

func (m *merger) run(base, head, old node, otherOlds []node) error {
	root, err := m.merge(".", old, base, head)
	if err != nil {
		return err
	}
	m.tree.root = cmp.Or(root, node{filemode.Dir, emptyFolder})

	if len(otherOlds) > 0 {
		// Git merges the merge bases first. That can change the outcome only where they differ, and the sides do too.
		unsure := map[string]bool{}
		for _, other := range otherOlds {
			err = cmp.Or(err, m.changes(".", old, other, func(name string, _, _ node) { unsure[name] = true }))
		}
		err = cmp.Or(err, m.changes(".", base, head, func(name string, inBase, inHead node) {
			if unsure[name] {
				m.contested[name] = true
				m.baseRemoved, m.headRemoved = m.baseRemoved || !inBase.isLeaf(), m.headRemoved || !inHead.isLeaf()
			}
		}))
	}
	contestAdded := func(name string, from, _ node) {
		if !from.isLeaf() {
			m.contested[name] = true
		}
	}
	if m.baseRemoved {
		err = cmp.Or(err, m.changes(".", old, base, contestAdded))
	}
	if m.headRemoved {
		err = cmp.Or(err, m.changes(".", old, head, contestAdded))
	}
	return err
}

func (m *merger) changes(name string, from, to node, changed func(name string, from, to node)) error {
	return m.diff(m.tree, m.tree, name, from, to, changed)
}

// contest marks the files in which two versions of name differ.
func (m *merger) contest(name string, old, base, head, a, b node) error {
	return m.changes(name, a, b, func(name string, _, _ node) {
		m.contested[name] = true
		removed := func(side node) bool { return old.exists() && (!side.exists() || side.isDir() != old.isDir()) }
		m.baseRemoved, m.headRemoved = m.baseRemoved || removed(base), m.headRemoved || removed(head)
	})
}

func (m *merger) merge(name string, old, base, head node) (node, error) {
	switch {
	case old == head || base == head:
		return base, nil
	case old == base:
		return head, nil
	case old.isLeaf() || base.isLeaf() || head.isLeaf():
		return head, m.contest(name, old, base, head, base, head)
	}
	merged, err := m.mergeFolder(name, old, base, head)
	if err == nil && (!base.exists() || !head.exists()) {
		// What one side adds to a folder that the other renamed may move with it.
		err = m.contest(name, old, base, head, node{}, merged)
	}
	return merged, err
}

func (m *merger) mergeFolder(dir string, old, base, head node) (node, error) {
	inOld, oldErr := m.tree.children(old)
	inBase, baseErr := m.tree.children(base)
	inHead, headErr := m.tree.children(head)
	names, err := m.enter(dir, inBase, inHead)
	if err := cmp.Or(oldErr, baseErr, headErr, err); err != nil {
		return node{}, fmt.Errorf("merging %.200q: %w", dir, err)
	}
	var merged folder
	for _, name := range names {
		n, err := m.merge(join(dir, name), inOld.get(name), inBase.get(name), inHead.get(name))
		if err != nil {
			return node{}, err
		}
		if n.exists() {
			merged = append(merged, entry{name, n})
		}
	}
	if len(merged) == 0 {
		return node{}, nil
	}
	id, err := merged.id()
	m.tree.merged[id] = merged
	return node{filemode.Dir, id}, err
}
