package markdown_test

import (
	"flag"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"
	"pgregory.net/rapid"

	"github.com/clawup/clawup/internal/markdown"
)

// ticks lets a raw string hold backticks, written as apostrophes.
func ticks(s string) string { return strings.ReplaceAll(s, "'", "`") }

func check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	require.NoError(t, flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			property(t)
		}
	})
}

var ordinary = ticks(`#### Criteria

- [x] Adds **two** numbers, see 'a || b'
- [ ] Is *quick*

3. First

   '''suggestion
   	if a < b && c { // <!-- kept --> @ada github.com/clawup
   '''
4. Second

> Quoted

| Case | Result |
| --- | --- |
| one | 'two' |

'''suggestion
'''`)

func TestOrdinaryMarkdownStaysAsItIs(t *testing.T) {
	assert.Equal(t, ordinary, markdown.Visible("\ufeff"+strings.ReplaceAll(ordinary, "\n", "\r\n")))
	assert.Equal(t, ordinary, markdown.Safe(ordinary, 1000))
}

// Each of these shows the word seen, and hides the word HIDDEN.
var hidingPlaces = []string{
	"seen <!-- HIDDEN -->", "<!--\n\nHIDDEN\n\n-->\nseen", "<div>seen<!--\n\nHIDDEN\n\n<div>--></div>", "<?x HIDDEN ?>\nseen", "seen <![CDATA[HIDDEN]]>",
	"seen ![HIDDEN](a.png 'HIDDEN')", "seen ![HIDDEN *HIDDEN*][i]\n\n[i]: a.png", `seen <img alt="a > HIDDEN">`,
	`[seen](https://a.invalid/HIDDEN "HIDDEN")`, "seen [](HIDDEN)", "[HIDDEN]: # (HIDDEN)\n\nseen", "[^HIDDEN]: HIDDEN\n\nseen",
	`<span title="HIDDEN" HIDDEN=1>HIDDEN</span>seen`, `<p style="display: none">HIDDEN</p>seen`, "<HIDDEN>seen</HIDDEN>", "<video>HIDDEN</video>seen",
	"```HIDDEN HIDDEN\nseen\n```", "```mermaid\n%% HIDDEN\n```\nseen", `seen $\phantom{HIDDEN}$`, "| a |\n| - |\n| seen | HIDDEN |",
	"<pre>seen<!-- HIDDEN --></pre>", "<details><summary>a</summary>seen</details>", "se\u200b&#x202e;\U000e0048\ufe01\u3164en", "`se\u2066en`",
}

func TestVisible_HidesWhatAReaderCannotSee(t *testing.T) {
	check(t, func(t *rapid.T) {
		var blocks []string
		places := rapid.SliceOfN(rapid.SampledFrom(hidingPlaces), 1, 4).Draw(t, "places")
		for _, place := range places {
			in := rapid.SampledFrom([][2]string{{}, {"> ", "> "}, {"- ", "  "}, {"1. > ", "   > "}}).Draw(t, "container")
			blocks = append(blocks, in[0]+strings.ReplaceAll(place, "\n", "\n"+in[1]))
		}
		got := markdown.Visible(strings.Join(blocks, "\n\nand\n\n"))
		assert.NotContains(t, strings.ToUpper(got), "HIDDEN")
		assert.Equal(t, len(places), strings.Count(got, "seen"), got)
	})
	assert.NotContains(t, markdown.Visible(strings.Repeat("<div>", 1000)+"<!-- HIDDEN -->"), "HIDDEN")
}

func TestVisibleQuotes_HidesOnlyWhatIsQuoted(t *testing.T) {
	own := []string{"See [the spec](https://a.invalid/x) for List<T>.", "```sh\n> echo <b>\n```", "| a |\n| - |\n| <!-- mine --> |"}
	check(t, func(t *rapid.T) {
		var blocks, kept []string
		for _, place := range rapid.SliceOfN(rapid.SampledFrom(hidingPlaces), 1, 4).Draw(t, "places") {
			in := rapid.SampledFrom([][2]string{{"> ", "> "}, {"1. > ", "   > "}}).Draw(t, "container")
			kept = append(kept, rapid.SampledFrom(own).Draw(t, "own"))
			blocks = append(blocks, in[0]+strings.ReplaceAll(place, "\n", "\n"+in[1]), kept[len(kept)-1])
		}
		got := markdown.VisibleQuotes(strings.Join(blocks, "\n\n"))
		assert.NotContains(t, strings.ToUpper(got), "HIDDEN")
		assert.Equal(t, len(kept), strings.Count(got, "seen"), got)
		for _, text := range kept {
			assert.Contains(t, got, text)
		}
	})
}

