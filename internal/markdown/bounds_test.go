package markdown_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clawup/clawup/internal/fake/heap"
	"github.com/clawup/clawup/internal/markdown"
)

const largest = 64 << 10 // of a comment on GitHub

func fill(s string, size int) string { return strings.Repeat(s, size/len(s)) }

func intricate() map[string]string {
	var tags strings.Builder
	for i := range 400 {
		fmt.Fprintf(&tags, "<b a=%d>", i)
	}
	return map[string]string{
		"wide table":      fill("|a", largest/4) + "\n" + fill("|-", largest/4) + "\n" + fill("a\n", largest/2),
		"long definition": "[a]: " + fill("b", largest/2) + "\n\n" + fill("[a] ", largest/2),
		"deep quote":      fill(">", 400) + fill("a\n", largest),
		"deep list":       fill("- ", largest) + "a",
		"open links":      fill("[a](", largest),
		"nested brackets": fill("[", largest/2) + fill("]", largest/2),
		"open tags":       "<div>" + tags.String() + "</div>" + fill("<p>a", largest),
	}
}

func TestIntricateTextCostsLittle(t *testing.T) {
	for name, text := range intricate() {
		assert.Less(t, heap.MiB(func() {
			assert.Equal(t, "(This text is too intricate to be read.)", markdown.Visible(text), name)
			assert.LessOrEqual(t, len(markdown.Safe(text, largest)), largest, name)
		}), 150, name)
	}
}

func TestLongOrdinaryTextIsRead(t *testing.T) {
	for _, text := range []string{
		fill("- [a](https://a.invalid/a_b) is *good*!\n", largest),
		"| a | b |\n| - | - |\n" + fill("| [x] | y |\n", largest),
		"```\n" + fill("[a] <b c> |\n", largest) + "```\n",
		fill("snake_case ", largest) + "<!-- HIDDEN -->",
	} {
		got := markdown.Visible(text + "\nend")
		assert.Contains(t, got, "end", text[:40])
		assert.NotContains(t, got, "HIDDEN")
	}
}

func BenchmarkIntricate(b *testing.B) {
	for name, text := range intricate() {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				markdown.Visible(text)
				markdown.Safe(text, largest)
			}
		})
	}
}
