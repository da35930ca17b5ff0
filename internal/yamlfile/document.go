// Package yamlfile reads YAML into structs. It reports every fault with its position and never quotes a value,
// since a value may be a secret.
package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"gopkg.in/yaml.v3"

	"github.com/clawup/clawup/internal/problem"
)

// MaxSize is the largest file that Parse takes, in bytes.
const MaxSize = 4 << 20

// ErrTooLarge describes a file above MaxSize.
var ErrTooLarge = fmt.Errorf("it is larger than the limit of %d MiB", MaxSize>>20)

// Document is a parsed file. It is safe for concurrent readers.
type Document struct {
	file string
	root *yaml.Node
	keys sync.Map // for each mapping that was searched, a map[string]entry
}

// Parse reads one YAML document. It returns nil if it reported why it could not.
func Parse(file string, data []byte, problems *problem.List) *Document {
	if len(data) > MaxSize {
		problems.Errorf(problem.Start(file), "cannot read this file: %v", ErrTooLarge)
		return nil
	}
	text, ok := Text(file, data, problems)
	if !ok {
		return nil
	}
	if at := crowded(text); at >= 0 {
		problems.Errorf(problem.At(file, text, at), "here the file passes the limit of %d keys, entries and commas; move long texts and lists to files of their own", maxMarks)
		return nil
	}
	text = versionLine.ReplaceAllString(text, "${1}1.1") // the parser knows only that number
	doc := &Document{file: file}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var node yaml.Node
		err := decoder.Decode(&node)
		switch {
		case errors.Is(err, io.EOF) && doc.root == nil:
			problems.Errorf(problem.Start(file), "the file is empty; restore its content")
			return nil
		case errors.Is(err, io.EOF):
			if at := oversized(doc.root); at != nil {
				problems.Errorf(doc.position(at), "this nests deeper than %d levels or expands to more than %d values; look for an alias that repeats itself", maxDepth, maxValues)
				return nil
			}
			return doc
		case err != nil:
			reportSyntax(file, text, err, problems)
			return nil
		case isNull(node.Content[0]):
		case doc.root != nil:
			problems.Errorf(doc.position(&node), "a second YAML document starts here; remove the --- line")
			return nil
		default:
			doc.root = node.Content[0]
		}
	}
}

var (
	syntaxError   = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	noBreakSpace  = regexp.MustCompile(`(?m)^[ -]*(?:\w+:)?(\x{a0})`)
	conflictMark  = regexp.MustCompile(`(?m)^<<<<<<< `)
	controlChar   = regexp.MustCompile(`[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f]`)
	versionLine   = regexp.MustCompile(`^((?:#.*\n|\n)*%YAML )1\.2`)
	tabIndent     = regexp.MustCompile(`(?m)^ *\t`)
)

func reportSyntax(file, text string, err error, problems *problem.List) {
	at, reason := problem.Start(file), err.Error()
	if m := syntaxError.FindStringSubmatch(reason); m != nil {
		line, _ := strconv.Atoi(m[1]) // the parser leaves out line 1
		at.Line, reason = max(line, 1), m[2]
	}
	if m := unknownAnchor.FindStringSubmatch(reason); m != nil {
		problems.Errorf(problem.At(file, text, max(strings.Index(text, "*"+m[1]), 0)),
			"this alias has no anchor; put quotes around a value that starts with *")
		return
	}
	if mark := conflictMark.FindStringIndex(text); mark != nil {
		problems.Errorf(problem.At(file, text, mark[0]), "a merge conflict starts here; keep one side, and remove the markers")
		return
	}
	if char := controlChar.FindStringIndex(text); char != nil {
		problems.Errorf(problem.At(file, text, char[0]), "this is a control character, as text copied from a terminal has; remove it")
		return
	}
	// The parser blames the line before a tab, and seldom says that a tab is the cause.
	for _, tab := range tabIndent.FindAllStringIndex(text, 100) {
		if where := problem.At(file, text, tab[1]-1); where.Line >= at.Line && where.Line <= at.Line+2 {
			problems.Errorf(where, "a tab indents this line; YAML takes only spaces")
			return
		}
	}
	if space := noBreakSpace.FindStringSubmatchIndex(text); space != nil {
		problems.Errorf(problem.At(file, text, space[2]), "this is a no-break space, as text copied from a web page has; type a plain space")
		return
	}
	problems.Errorf(at, "invalid YAML: %s; check the indentation, and put quotes around a value that holds a colon or starts with a symbol", reason)
}

