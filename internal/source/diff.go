package source

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A few small Git objects can describe a tree with billions of paths, or one without end.
const (
	maxComparedEntries = 1_000_000
	maxDepth           = 256
)

// Diff lists, in order, the files that differ between two trees, in content or in mode.
func Diff(a, b *Tree) ([]string, error) {
	var names []string
	err := new(comparison).diff(a, b, ".", a.root, b.root, func(name string, _, _ node) { names = append(names, name) })
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	return names, nil
}

// comparison bounds the work of comparing trees.
type comparison struct{ entries, nameBytes int }

// enter returns the names in one folder of several trees.
func (c *comparison) enter(dir string, versions ...folder) ([]string, error) {
	names := namesOf(versions...)
	c.entries += len(names)
	for _, name := range names {
		c.nameBytes += len(dir) + len(name)
	}
	switch {
	case c.entries > maxComparedEntries || c.nameBytes > 100*maxComparedEntries:
		return nil, fmt.Errorf("%w: the change spans over %d files, or as much in names", ErrTooLarge, maxComparedEntries)
	case strings.Count(dir, "/") >= maxDepth:
		return nil, fmt.Errorf("%w: folders are nested over %d deep", ErrTooLarge, maxDepth)
	}
	return names, nil
}

// diff calls changed for each file at or below name that differs.
func (c *comparison) diff(a, b *Tree, name string, from, to node, changed func(name string, from, to node)) error {
	if from == to {
		return nil
	}
	if from.isLeaf() || to.isLeaf() {
		changed(name, from, to)
	}
	before, beforeErr := a.children(from)
	after, afterErr := b.children(to)
	children, err := c.enter(name, before, after)
	if err := cmp.Or(beforeErr, afterErr, err); err != nil {
		return fmt.Errorf("comparing %.200q: %w", name, err)
	}
	for _, child := range children {
		if err := c.diff(a, b, join(name, child), before.get(child), after.get(child), changed); err != nil {
			return err
		}
	}
	return nil
}

func join(dir, name string) string {
	if dir == "." {
		return name
	}
	return dir + "/" + name
}
