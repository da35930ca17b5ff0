package plan_test

import (
	"flag"
	"fmt"
	"os"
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

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	"github.com/clawup/clawup/internal/plan"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func seeded(t *testing.T) {
	t.Helper()
	require.NoError(t, flag.Set("rapid.seed", "1"))
}

var (
	codeElement = regexp.MustCompile(`(?s)<code[^>]*>.*?</code>`)
	tag         = regexp.MustCompile(`</?\w+`)
)

// outline parses a comment as GitHub does, and returns its tags and its text outside code.
func outline(t require.TestingT, comment string) (tags []string, prose string) {
	var page strings.Builder
	parser := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	require.NoError(t, parser.Convert([]byte(comment), &page))
	prose = codeElement.ReplaceAllString(page.String(), "<code></code>")
	return tag.FindAllString(prose, -1), prose
}

func TestMarkdown_OfAMixedChange(t *testing.T) {
	base := small.Append(manifest, "  - preset: pm\n  - preset: tester\n")
	head := small.Append("eng/SOUL.md", "Be brief.\n").Append(engYAML, "plugins: [telegram]\n").
		Append(manifest, "  - {preset: tester, instanceType: cpx32}\n  - identity: ./ops\n").
		With("ops/identity.yaml", fakefleet.Identity("ops")).With("ops/HEARTBEAT.md", "- Check the backups.\n")
	got := between(t, base, head).Markdown(plan.MarkdownOptions{Commit: "0123abc", Limit: 65536})
	if *update {
		require.NoError(t, os.WriteFile("testdata/mixed.md", []byte(got), 0o644))
	}
	want, err := os.ReadFile("testdata/mixed.md")
	require.NoError(t, err)
	assert.Equal(t, string(want), got)
}

func TestMarkdown_RepoTextStaysText(t *testing.T) {
	comment := func(text string) string {
		name := strings.Map(func(r rune) rune { return map[bool]rune{true: '_', false: r}[strings.ContainsRune("/\\\n\r", r)] }, text)
		head := small.Append("eng/SOUL.md", text+"\nThe end.\n").With("eng/x"+name, "x\n").
			Append(manifest, fmt.Sprintf("    displayName: %q\n%q: x\n", "x"+text, "unknown "+text))
		p := between(t, small, head)
		require.NoError(t, p.Problems.Err())
		return p.Markdown(plan.MarkdownOptions{Limit: 65536})
	}
	want, _ := outline(t, comment("plain"))
	pieces := []string{
		"````", "`", "\n", "\r", "\n\n", "</details>", "</code>", "<img src=x>", "<!--", "@acme/all", " @someone", "|", `\`, "#1", "# ", "- ", "1. ",
		"**", "_", "~~", "[a](http://example.com)", "www.example.com", "a@example.com", "&#64;x", "$x$", "    ", "===",
	}
	seeded(t)
	rapid.Check(t, func(rt *rapid.T) {
		got, prose := outline(rt, comment(strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 8).Draw(rt, "pieces"), "")))
		assert.Equal(rt, want, got)
		assert.NotRegexp(rt, `@\w|#\d`, prose)
	})
}

func TestMarkdown_FitsAnyFleetAndSaysWhatItCut(t *testing.T) {
	base := fakefleet.Repo{manifest: fakefleet.Header + "agents:\n"}
	for i := range 200 {
		base[manifest] += fmt.Sprintf("  - identity: ./a%d\n", i)
		base[fmt.Sprintf("a%d/identity.yaml", i)] = fakefleet.Identity(fmt.Sprint("a", i))
		base[fmt.Sprintf("a%d/SOUL.md", i)] = "x\n"
	}
	head := base.With("README.md", "x")
	for i := range 200 {
		head[fmt.Sprintf("a%d/SOUL.md", i)] = strings.Repeat(fmt.Sprint("日本語のテキスト😀 ```", i, "\n"), 20+i*5)
		head[fmt.Sprintf("a%d/identity.yaml", i)] += fmt.Sprintf("model: anthropic/%s%d\nrequiredSecrets: [key]\n", strings.Repeat("é", 100), i)
	}
	p := between(t, base.Append(manifest, "  - {preset: pm, name: zz-leaver}\n"), head)

	for _, limit := range []int{4096, 20_000, 65_536} {
		comment := p.Markdown(plan.MarkdownOptions{Commit: strings.Repeat("a", 40), Limit: limit})
		assert.LessOrEqual(t, len(comment), limit)
		assert.True(t, utf8.ValidString(comment))
		_, prose := outline(t, comment)
		assert.Contains(t, prose, "1 agent to retire, 200 to update")
		assert.Contains(t, comment, "**Retire** `zz-leaver`")
		assert.Regexp(t, `Cut to fit a comment:.*\d+ diffs`, prose, "outside any code block")
		assert.Equal(t, strings.Count(prose, "<details>"), strings.Count(prose, "</details>"))
	}
}
