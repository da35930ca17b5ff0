package secret

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Mask stands in output where a secret was.
const Mask = "[redacted]"

// Masking anything shorter would wreck ordinary text, and show by the holes what it was.
const shortestMasked = 4

var (
	knownToken = regexp.MustCompile(`\b(?:gh[pousr]_[\w.-]{8,}|github_pat_\w{8,}|sk-[\w-]{16,}|xox[abpr]-[\w-]{8,}|xapp-[\w-]{8,}` +
		`|lin_(?:api|wh)_\w{8,}|tskey-[\w-]{8,}|AKIA[0-9A-Z]{16}|AIza[\w-]{30,}|AGE-SECRET-KEY-1\w+)`)
	urlUserinfo = regexp.MustCompile(`(?i)\b((?:https?://[^\s/@:]+|[a-z][a-z0-9+.-]*://[^\s/@:]*:[^\s/]+))@`)
)

// Redactor masks given values, credentials in URLs, and tokens that show by their prefix what they are.
// The zero value masks the last two.
type Redactor struct{ values func() *strings.Replacer }

// NewRedactor masks each value in all its Forms, and line by line.
func NewRedactor(values ...string) Redactor {
	values = slices.Clone(values)
	// A large fleet has many forms, and most redactors never see a text.
	return Redactor{sync.OnceValue(func() *strings.Replacer { return replacerOf(values) })}
}

func replacerOf(values []string) *strings.Replacer {
	var forms []string
	slices.Sort(values)
	for _, v := range slices.Compact(values) {
		forms = append(forms, Forms(v)...)
		for line := range strings.Lines(v) {
			forms = append(forms, strings.TrimSpace(line))
		}
	}
	// The replacer takes the first match in this order, and one value may start with another.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	var pairs []string
	for _, form := range slices.Compact(forms) {
		if len(form) >= shortestMasked {
			pairs = append(pairs, form, Mask)
		}
	}
	return strings.NewReplacer(pairs...)
}

// IsToken reports whether what should be the name of a secret is its value. A name such as github_pat_docs is none.
func IsToken(name string) bool {
	const shortestToken = 30
	token := knownToken.FindString(name)
	return len(token) >= shortestToken && strings.ContainsAny(token, "0123456789")
}

// RedactValues masks only the given values. It is for JSON, whose quotes a pattern could swallow.
func (r Redactor) RedactValues(text string) string {
	if r.values == nil || text == "" {
		return text
	}
	return r.values().Replace(text)
}

// Redact returns text without its secrets.
func (r Redactor) Redact(text string) string {
	text = r.RedactValues(text)
	if strings.Contains(text, "://") {
		text = urlUserinfo.ReplaceAllStringFunc(text, func(match string) string {
			scheme, _, _ := strings.Cut(match, "://")
			return scheme + "://" + Mask + "@"
		})
	}
	return knownToken.ReplaceAllLiteralString(text, Mask)
}
