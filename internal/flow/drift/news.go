package drift

import (
	"fmt"
	"slices"

	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/words"
)

// The marks that start a line.
const bad, good, note, waiting = "❌ ", "✅ ", "📝 ", "⏸️ "

const (
	maxNamed = 10 // in one line
	maxItems = 10 // lines of one sweep or apply
)

// news merges what many hosts have in common into one line.
type news []item

type item struct {
	mark, text string
	names      []string
}

func (n *news) add(mark, name, text string) {
	i := slices.IndexFunc(*n, func(it item) bool { return it.mark == mark && it.text == text })
	if i < 0 {
		i, *n = len(*n), append(*n, item{mark: mark, text: text})
	}
	(*n)[i].names = append((*n)[i].names, name)
}

func (n news) lines() (lines []string) {
	list := func(names []string) string {
		return words.Some(names, maxNamed, func(name string) string { return markdown.Line(markdown.Cut(name, 70)) })
	}
	var rest []string
	for i, it := range n {
		// Only failures come in endless wordings.
		if i >= maxItems && it.mark == bad {
			rest = append(rest, it.names...)
			continue
		}
		lines = append(lines, it.mark+list(it.names)+": "+markdown.Line(it.text))
	}
	if rest != nil {
		lines = append(lines, fmt.Sprintf("%s%s: failed too, in other ways.", bad, list(rest)))
	}
	return lines
}
