package original

import (
	"iter"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// parse returns a document with one node, which is null if the text is not YAML.
func parse(text string) *yaml.Node {
	var doc yaml.Node
	if yaml.Unmarshal([]byte(text), &doc) != nil || len(doc.Content) == 0 {
		return &yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{{}}}
	}
	return &doc
}

func encode(value any) string {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	_ = encoder.Encode(value) // what was read from YAML can be written as YAML
	return text.String()
}

func scalar(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

// pairs yields the keys and values of a map. Any other node, and nil, has none.
func pairs(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; n != nil && n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
			if !yield(n.Content[i], n.Content[i+1]) {
				return
			}
		}
	}
}

func pair(n *yaml.Node, name string) (key, value *yaml.Node) {
	for key, value := range pairs(n) {
		if key.Value == name {
			return key, value
		}
	}
	return nil, nil
}

func get(n *yaml.Node, name string) *yaml.Node {
	_, value := pair(n, name)
	return value
}

func value(n *yaml.Node, name string) string {
	if found := get(n, name); found != nil {
		return found.Value
	}
	return ""
}

// take removes a key from a map, and returns its value or nil.
func take(n *yaml.Node, name string) *yaml.Node {
	key, value := pair(n, name)
	if i := slices.Index(n.Content, key); i >= 0 {
		n.Content = slices.Delete(n.Content, i, i+2)
	}
	return value
}

// insert adds a key to a map before another, or at the end if that is not there.
func insert(n *yaml.Node, name string, value *yaml.Node, before string) {
	i := len(n.Content)
	if key, _ := pair(n, before); key != nil {
		i = slices.Index(n.Content, key)
	}
	n.Content = slices.Insert(n.Content, i, scalar(name), value)
}

// unquote gives what was read from JSON the usual look of YAML.
func unquote(n *yaml.Node) {
	// The encoder damages a block of text that starts with white space.
	if n.Value == strings.TrimLeft(n.Value, " \t\r\n") {
		n.Style = 0
	}
	for _, child := range n.Content {
		unquote(child)
	}
}
