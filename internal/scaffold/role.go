package scaffold

import (
	"regexp"
	"slices"
	"strings"

	"github.com/clawup/clawup/identities"
)

// otherWords are what people call the presets.
var otherWords = map[string][]string{
	"lead":       {"leader", "coordinator", "jarvis"},
	"researcher": {"research", "fury"},
	"writer":     {"copywriter", "author", "editor", "loki"},
	"seo":        {"vision"},
	"social":     {"quill"},
	"developer":  {"dev", "programmer", "coder", "friday"},
	"eng":        {"engineer"},
	"tester":     {"qa"},
}

// PresetFor chooses a preset by the job title that starts a sentence, or else by a name. It is empty if neither tells.
func PresetFor(sentence, name string) string {
	titleEnd := regexp.MustCompile(`[.,;:!(]| - | (?:who|that|which|for|of|to|with|and|on|in) `)
	for _, text := range []string{titleEnd.Split(strings.ToLower(sentence), 2)[0], name} {
		title := strings.Fields(strings.ReplaceAll(text, "-", " "))
		title = title[:min(len(title), 4)]
		// The last word says most: a lead developer develops, and a research lead leads.
		for i, word := range slices.Backward(title) {
			for _, preset := range identities.Presets {
				if (word == preset || slices.Contains(otherWords[preset], word)) && (preset != "lead" || i == len(title)-1) {
					return preset
				}
			}
		}
	}
	return ""
}

const roleHeading = "## Your role"

// WithRole returns a SOUL.md that states a role. It replaces the line that states the old one,
// and otherwise adds a line, so that no other text is lost.
func WithRole(soul, old, sentence string) (text string, replaced bool) {
	newline := "\n"
	if strings.Contains(soul, "\r\n") {
		newline = "\r\n"
	}
	lines := strings.Split(soul, newline)
	heading := slices.Index(lines, roleHeading)
	switch at := slices.Index(lines, old); {
	case slices.Contains(lines, sentence):
		return soul, true
	case at >= 0 && old != "":
		lines[at], replaced = sentence, true
	case heading >= 0:
		lines = slices.Insert(lines, heading+1, "", sentence)
	default:
		at := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "## ") })
		if at < 0 {
			lines = append(strings.Split(strings.TrimSuffix(soul, newline), newline), "")
			at = len(lines)
		}
		lines = slices.Insert(lines, at, roleHeading, "", sentence, "")
	}
	return strings.Join(lines, newline), replaced || heading < 0
}