func TestSafe_ShowsWhatItDisarms(t *testing.T) {
	for written, want := range map[string]string{
		"Ask @ada about #1":                          "Ask @_ada about \\#_1",
		"/clawup apply":                              "/_clawup apply",
		"<!-- clawup:test -->":                       "'''\n<!-- _clawup:test -->\n'''",
		"A List<String>, ![a](https://a.invalid/x)":  "A List'<String>', (image)",
		"[docs](https://a.invalid) or www.a.example": "docs ('https://a.invalid') or 'www.a.example'",
		"# Title\n'''go\nopen":                       "#### Title\n\n'''go\nopen\n'''",
		"'''mermaid\na\n'''":                         "'''\na\n'''",
	} {
		assert.Equal(t, strings.ReplaceAll(ticks(want), "_", "\u200b"), markdown.Safe(ticks(written), 1000))
	}
	assert.Equal(t, ticks(`a \| b one; two 'x │ y'`), markdown.SafeCell(ticks("a | b\n- one\n- two\n'''\nx |\ny\n'''"), 1000))
	assert.NotContains(t, markdown.Safe("```suggestion\n"+strings.Repeat("line\n", 100)+"```", 100), "suggestion")
}

var (
	pieces = []string{
		"\n", "\n", "\n\n", "\r", " ", "    ", "\t", "a", "é", "\xff", "`", "`", "``", "```", "~~~", "*", "**", "_", "\\", "|", "| a |\n| - |\n", ":-", "- ", "1. ", "> ", "# ", "=",
		"@ada", "`@ada`", "`@ada|`", "&#64;ada", "&#10;", "&#96;", "\u200b", "\n/clawup stop", "/claw\u200bup", "<!-- clawup:x -->", "<!--", "<img src=a>", "</details>", "<", ">",
		"![a](b)", "[", "]", "(", ")", "[a]: b", "[x] ", "https:", "//a.invalid", "www.", "$",
	}
	code = regexp.MustCompile(`(?s)<code[^>]*>.*?</code>`)
	tags = regexp.MustCompile(`</?(p|h[456]|ul|ol|li|blockquote|pre|em|strong|table|thead|tbody|tr|th|td|input|hr|br)\b[^>]*>`)
)

// harmless renders a comment, fails if that does more than show text, and returns the page.
func harmless(t require.TestingT, comment string) string {
	var page strings.Builder
	parser := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	require.NoError(t, parser.Convert([]byte(comment), &page))
	assert.NotRegexp(t, `<|@\w|://`, tags.ReplaceAllString(code.ReplaceAllString(page.String(), " "), " "), comment)
	assert.NotRegexp(t, `(?m)^[\s>]*/clawup|<!--\s*clawup`, comment)
	assert.True(t, utf8.ValidString(comment))
	return page.String()
}

func TestSafe_AnyTextIsHarmlessBoundedAndEnds(t *testing.T) {
	check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 6, 40).Draw(t, "text"), "")
		limit := rapid.SampledFrom([]int{0, 10, 60, 5000, 5000}).Draw(t, "limit")
		safe, cell := markdown.Safe(text, limit), markdown.SafeCell(text, limit)
		assert.LessOrEqual(t, max(len(safe), len(cell)), limit)
		assert.True(t, strings.HasSuffix("\n"+harmless(t, safe+"\n\nend"), "\n<p>end</p>\n"), safe)
		page := harmless(t, "| a | b |\n| - | - |\n| "+cell+" | end |\n")
		assert.Equal(t, []int{2, 1}, []int{strings.Count(page, "<td>"), strings.Count(page, "<td>end</td>")}, cell)
	})
}
