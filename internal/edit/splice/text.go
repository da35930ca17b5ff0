package splice

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

func (f *file) set(path Path, value any) (string, bool) {
	s, rest := f.find(path)
	for _, step := range slices.Backward(rest) {
		value = Map{{fmt.Sprint(step), value}}
	}
	switch {
	case s.parent == nil || s.parent.Kind != yaml.MappingNode:
		return "", false
	case s.value == nil:
		return f.add(s.parent, Pair{fmt.Sprint(path[len(path)-len(rest)-1]), value}), true
	case len(rest) > 0 && s.value.ShortTag() != "!!null":
		return "", false
	}
	if m, ok := value.(Map); ok && !isFlow(s.parent) {
		return f.below(s, f.block(m)), true
	}
	return f.replace(s, f.inline(value, s.value.Style)), true
}

func (f *file) append(path Path, item Map) (string, bool) {
	s, rest := f.find(path)
	switch {
	case len(rest) > 0 || s.value == nil || s.key == nil:
		return "", false
	case s.value.Kind == yaml.SequenceNode && len(s.value.Content) > 0:
		return f.add(s.value, item), true
	case s.value.Kind != yaml.SequenceNode && s.value.ShortTag() != "!!null":
		return "", false
	case isFlow(s.parent):
		return f.replace(s, "["+f.inline(item, 0)+"]"), true
	}
	return f.below(s, f.block([]Map{item})), true
}

// replace writes a value of one line in place of the slot's.
func (f *file) replace(s slot, value string) string {
	from, to := f.start(s.value), f.end(s.value)
	if from == to {
		from = f.afterColon(s.key)
		to, value = from, " "+value
	}
	return f.text[:from] + value + f.text[to:]
}

// below writes a block in place of the slot's value. A comment on the key's line stays there.
func (f *file) below(s slot, lines []string) string {
	to := f.end(s.value)
	from := f.afterColon(s.key)
	to = max(from, to)
	end := f.lineEnd(to)
	return f.text[:from] + f.text[to:end] + f.indented(lines, s.key.Column+1) + f.text[end:]
}

// add puts a Pair at the end of a map, or a Map at the end of a list.
func (f *file) add(parent *yaml.Node, item any) string {
	last := len(parent.Content) - 1
	if last < 0 {
		at := f.end(parent) - 1
		return f.text[:at] + f.inline(item, 0) + f.text[at:]
	}
	head, end := f.head(parent, last), f.end(parent.Content[last])
	if isFlow(parent) {
		indent, ownLine := f.indent(head)
		if !ownLine {
			return f.text[:end] + ", " + f.inline(item, 0) + f.text[end:]
		}
		comma, trailing := ",", ""
		if after := f.skip(end, `[ \t]*,`); after > end {
			end, comma, trailing = after, "", ","
		}
		at := f.skip(end, `[ \t]+#[^\r\n]*`)
		return f.text[:end] + comma + f.text[end:at] + f.newline + indent + f.inline(item, 0) + trailing + f.text[at:]
	}
	lines, column := []string(nil), f.column(head)
	if pair, ok := item.(Pair); ok {
		lines = f.block(Map{pair})
	} else {
		lines = f.block([]Map{item.(Map)})
	}
	if f.spaced(parent) && last > 0 && f.blankBefore(head) {
		lines = slices.Insert(lines, 0, "")
	}
	// Comments that are indented further belong to what is above them.
	at := f.skip(f.lineEnd(end), fmt.Sprintf(`(?:\r?\n {%d,}#[^\r\n]*)*`, min(column+1, 500)))
	return f.text[:at] + f.indented(lines, column) + f.text[at:]
}

// spaced reports whether a blank line above one of a collection's members is part of that member.
func (f *file) spaced(n *yaml.Node) bool { return n == f.root || n.Kind == yaml.SequenceNode }

func (f *file) blankBefore(at int) bool {
	before := f.text[:f.lineStart(at)]
	return strings.HasSuffix(before, f.newline+f.newline)
}

func (f *file) delete(path Path) (string, bool) {
	s, rest := f.find(path)
	if len(rest) > 0 || s.value == nil {
		return f.text, true
	}
	from, to := f.head(s.parent, s.index), f.end(s.value)
	width := 1
	if s.key != nil {
		width = 2
	}
	_, ownLine := f.indent(from)
	if isFlow(s.parent) {
		return f.deleteInFlow(s, from, to, width), true
	}
	switch next := f.skip(to, `\s*`); {
	case len(s.parent.Content) == width: // a block cannot be empty
		return f.text[:from] + [...]string{1: "[]", 2: "{}"}[width] + f.text[to:], true
	case !ownLine && next == f.head(s.parent, min(s.index+width, len(s.parent.Content)-1)): // the first key after a dash
		return f.text[:from] + f.text[next:], true
	case !ownLine:
		return f.text[:from] + f.text[to:], true
	}
	from, to = f.lineStart(from), f.lineEnd(to)
	if f.spaced(s.parent) && s.index > 0 && f.blankBefore(from) && (s.index == len(s.parent.Content)-1 || f.skip(to, `\r?\n\r?\n`) > to) {
		from -= len(f.newline)
	}
	if to == len(f.text) {
		return strings.TrimSuffix(f.text[:from], f.newline), true
	}
	return f.text[:from] + f.text[f.skip(to, `\r?\n`):], true
}

// deleteInFlow takes one comma along: the item's own, or else the one before it.
func (f *file) deleteInFlow(s slot, from, to, width int) string {
	before := f.text[:from]
	if after := f.skip(to, `\s*,[ \t]*`); after > to {
		to = after
	} else if s.index >= width {
		comma := f.skip(f.end(s.parent.Content[s.index-width]), `(?:\s|#.*)*`)
		between := f.text[min(comma+1, from):from]
		if before = f.text[:comma]; strings.TrimSpace(between) == "" {
			return before + f.text[to:]
		}
		before += between
	}
	if indent, ownLine := f.indent(from); ownLine && f.skip(to, `\r?\n`) > to {
		return strings.TrimSuffix(before, indent) + f.text[f.skip(to, `\r?\n`):]
	}
	return before + f.text[to:]
}

// indented starts a new line for each of the lines.
func (f *file) indented(lines []string, column int) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(f.newline + strings.TrimRight(strings.Repeat(" ", column)+line, " "))
	}
	return text.String()
}

// block writes a Map, or a list of them, as lines.
func (f *file) block(value any) (lines []string) {
	nest := func(first string, inner []string) {
		for _, line := range inner {
			lines, first = append(lines, first+line), "  "
		}
	}
	switch value := value.(type) {
	case []Map:
		for _, item := range value {
			nest("- ", f.block(item))
		}
	case Map:
		for _, p := range value {
			if inner, ok := p.Value.(Map); ok {
				lines = append(lines, f.inline(p.Key, 0)+":")
				nest("  ", f.block(inner))
			} else {
				lines = append(lines, f.inline(p, 0))
			}
		}
	}
	return lines
}

// inline writes a value on one line. A string keeps the quotes of the style, and in JSON it always has them.
func (f *file) inline(value any, style yaml.Style) string {
	switch value := value.(type) {
	case Pair:
		return f.inline(value.Key, 0) + ": " + f.inline(value.Value, 0)
	case Map:
		var pairs []string
		for _, p := range value {
			pairs = append(pairs, f.inline(p, 0))
		}
		return "{" + strings.Join(pairs, ", ") + "}"
	case []any:
		var items []string
		for _, item := range value {
			items = append(items, f.inline(item, 0))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case string:
		isJSON := isFlow(f.root) && len(f.root.Content) > 0 && f.root.Content[0].Style == yaml.DoubleQuotedStyle
		if double := quoted(value); isJSON || style&yaml.DoubleQuotedStyle != 0 || strings.Contains(double, `\`) {
			return double
		} else if style&yaml.SingleQuotedStyle != 0 {
			return "'" + strings.ReplaceAll(value, "'", "''") + "'"
		}
		return Scalar(value)
	}
	return fmt.Sprint(value)
}

// Scalar writes a string as YAML on one line, in quotes unless every parser would read it the same without.
func Scalar(text string) string {
	if bare, _ := regexp.MatchString(`^(?:\pL|\./)(?:[\pL\pN_./ -]*[\pL\pN_./-])?$`, text); bare &&
		!slices.Contains([]string{"true", "false", "null", "yes", "no", "on", "off", "y", "n"}, strings.ToLower(text)) {
		return text
	}
	return quoted(text)
}

func quoted(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string can always be encoded
	return strings.TrimSuffix(out.String(), "\n")
}
