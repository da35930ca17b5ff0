package command

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/clawup/clawup/internal/flow"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"Hi\r\n/clawup Restart `eng`\n", "> /clawup apply\n\n<details>\n\n/clawup stop a\n", "\v/ClAwup", "\u00a0/clawup ask eng why?\n/clawup plan"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		found, starts := parse(body)
		for _, words := range found {
			assert.True(t, utf8.ValidString(words) && !strings.ContainsAny(words, "\r\n") && len(words) < maxWords*(maxWord+1))
		}
		for _, start := range starts {
			assert.True(t, strings.EqualFold(flow.Tidy(body)[start:][:len(trigger)], trigger))
			questionIn(body, start)
		}
		for _, prefix := range []string{"> ", "    "} {
			quoted, _ := parse(prefix + strings.ReplaceAll(flow.Tidy(body), "\n", "\n"+prefix))
			assert.Empty(t, quoted, "a quoted command never runs")
		}
	})
}
