package original

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/yamlfile"
)

// setPlugins gives the i-th agent these plugins by editing lines. It reads the result back,
// and returns the text as it was if that does not say exactly what is meant.
func setPlugins(text string, i int, wanted selection) (string, bool) {
	meant, _ := decode[fleet.Manifest](fleet.ManifestName, text)
	agents := get(parse(text).Content[0], "agents")
	if agents == nil || i >= len(agents.Content) || agents.Content[i].Kind != yaml.MappingNode || agents.Content[i].Style == yaml.FlowStyle {
		return text, false
	}
	entry, lines := agents.Content[i], strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	switch key, written := pair(entry, "plugins"); {
	case key == nil:
		first := entry.Content[0]
		lines = slices.Insert(lines, blockEnd(lines, first.Line, first.Column-1), render("plugins", wanted, first.Column-1)...)
	case written.Kind != yaml.MappingNode || written.Style == yaml.FlowStyle:
		lines = replace(lines, key, written, wanted)
	default:
		for j := len(written.Content) - 2; j >= 0; j -= 2 { // from the end, so that line numbers hold
			if name := written.Content[j]; len(meant.Agents[i].Plugins[name.Value]) == 0 && len(wanted[name.Value]) > 0 {
				lines = replace(lines, name, written.Content[j+1], wanted[name.Value])
			}
		}
	}
	edited := strings.Join(lines, "\n") + "\n"
	meant.Agents[i].Plugins = wanted
	if got, _ := decode[fleet.Manifest](fleet.ManifestName, edited); encode(got) != encode(meant) { // as text, nil and empty are one
		return text, false
	}
	return edited, true
}

func decode[T any](file, text string) (value T, problems problem.List) {
	if doc := yamlfile.Parse(file, []byte(text), &problems); doc != nil {
		doc.Decode(&value, &problems)
	}
	return value, problems
}

// replace writes a new value under a key, and keeps a comment on the key's line.
func replace(lines []string, key, old *yaml.Node, value any) []string {
	indent := key.Column - 1
	block := render(key.Value, value, indent)
	block[0] = lines[key.Line-1][:indent] + strings.TrimSpace(block[0]+" "+key.LineComment+old.LineComment)
	end := key.Line
	if len(old.Content) > 0 {
		end = blockEnd(lines, key.Line, indent+1)
	}
	return slices.Replace(lines, key.Line-1, end, block...)
}

func render(key string, value any, indent int) []string {
	// A config holds json.Numbers, which the YAML encoder would write as strings.
	asJSON, _ := json.Marshal(map[string]any{key: value})
	doc := parse(string(asJSON))
	unquote(doc)
	var lines []string
	for line := range strings.Lines(encode(doc)) {
		lines = append(lines, strings.Repeat(" ", indent)+strings.TrimSuffix(line, "\n"))
	}
	return lines
}

// blockEnd is the index after the last line, from the index start on, of a block with at least this indent.
func blockEnd(lines []string, start, indent int) int {
	end := start
	for i := start; i < len(lines); i++ {
		depth := len(lines[i]) - len(strings.TrimLeft(lines[i], " "))
		if depth >= indent && strings.TrimSpace(lines[i]) != "" {
			end = i + 1
		} else if hasContent(lines[i]) {
			break
		}
	}
	return end
}

func hasContent(line string) bool {
	line = strings.TrimSpace(line)
	return line != "" && line[0] != '#'
}

// savedAs gives text the line ends and the byte order mark of the file that it came from.
func savedAs(file []byte, text string) []byte {
	const mark = "\uFEFF"
	if bytes.Contains(file, []byte("\r\n")) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if bytes.HasPrefix(file, []byte(mark)) {
		text = mark + text
	}
	return []byte(text)
}
