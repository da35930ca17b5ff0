package splice

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"
)

// file is a text with its parsed nodes, which know where they start but not where they end.
type file struct {
	text    string
	root    *yaml.Node
	lines   []int // the offset of each
	newline string
}

const blank = " \t\r\n\u0085\u2028\u2029"

func newFile(text string, root *yaml.Node) *file {
	f := &file{text: text, root: root, lines: []int{len(text) - len(strings.TrimPrefix(text, "\uFEFF"))}, newline: "\n"}
	for i, r := range text {
		if strings.ContainsRune(blank[2:], r) && !strings.HasPrefix(text[i:], "\r\n") {
			f.lines = append(f.lines, i+utf8.RuneLen(r))
		}
	}
	if strings.Contains(text, "\r\n") {
		f.newline = "\r\n"
	}
	return f
}

// slot is a place in a map or a list. Its value is nil if nothing is there.
type slot struct {
	parent, key, value *yaml.Node
	index              int // of the value in the parent's content
}

// find follows a path as far as it is written out, and returns the steps that come after the slot.
func (f *file) find(path Path) (s slot, rest Path) {
	for s.value, rest = f.root, path; len(rest) > 0 && s.value != nil && isCollection(s.value); rest = rest[1:] {
		s = slot{parent: s.value}
		for i, n := range s.parent.Content {
			if s.parent.Kind == yaml.SequenceNode && rest[0] == i {
				s.value, s.index = n, i
			} else if s.parent.Kind == yaml.MappingNode && i%2 == 0 && rest[0] == n.Value {
				s.key, s.value, s.index = n, s.parent.Content[i+1], i+1
			}
		}
	}
	return s, rest
}

func isCollection(n *yaml.Node) bool {
	return n.Kind == yaml.MappingNode || n.Kind == yaml.SequenceNode
}
func isFlow(n *yaml.Node) bool { return n.Style&yaml.FlowStyle != 0 }

func (f *file) start(n *yaml.Node) int {
	if n.Line > len(f.lines) {
		return len(f.text)
	}
	at := f.lines[n.Line-1]
	for range n.Column - 1 {
		_, size := utf8.DecodeRuneInString(f.text[at:])
		at += size
	}
	return at
}

func (f *file) end(n *yaml.Node) int {
	at := f.start(n)
	if n.Kind == yaml.AliasNode {
		return at + 1 + len(n.Value)
	}
	at = f.skip(at, `(?:\s*[&!][^\s,\]}]*)*`) // an anchor and a tag
	switch {
	case isCollection(n) && !isFlow(n):
		return f.end(n.Content[len(n.Content)-1])
	case isCollection(n):
		if len(n.Content) > 0 {
			at = f.end(n.Content[len(n.Content)-1])
		}
		return f.skip(at, `(?:[\s,\[{]|#.*)*[\]}]`)
	case n.Style&yaml.DoubleQuotedStyle != 0:
		return f.skip(at, `(?s)\s*"(?:[^"\\]|\\.)*"`)
	case n.Style&yaml.SingleQuotedStyle != 0:
		return f.skip(at, `\s*'(?:[^']|'')*'`)
	case n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		at = f.skip(at, `[^\r\n]*`)
	}
	// Outside quotes, a value differs from its text only in white space.
	for _, r := range n.Value {
		if !strings.ContainsRune(blank, r) {
			at = min(len(f.text)-len(strings.TrimLeft(f.text[at:], blank))+utf8.RuneLen(r), len(f.text))
		}
	}
	return at
}

// skip returns the offset after a pattern, or the same one if the pattern is not there.
func (f *file) skip(at int, pattern string) int {
	return at + len(regexp.MustCompile(`^(?:`+pattern+`)`).FindString(f.text[at:]))
}

func (f *file) lineStart(at int) int {
	return max(strings.LastIndexByte(f.text[:at], '\n')+1, f.lines[0])
}

func (f *file) lineEnd(at int) int { return f.skip(at, `[^\r\n]*`) }

// indent returns what comes before an offset on its line, and whether that is only white space.
func (f *file) indent(at int) (string, bool) {
	before := f.text[f.lineStart(at):at]
	return before, strings.Trim(before, " \t") == ""
}

// head is where the pair or the item starts whose value has this index. In a block list that is its dash.
func (f *file) head(parent *yaml.Node, index int) int {
	switch {
	case parent.Kind == yaml.MappingNode:
		return f.start(parent.Content[index-1])
	case isFlow(parent):
		return f.start(parent.Content[index])
	case index == 0:
		return f.skip(f.start(parent), `(?:[&!]\S*|\s|#.*)*`)
	}
	return f.skip(f.end(parent.Content[index-1]), `(?:\s|#.*)*`)
}

func (f *file) column(at int) int { return utf8.RuneCountInString(f.text[f.lineStart(at):at]) }

func (f *file) afterColon(key *yaml.Node) int { return f.skip(f.end(key), `\s*:`) }
