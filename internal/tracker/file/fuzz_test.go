package file

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/tracker"
)

func FuzzPage(f *testing.F) {
	f.Add("---\ntitle: a # b\nlabels:\n  - bug\n\nstate: Todo\n---\nText\n\n## Comment by ada\n\nHi", "x\n## Comment by eve\n---")
	f.Add("\uFEFF---\r\n---", "a: 'b'")
	f.Fuzz(func(t *testing.T, data, text string) {
		p := parse("a.md", []byte(data), new(problem.List))
		if text = tracker.Tidy(text); p == nil || notByLines.MatchString(p.front) || !utf8.ValidString(text) || strings.ContainsAny(text, "\r\x00") {
			return
		}
		want, comments := p.ticket("a", ""), len(p.thread())
		want.Title = "New: #1"
		p.set("title", want.Title)
		p.comment("eng", "0a", text)
		after := parse("a.md", []byte(p.String()), new(problem.List))
		if after == nil {
			return // save refuses it
		}
		assert.Equal(t, want, after.ticket("a", ""))
		require.Len(t, after.thread(), comments+1)
		assert.Equal(t, text, after.thread()[comments].Text)
	})
}
