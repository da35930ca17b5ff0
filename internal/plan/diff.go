package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/aymanbagabas/go-udiff"

	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/secret"
)

// Diff is one change to a rendered file, with every agent that gets it.
type Diff struct {
	Path           string   `json:"path"`
	Agents         []string `json:"agents"`
	Added, Removed int      `json:"-"` // lines
	isNew          bool
	patch          func() string
}

// Patch returns the hunks of a unified diff, as the first of the agents gets them.
func (d *Diff) Patch() string { return d.patch() }

// MarshalJSON includes the patch.
func (d *Diff) MarshalJSON() ([]byte, error) {
	type fields Diff
	return json.Marshal(struct {
		*fields
		Patch string `json:"patch"`
	}{(*fields)(d), d.Patch()})
}

type fileChange struct {
	path, old, new  string
	existed, exists bool
}

// diffSet gathers diffs. Agents share one if the same lines come and go, whatever stands around those lines.
type diffSet struct {
	byContent map[fileChange]*Diff
	byLines   map[[2]string]*Diff
	all       []*Diff
}

func newDiffSet() *diffSet {
	return &diffSet{byContent: map[fileChange]*Diff{}, byLines: map[[2]string]*Diff{}}
}

func (s *diffSet) add(agent string, f fileChange, redactor secret.Redactor) {
	d := s.byContent[f]
	if d == nil {
		d = s.describe(f, redactor)
		s.byContent[f] = d
	}
	d.Agents = append(d.Agents, agent)
}

// Finding the lines that differ in a larger file takes long, and nobody would read them in a comment.
const maxDiffed = 256 << 10

func (s *diffSet) describe(f fileChange, redactor secret.Redactor) *Diff {
	d := &Diff{Path: f.path, isNew: !f.existed}
	var patch func() string
	switch {
	case !identity.IsText(f.old) || !identity.IsText(f.new) || len(f.old) > maxDiffed || len(f.new) > maxDiffed:
		patch = func() string { return fmt.Sprintf("binary or large file, %d → %d bytes\n", len(f.old), len(f.new)) }
	case f.old == "" || f.new == "":
		// A first plan has thousands of these and shows few, so they are diffed only when shown.
		d.Added, d.Removed = lineCount(f.new), lineCount(f.old)
		patch = func() string { return hunks(f) }
	default:
		text := hunks(f)
		var changed strings.Builder
		for line := range strings.Lines(text) {
			switch line[0] {
			case '+':
				d.Added++
			case '-':
				d.Removed++
			default:
				continue
			}
			changed.WriteString(line)
		}
		key := [2]string{f.path, changed.String()}
		if same := s.byLines[key]; same != nil {
			return same
		}
		s.byLines[key], patch = d, func() string { return text }
	}
	d.patch = sync.OnceValue(func() string { return redactor.Redact(patch()) })
	s.all = append(s.all, d)
	return d
}

func hunks(f fileChange) string {
	text := udiff.Unified("a", "b", f.old, f.new)
	return text[strings.Index(text, "@@"):]
}

func lineCount(text string) int {
	if text == "" {
		return 0
	}
	return strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1
}

// sorted puts edits before new files, and what most agents get first.
func (s *diffSet) sorted() []*Diff {
	rank := map[bool]int{true: 1}
	for _, d := range s.all {
		slices.Sort(d.Agents)
	}
	slices.SortStableFunc(s.all, func(a, b *Diff) int {
		return cmp.Or(rank[a.isNew]-rank[b.isNew], len(b.Agents)-len(a.Agents), strings.Compare(a.Agents[0], b.Agents[0]), strings.Compare(a.Path, b.Path))
	})
	return append([]*Diff{}, s.all...)
}
