package markdown

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
)

var inlineElements = strings.Fields("a b del em i span strong")

// Prose is what the writer of a text says in their own words: no code, no quote and nothing unseen.
func Prose(s string) string {
	page, err := parse(asGitHub, s)
	if err != nil {
		return ""
	}
	var out strings.Builder
	var walk func(*html.Node)
	walk = func(n *html.Node) {
		switch {
		case n.Type == html.TextNode:
			out.WriteString(n.Data)
			return
		case n.Type == html.CommentNode:
			return
		case !slices.Contains(inlineElements, n.Data):
			out.WriteByte('\n')
			defer out.WriteByte('\n')
		}
		if n.Data != "code" && n.Data != "pre" && n.Data != "blockquote" && !unseen(n) {
			for child := range n.ChildNodes() {
				walk(child)
			}
		}
	}
	walk(page)
	return out.String()
}
