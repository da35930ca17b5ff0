package github

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/aymanbagabas/go-udiff"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// ErrConflict means that a pull request cannot be merged.
var ErrConflict = errors.New("merge conflict")

const (
	left = 1 << iota
	right
)

// walk visits commits newest first, with the sides that reach each, until visit returns false.
func walk(lefts, rights []*object, visit func(commit *object, sides, onlyLeftWaiting int) bool) {
	sides := map[*object]int{}
	var queue []*object
	onlyLeft := 0
	reach := func(commits []*object, side int) {
		for _, c := range commits {
			if sides[c] == 0 {
				at, _ := slices.BinarySearchFunc(queue, c, func(a, b *object) int { return cmp.Compare(a.when, b.when) })
				queue = slices.Insert(queue, at, c)
			}
			if sides[c] == left {
				onlyLeft--
			}
			if sides[c] |= side; sides[c] == left {
				onlyLeft++
			}
		}
	}
	reach(lefts, left)
	reach(rights, right)
	for len(queue) > 0 {
		c := queue[len(queue)-1]
		queue = queue[:len(queue)-1]
		if !visit(c, sides[c], onlyLeft) {
			return
		}
		if sides[c] == left {
			onlyLeft--
		}
		reach(c.parents, sides[c])
	}
}

// missing lists, newest first, the commits that wants reach and haves do not.
func missing(wants, haves []*object) (commits []*object) {
	walk(wants, haves, func(c *object, sides, waiting int) bool {
		if sides == left {
			commits = append(commits, c)
		}
		return waiting > 0
	})
	return commits
}

// mergeBase returns the newest common ancestor, or nil.
func mergeBase(a, b *object) (base *object) {
	walk([]*object{a}, []*object{b}, func(c *object, sides, _ int) bool {
		if sides == left|right {
			base = c
		}
		return base == nil
	})
	return base
}

func holds(tip, commit *object) bool { return len(missing([]*object{commit}, []*object{tip})) == 0 }

// merge merges line by line, and follows no renames.
func (s *objects) merge(base, head *object) (entry, error) {
	ancestor := mergeBase(base, head)
	if ancestor == nil {
		return entry{}, fmt.Errorf("%w: no common history", ErrConflict)
	}
	return s.mergeEntry(".", ancestor.root(), base.root(), head.root())
}

func (s *objects) mergeEntry(name string, old, ours, theirs entry) (entry, error) {
	if e, clean := pick(old, ours, theirs); clean {
		return e, nil
	}
	if !ours.isFile() && !theirs.isFile() && (!old.isFile() || ours.object != nil && theirs.object != nil) {
		entries := map[string]entry{}
		maps.Copy(entries, ours.children())
		maps.Copy(entries, theirs.children())
		for child := range entries {
			o, a, b := old.children()[child], ours.children()[child], theirs.children()[child]
			var err error
			if entries[child], err = s.mergeEntry(path.Join(name, child), o, a, b); err != nil {
				return entry{}, err
			}
		}
		return s.folder(entries), nil
	}
	if old.isRegular() && ours.isRegular() && theirs.isRegular() {
		mode, _ := pick(old.mode, ours.mode, theirs.mode)
		if blob, clean := pick(old.object, ours.object, theirs.object); clean {
			return entry{mode, blob}, nil
		}
		if text, clean := mergeText(old.data, ours.data, theirs.data); clean {
			return entry{mode, s.blob(text)}, nil
		}
	}
	return entry{}, fmt.Errorf("%w in %s", ErrConflict, name)
}

func (e entry) isFile() bool    { return e.object != nil && e.mode != filemode.Dir }
func (e entry) isRegular() bool { return e.isFile() && e.mode != filemode.Symlink }

// pick returns the side that changed, and false if both did, differently.
func pick[T comparable](old, ours, theirs T) (T, bool) {
	if old == theirs {
		return ours, true
	}
	return theirs, old == ours || ours == theirs
}

func mergeText(old, ours, theirs []byte) (string, bool) {
	if bytes.Contains(slices.Concat(old, ours, theirs), []byte{0}) {
		return "", false
	}
	a, b := hunks(string(old), string(ours)), hunks(string(old), string(theirs))
	// udiff would keep both of two edits that touch, where Git sees a conflict.
	for _, x := range a {
		if slices.ContainsFunc(b, func(y udiff.Edit) bool { return x != y && x.Start <= y.End && y.Start <= x.End }) {
			return "", false
		}
	}
	edits, clean := udiff.Merge(a, b)
	text, err := udiff.Apply(string(old), edits)
	return text, clean && err == nil
}

// hunks returns the edits from old to text, with those that touch joined.
func hunks(old, text string) (joined []udiff.Edit) {
	for _, e := range udiff.Lines(old, text) {
		if last := len(joined) - 1; last >= 0 && joined[last].End == e.Start {
			joined[last].End, joined[last].New = e.End, joined[last].New+e.New
		} else {
			joined = append(joined, e)
		}
	}
	return joined
}