const (
	maxDepth  = 64
	maxMarks  = 200_000
	maxValues = 500_000
	maxItems  = 1000 // of a list or a map of plain values, which each agent may get a copy of
)

// crowded returns the offset of the first mark too many, or -1. The parser takes 200 bytes for a value that is written
// in one, and cannot be stopped. Each mark leads to two values at most.
func crowded(text string) int {
	marks := 0
	for i := range len(text) {
		if c := text[i]; strings.IndexByte(",:?[{", c) >= 0 || c == '-' && i+1 < len(text) && (text[i+1] <= ' ' || text[i+1] >= 0x80) {
			if marks++; marks > maxMarks {
				return i
			}
		}
	}
	return -1
}

// oversized returns the node at which the document, with its aliases expanded, passes a limit.
func oversized(root *yaml.Node) *yaml.Node {
	values := 0
	var visit func(n *yaml.Node, depth int) *yaml.Node
	visit = func(n *yaml.Node, depth int) *yaml.Node {
		if values += 1 + len(n.Value)/64; values > maxValues || depth > maxDepth {
			return n
		}
		if n.Kind == yaml.AliasNode && visit(n.Alias, depth+1) != nil {
			return n
		}
		for _, child := range n.Content {
			if at := visit(child, depth+1); at != nil {
				return at
			}
		}
		return nil
	}
	return visit(root, 0)
}

// Place names a value in a document by the keys (strings) and list indexes (ints) that lead to it.
// The value need not exist. The zero Place has no position.
type Place struct {
	doc  *Document
	path []any
}

// Root is the place of the whole document.
func (d *Document) Root() Place { return Place{doc: d} }

// In returns a place further down.
func (p Place) In(steps ...any) Place {
	return Place{p.doc, append(p.path[:len(p.path):len(p.path)], steps...)}
}

// Written reports whether the document has the key or entry, even with no value.
func (p Place) Written() bool { return p.node() != nil }

func (p Place) node() *yaml.Node {
	if p.doc == nil {
		return nil
	}
	node := p.doc.root
	for _, step := range p.path {
		if _, node = p.doc.child(deref(node), step); node == nil {
			break
		}
	}
	return node
}

// Position is where the value is written or, if it is absent, where the nearest thing around it is.
func (p Place) Position() problem.Position {
	if p.doc == nil {
		return problem.Position{}
	}
	node, shown := p.doc.root, p.doc.root
	for _, step := range p.path {
		key, value := p.doc.child(deref(node), step)
		if value == nil {
			break
		}
		// A block starts on the line after its key, and the key is what a reader looks for.
		if node, shown = value, value; key != nil && (value.Kind != yaml.ScalarNode || isNull(value)) {
			shown = key
		}
	}
	return p.doc.position(shown)
}

func (d *Document) child(node *yaml.Node, step any) (key, value *yaml.Node) {
	if i, ok := step.(int); ok && node.Kind == yaml.SequenceNode && i < len(node.Content) {
		return nil, node.Content[i]
	}
	name, ok := step.(string)
	if !ok || node.Kind != yaml.MappingNode {
		return nil, nil
	}
	// Without an index, a fault at each key of a long map would take minutes to place.
	index, ok := d.keys.Load(node)
	if !ok {
		byName := map[string]entry{}
		for _, e := range slices.Backward(entries(node)) {
			byName[e.key.Value] = e
		}
		index, _ = d.keys.LoadOrStore(node, byName)
	}
	e := index.(map[string]entry)[name]
	return e.key, e.value
}

func (d *Document) position(n *yaml.Node) problem.Position {
	return problem.Position{File: d.file, Line: n.Line, Column: n.Column}
}

type entry struct {
	key, value *yaml.Node
	merged     bool
}

// entries lists a mapping's own pairs, then those that << brings in. The first with a given key counts.
func entries(mapping *yaml.Node) []entry {
	own := make([]entry, 0, len(mapping.Content)/2)
	var merged []entry
	for i := 0; i < len(mapping.Content); i += 2 {
		key, value := deref(mapping.Content[i]), mapping.Content[i+1]
		sources := []*yaml.Node{value}
		if deref(value).Kind == yaml.SequenceNode {
			sources = deref(value).Content
		}
		if key.Tag != "!!merge" || len(sources) == 0 || deref(sources[0]).Kind != yaml.MappingNode {
			own = append(own, entry{key: key, value: value})
			continue
		}
		for _, source := range sources {
			if source = deref(source); source.Kind == yaml.MappingNode {
				for _, e := range entries(source) {
					merged = append(merged, entry{e.key, e.value, true})
				}
			}
		}
	}
	return append(own, merged...)
}

func deref(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }
