package identity

import (
	"strings"
)

// Placeholder is a {{NAME}} in a file.
type Placeholder struct {
	Name   string
	Offset int // of its first brace
}

const maxNameLength = 128

// FindPlaceholders lists each {{NAME}} in text. A name is letters, digits, underscores and inner hyphens.
func FindPlaceholders(text string) (found []Placeholder) {
	for at := 0; ; at++ {
		skip := strings.Index(text[at:], "{{")
		if skip < 0 {
			return found
		}
		at += skip
		rest := text[at+2 : min(len(text), at+4+maxNameLength)]
		length := strings.IndexFunc(rest, func(r rune) bool {
			return r != '_' && r != '-' && (r < '0' || r > '9') && (r < 'A' || r > 'Z') && (r < 'a' || r > 'z')
		})
		if length > 0 && rest[0] != '-' && strings.HasPrefix(rest[length:], "}}") {
			found = append(found, Placeholder{rest[:length], at})
		}
	}
}

// FilledSize is the length of what Fill would return.
func (f File) FilledSize(vars map[string]string) int {
	size := len(f.Data)
	for _, p := range f.Placeholders {
		if value, ok := vars[p.Name]; ok {
			size += len(value) - p.length()
		}
	}
	return size
}

// Fill replaces each placeholder that has a value, once: a value that holds a placeholder stays as it is.
func (f File) Fill(vars map[string]string) string {
	if len(f.Placeholders) == 0 {
		return f.Data
	}
	var out strings.Builder
	out.Grow(f.FilledSize(vars))
	done := 0
	for _, p := range f.Placeholders {
		if value, ok := vars[p.Name]; ok {
			out.WriteString(f.Data[done:p.Offset])
			out.WriteString(value)
			done = p.Offset + p.length()
		}
	}
	out.WriteString(f.Data[done:])
	return out.String()
}

func (p Placeholder) length() int { return len(p.Name) + len("{{}}") }
