package adopt

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

var marks = map[string]encoding.Encoding{
	"\xef\xbb\xbf": unicode.UTF8BOM,
	"\xff\xfe":     unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
	"\xfe\xff":     unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
}

// savedLike returns text as the editor of raw would save it, where old is raw as the loader evened it out.
// A line that stays keeps its own ending, and a new one gets the usual.
func savedLike(raw []byte, old, text string) string {
	form := encoding.Nop
	for mark, marked := range marks {
		if bytes.HasPrefix(raw, []byte(mark)) {
			form = marked
		}
	}
	decoded, _ := form.NewDecoder().String(string(raw)) // these replace what is invalid, and never fail
	usual := "\n"
	if 2*strings.Count(decoded, "\r\n") > strings.Count(decoded, "\n") {
		usual = "\r\n"
	}
	lines, done := slices.Collect(strings.Lines(decoded)), 0
	next := func(upTo int) string {
		count := 0
		for range strings.Lines(old[done:upTo]) {
			count++
		}
		count = min(count, len(lines))
		taken := lines[:count]
		lines, done = lines[count:], upTo
		return strings.Join(taken, "")
	}
	var out strings.Builder
	for _, h := range hunks(old, text) {
		out.WriteString(next(h.Start) + strings.ReplaceAll(h.New, "\n", usual))
		next(h.End)
	}
	out.WriteString(next(len(old)))
	saved, _ := form.NewEncoder().String(out.String())
	return saved
}
