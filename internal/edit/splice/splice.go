// Package splice changes one place in a YAML or JSON file, and keeps every other byte.
// It reads each result back, and refuses one that does not say exactly what was meant.
package splice

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"
)

// Path leads to a value by keys (strings) and list indexes (ints).
type Path []any

func (p Path) String() string {
	var text strings.Builder
	for _, step := range p {
		if i, ok := step.(int); ok {
			fmt.Fprintf(&text, "[%d]", i)
		} else {
			fmt.Fprint(&text, ".", step)
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}

// Map is a mapping in the order in which to write it.
type Map []Pair

// Pair is a key with a string, a bool or a Map.
type Pair struct {
	Key   string
	Value any
}

// ErrEntangled is for a change that would reach beyond its place.
var ErrEntangled = errors.New("an anchor, an alias or the layout there would make the change reach other values; make it by hand")

// Set gives a key a string, a bool or a []any of those. It adds the key, and the maps on the way to it, if they are missing.
func Set(data []byte, path Path, value any) ([]byte, error) {
	return change(data, path, func(any) any { return value }, func(f *file) (string, bool) { return f.set(path, value) })
}

// Append adds a map to the end of a list.
func Append(data []byte, path Path, item Map) ([]byte, error) {
	grow := func(old any) any {
		list, _ := old.([]any)
		return append(list, plain(item))
	}
	return change(data, path, grow, func(f *file) (string, bool) { return f.append(path, item) })
}

// Delete removes a key or a list's item, if it is there.
func Delete(data []byte, path Path) ([]byte, error) {
	shrink := func(old any) any {
		switch old := old.(type) {
		case map[string]any:
			delete(old, fmt.Sprint(path[len(path)-1]))
		case []any:
			if i, ok := path[len(path)-1].(int); ok && i < len(old) {
				return slices.Delete(old, i, i+1)
			}
		}
		return old
	}
	return change(data, path[:len(path)-1], shrink, func(f *file) (string, bool) { return f.delete(path) })
}

// Rename gives a key another name. Its place and its comment stay.
func Rename(data []byte, path Path, name string) ([]byte, error) {
	move := func(old any) any {
		if pairs, ok := old.(map[string]any); ok {
			key := fmt.Sprint(path[len(path)-1])
			pairs[name] = pairs[key]
			delete(pairs, key)
		}
		return old
	}
	return change(data, path[:len(path)-1], move, func(f *file) (string, bool) {
		s, rest := f.find(path)
		if len(rest) > 0 || s.key == nil {
			return "", false
		}
		return f.text[:f.start(s.key)] + f.inline(name, s.key.Style) + f.text[f.end(s.key):], true
	})
}

// change makes one change twice, to the values and to the text, and compares the two.
func change(data []byte, path Path, toValue func(any) any, toText func(*file) (string, bool)) ([]byte, error) {
	if !utf8.Valid(data) {
		return nil, errors.New("the file is not UTF-8; save it as UTF-8")
	}
	var doc yaml.Node
	var meant, got any
	if err := yaml.Unmarshal(data, &doc); err != nil || len(doc.Content) == 0 || doc.Decode(&meant) != nil {
		return nil, errors.New("the file is not valid YAML; `clawup validate` says why")
	}
	text, ok := toText(newFile(string(data), doc.Content[0]))
	if !ok || yaml.Unmarshal([]byte(text), &got) != nil || !reflect.DeepEqual(got, update(meant, path, toValue)) {
		return nil, fmt.Errorf("cannot change %s: %w", path, ErrEntangled)
	}
	return []byte(text), nil
}

func update(value any, path Path, change func(any) any) any {
	if len(path) == 0 {
		return change(value)
	}
	if i, ok := path[0].(int); ok {
		if list, _ := value.([]any); i < len(list) {
			list[i] = update(list[i], path[1:], change)
		}
		return value
	}
	pairs, ok := value.(map[string]any)
	if !ok {
		pairs = map[string]any{}
	}
	key := fmt.Sprint(path[0])
	pairs[key] = update(pairs[key], path[1:], change)
	return pairs
}

// plain is a value as the parser would give it.
func plain(value any) any {
	m, ok := value.(Map)
	if !ok {
		return value
	}
	pairs := map[string]any{}
	for _, p := range m {
		pairs[p.Key] = plain(p.Value)
	}
	return pairs
}
