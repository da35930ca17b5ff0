package tracker

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

// Mark stands for the write's key within a scope, such as a kind of write and a ticket, as 24 hex digits.
func (w Write) Mark(scope ...string) string {
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%q %q", scope, w.Key)))
}

// A link definition that nothing uses, which Markdown does not show. Only the first line counts, so no text can forge or swallow it.
var markerLine = regexp.MustCompile(`^\[//\]: # \(clawup:([0-9a-f]*)\)(?:\n+|$)`)

// Marked puts a mark, which may be "", before a text.
func Marked(mark, text string) string {
	if mark == "" && !markerLine.MatchString(text) {
		return text
	}
	return Tidy("[//]: # (clawup:" + mark + ")\n\n" + text)
}

// Unmarked undoes Marked. Anyone can paste a mark, so check the author too.
func Unmarked(body string) (mark, text string) {
	body = Tidy(body)
	if found := markerLine.FindStringSubmatch(body); found != nil {
		return found[1], body[len(found[0]):]
	}
	return "", body
}

const self = "clawup"

// Name is the agent's, or clawup's.
func (w Write) Name() string { return cmp.Or(strings.ToLower(w.Agent), self) }

// AgentNamed undoes Name.
func AgentNamed(name string) string {
	if name == self {
		return ""
	}
	return name
}

var signature = regexp.MustCompile("^`([\\w.-]+)`:\n+")

// Signed says who speaks, since an account can serve several.
func (w Write) Signed(text string) string { return "`" + w.Name() + "`:\n\n" + text }

// Claim makes this a comment of clawup's, and undoes Signed.
func (c *Comment) Claim(signed string) {
	c.Own, c.Text, c.Author.CanWrite = true, signed, true
	if found := signature.FindStringSubmatch(signed); found != nil {
		c.Author.Agent, c.Text = AgentNamed(found[1]), signed[len(found[0]):]
	}
}
