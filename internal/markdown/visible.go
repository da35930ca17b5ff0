package markdown

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	rendering "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"golang.org/x/net/html"
)

var asGitHub = goldmark.New(countMarks, goldmark.WithExtensions(extension.GFM, extension.Footnote), goldmark.WithRendererOptions(rendering.WithUnsafe()))

// Visible is what a reader of a comment on GitHub can see, as text for a model. Code, lists, quotes, tables and folded details stay.
// Comments, attributes, alt text, the targets and titles of links, unused definitions, the source of diagrams
// and characters with no shape go. The result is not escaped: do not post it, or pass it through again.
// Cut a text only afterwards, since half of an image is shown as it is written.
func Visible(s string) string {
	page, err := parse(asGitHub, s)
	if err != nil {
		return "(This text is too intricate to be read.)"
	}
	return style{}.write(page, "\n\n")
}

// VisibleTitle is Visible for a title, which is no Markdown: the page shows <select> as it is written.
func VisibleTitle(s string) string { return shown(s) }

var (
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	mayQuote = regexp.MustCompile(`(?:^\x{feff}?|[\r\n])[ \t\d.)*+-]*>`)
)

// VisibleQuotes passes each block that holds a quote through Visible, and leaves the rest as it is written.
// A quoted reply copies what another person hid, and whoever quotes it cannot see that on the page.
func VisibleQuotes(s string) string {
	if !mayQuote.MatchString(s) { // so that a writer's pasted log is never too intricate
		return s
	}
	document, source, err := blocksOf(asGitHub, s)
	if err != nil {
		return Visible(s)
	}
	var out strings.Builder
	done, quoting := 0, false
	copyUpTo := func(end int) {
		if part := string(source[done:end]); quoting {
			out.WriteString(Visible(part) + "\n\n")
		} else {
			out.WriteString(part)
		}
		done = end
	}
	for block := document.FirstChild(); block != nil; block = block.NextSibling() {
		if block.Pos() > done {
			copyUpTo(max(done, bytes.LastIndexByte(source[:block.Pos()], '\n')+1))
			quoting = false
		}
		quoting = quoting || quotes(block)
	}
	copyUpTo(len(source))
	return out.String()
}

func quotes(n ast.Node) bool {
	for child := n.FirstChild(); child != nil; child = child.NextSibling() {
		if child.Type() == ast.TypeBlock && quotes(child) {
			return true
		}
	}
	return n.Kind() == ast.KindBlockquote
}

// blocksOf returns the syntax tree of s, and the text that its positions are in.
func blocksOf(dialect goldmark.Markdown, s string) (ast.Node, []byte, error) {
	source := lineEnds.Replace(strings.TrimPrefix(strings.ToValidUTF8(s, "\ufffd"), "\ufeff"))
	if padsTables(source) || opensTooMuch.MatchString(source) {
		return nil, nil, errIntricate
	}
	counted, state, data := &marks{}, parser.NewContext(), []byte(source)
	state.Set(marksKey, counted)
	document := dialect.Parser().Parse(text.NewReader(data), parser.WithContext(state))
	if counted.lostLinks || repeatsLinks(document, len(data)) {
		return nil, nil, errIntricate
	}
	return document, data, nil
}

// parse goes by way of HTML, since only that shows where a comment or a tag that starts in one block ends.
func parse(dialect goldmark.Markdown, s string) (*html.Node, error) {
	document, data, err := blocksOf(dialect, s)
	if err != nil {
		return nil, err
	}
	var page bytes.Buffer
	if err := dialect.Renderer().Render(&page, data, document); err != nil {
		return nil, err
	} else if reopensTags(string(data), page.String()) {
		return nil, errIntricate
	}
	root, err := html.Parse(&page)
	if err == nil && indents(root) > mostIndents {
		return nil, errIntricate
	}
	return root, err
}

// shown drops the characters that have no shape.
func shown(s string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
			return -1
		}
		return r
	}, s)
}

var (
	// GitHub removes these with their content, or a browser does not show it.
	unseenElements = strings.Fields("audio canvas datalist dialog head iframe math noembed noframes noscript object plaintext rp script select style svg template textarea title video xmp")
	// GitHub draws the code blocks of these languages, and does not show their source.
	drawnLanguages = []string{"geojson", "math", "mermaid", "stl", "topojson"}
	unseenStyle    = regexp.MustCompile(`(?i)display\s*:\s*none|visibility\s*:\s*hidden`)
	unseenFormula  = regexp.MustCompile(`\$+[^$]*\\([hv]?phantom|(text)?color|[lrc]lap|smash|style|[Tt]iny)\b[^$]*\$+`)
)

func unseen(n *html.Node) bool {
	return slices.Contains(unseenElements, n.Data) || has(n, "hidden") || unseenStyle.MatchString(attribute(n, "style")) ||
		attribute(n, "role") == "doc-backlink"
}

func has(n *html.Node, key string) bool {
	return slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == key })
}

func attribute(n *html.Node, key string) string {
	for _, a := range n.Attr {
		if a.Key == key {
			return a.Val
		}
	}
	return ""
}
