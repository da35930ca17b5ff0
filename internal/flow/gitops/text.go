package gitops

import (
	"fmt"
	"strings"

	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/words"
)

// sentence is a plain message as Markdown that starts with a capital. It must not start a line.
func sentence(s string) string {
	s = words.Capital(markdown.Cut(s, maxMessage))
	// Messages quote commands as Markdown does.
	parts := strings.Split(s, "`")
	if len(parts)%2 == 0 || strings.Contains(s, "``") {
		return markdown.Text(s)
	}
	var text strings.Builder
	for i, part := range parts {
		if i%2 == 1 {
			text.WriteString(markdown.Code(part))
			continue
		}
		// Text trims, and escapes what would start a block. Between two letters it does neither.
		padded := markdown.Text("x" + part + "x")
		text.WriteString(padded[1 : len(padded)-1])
	}
	return text.String()
}

// head returns the first items that fit in limit bytes when joined, leaving room to say that there are more.
func head(items []string, limit int, separator string) []string {
	room := limit - 50
	for i, item := range items {
		if room -= len(item) + len(separator); room < 0 {
			return items[:i]
		}
	}
	return items
}

// fit puts blocks one under another in at most limit bytes, and says how many it left out.
func fit(blocks []string, limit int, noun string) string {
	shown := head(blocks, limit, "\n")
	var text strings.Builder
	for _, block := range shown {
		text.WriteString(block + "\n")
	}
	if left := len(blocks) - len(shown); left > 0 {
		fmt.Fprintf(&text, "\n…and %s that did not fit.\n\n", words.Count(left, "more "+noun))
	}
	return text.String()
}

// names lists names as code on one line of about limit bytes, and says how many it left out.
func names(list []string, limit int) string {
	quoted := make([]string, len(list))
	for i, name := range list {
		quoted[i] = markdown.Code(markdown.Cut(name, 200))
	}
	return words.List(quoted, len(head(quoted, max(limit, 300), ", ")))
}

// groupBy keeps the order in which the keys first appear.
func groupBy[T any](items []T, key func(T) string) [][]T {
	var groups [][]T
	place := map[string]int{}
	for _, item := range items {
		k := key(item)
		if _, ok := place[k]; !ok {
			place[k], groups = len(groups), append(groups, nil)
		}
		groups[place[k]] = append(groups[place[k]], item)
	}
	return groups
}
