package command

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/secret"
)

const (
	trigger = "/clawup"
	// A job keeps no more of a comment than this. No command takes as many words, so a cut never makes one valid.
	maxWords, maxWord = 4, 80
	// Some Markdown takes seconds to parse at full length, and anyone can send it. So a command must start within this
	// many bytes, and as many again are read to see where its line and its paragraph end.
	reach = 4000
)

// Markdown ends an HTML block at an empty line, but a browser goes on quoting until the closing tag.
var quotingTag = regexp.MustCompile(`(?i)<(/?)(?:blockquote|pre|code|details)[\s>]`)

// JobsFor says what an event leads to: one job for a comment with a command, and otherwise none.
func JobsFor(event github.Event) []flow.Job {
	e, ok := event.(github.Commented)
	if !ok {
		return nil
	}
	found, starts := parse(e.Body)
	if len(found) == 0 {
		return nil
	}
	job := flow.Command{Origin: e.Origin, Number: e.Number, Comment: e.Comment, By: e.By, At: e.At, Words: found[0], Several: len(found) > 1}
	if strings.HasPrefix(job.Words, askName+" ") {
		job.Question, job.Several = questionIn(e.Body, starts[0]), len(starts) > 1
	}
	return []flow.Job{job}
}

// parse returns the words of each command, and where each starts in the tidied comment. A command is a line of plain text that starts with the trigger.
func parse(body string) (found []string, starts []int) {
	body = body[:min(len(body), 2*reach)]
	if !strings.Contains(strings.ToLower(body), trigger) {
		return nil, nil
	}
	source, quoted := []byte(flow.Tidy(body)), 0
	follow := func(html []byte) {
		for _, tag := range quotingTag.FindAllSubmatch(html, -1) {
			quoted = max(0, quoted+1-2*len(tag[1]))
		}
	}
	for block := goldmark.DefaultParser().Parse(text.NewReader(source)).FirstChild(); block != nil; block = block.NextSibling() {
		if html, ok := block.(*ast.HTMLBlock); ok {
			follow(html.Lines().Value(source))
			if html.HasClosure() {
				follow(html.ClosureLine.Value(source))
			}
		}
		// The children of a quote or a list are blocks, and code, links and emphasis keep their text a level further down.
		for node := block.FirstChild(); node != nil; node = node.NextSibling() {
			switch n := node.(type) {
			case *ast.RawHTML:
				follow(n.Segments.Value(source))
			case *ast.Text:
				if words, ok := commandAt(source, n.Segment.Start); ok && quoted == 0 && n.Segment.Start < reach {
					start := n.Segment.Start + bytes.IndexByte(source[n.Segment.Start:], trigger[0]) // past a no-break space
					found, starts = append(found, words), append(starts, start)
				}
			}
		}
	}
	return slices.Compact(found), starts
}

func commandAt(source []byte, start int) (string, bool) {
	if before := bytes.TrimRight(source[:start], " \t"); len(before) > 0 && before[len(before)-1] != '\n' {
		return "", false
	}
	line, _, _ := bytes.Cut(source[start:], []byte("\n"))
	words := strings.Fields(string(line))
	if len(words) == 0 || !strings.EqualFold(words[0], trigger) {
		return "", false
	}
	words = words[1:min(len(words), 1+maxWords)]
	for i, word := range words {
		word = secret.Redactor{}.Redact(strings.Trim(word, "`"))
		words[i] = markdown.Cut(markdown.Line(strings.ToLower(word)), maxWord)
	}
	if len(words) > 2 && words[0] == askName { // the rest is its question
		words = words[:2]
	}
	return strings.Join(words, " "), true
}
