// Package manual stands in for the reader: it gives tests the pages of the manual, parsed. docs/contributing.md says what they check.
package manual

import (
	"bytes"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// Page is one Markdown file.
type Page struct {
	Path, Text string // the path is from the top of the repo
	Blocks     []Block
	Links      []string
	Anchors    []string // of its headings, as GitHub makes them
	Spans      []string // its inline code
}

// Block is a code block.
type Block struct {
	Place, Language, Text string
	Notes                 []string // each <!-- test: NOTE --> since the block before
}

var (
	note       = regexp.MustCompile(`<!-- test: (.*?) -->`)
	notInSlugs = regexp.MustCompile(`[^\pL\pN _-]`)
)

// Pages returns the README, the changelog and all of docs.
func Pages(t testing.TB, repo fs.FS) (pages []Page) {
	t.Helper()
	paths, err := fs.Glob(repo, "docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range append(paths, "README.md", "CHANGELOG.md") {
		pages = append(pages, Read(t, repo, path))
	}
	return pages
}

// Read returns one page.
func Read(t testing.TB, repo fs.FS, path string) Page {
	t.Helper()
	source, err := fs.ReadFile(repo, path)
	require.NoError(t, err)
	page := Page{Path: path, Text: string(source)}
	var notes []string
	root := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	require.NoError(t, ast.Walk(root, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := node.(type) {
		case *ast.HTMLBlock:
			for _, match := range note.FindAllSubmatch(n.Lines().Value(source), -1) {
				notes = append(notes, string(match[1]))
			}
		case *ast.FencedCodeBlock:
			place := fmt.Sprintf("%s:%d", path, bytes.Count(source[:n.Lines().At(0).Start], []byte("\n")))
			page.Blocks = append(page.Blocks, Block{place, string(n.Language(source)), string(n.Lines().Value(source)), notes})
			notes = nil
		case *ast.Heading:
			slug := notInSlugs.ReplaceAllString(strings.ToLower(string(n.Lines().Value(source))), "")
			page.Anchors = append(page.Anchors, strings.ReplaceAll(slug, " ", "-"))
		case *ast.Link:
			page.Links = append(page.Links, string(n.Destination))
		case *ast.Image:
			page.Links = append(page.Links, string(n.Destination))
		case *ast.CodeSpan:
			var span []byte
			for child := n.FirstChild(); child != nil; child = child.NextSibling() {
				span = append(span, child.(*ast.Text).Value(source)...)
			}
			page.Spans = append(page.Spans, string(span))
		}
		return ast.WalkContinue, nil
	}))
	require.Empty(t, notes, "%s ends with notes that belong to no block", path)
	return page
}

// Note returns the rest of the block's note that starts with prefix.
func (b Block) Note(prefix string) (string, bool) {
	for _, note := range b.Notes {
		if rest, ok := strings.CutPrefix(note, prefix); ok {
			return rest, true
		}
	}
	return "", false
}
