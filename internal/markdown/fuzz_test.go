package markdown_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clawup/clawup/internal/markdown"
)

func FuzzSafe(f *testing.F) {
	f.Add(ordinary, uint16(1000))
	f.Add(strings.Join(pieces, ""), uint16(200))
	for _, place := range hidingPlaces {
		f.Add(place+" @ada\n/clawup stop", uint16(500))
	}
	f.Fuzz(func(t *testing.T, text string, limit uint16) {
		safe, cell := markdown.Safe(text, int(limit)), markdown.SafeCell(text, int(limit))
		assert.LessOrEqual(t, max(len(safe), len(cell)), int(limit))
		assert.True(t, strings.HasSuffix("\n"+harmless(t, safe+"\n\nend"), "\n<p>end</p>\n"), safe)
		assert.Contains(t, harmless(t, "| a | b |\n| - | - |\n| "+cell+" | end |\n"), "<td>end</td>")
	})
}
