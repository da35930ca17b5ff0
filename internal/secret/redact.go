package secret

import (
	"cmp"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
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
type Redactor struct{ values *strings.Replacer }

// NewRedactor masks each value as it is, line by line, and as JSON and URLs escape it.
func NewRedactor(values ...string) Redactor {
	var forms []string
	for _, v := range values {
		quoted, _ := json.Marshal(v) // a string always marshals
		forms = append(forms, v, string(quoted[1:len(quoted)-1]), url.QueryEscape(v))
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
	return Redactor{strings.NewReplacer(pairs...)}
}

// IsToken reports whether what should be the name of a secret is its value. A name such as github_pat_docs is none.
func IsToken(name string) bool {
	const shortestToken = 30
	token := knownToken.FindString(name)
	return len(token) >= shortestToken && strings.ContainsAny(token, "0123456789")
}

// Redact returns text without its secrets.
func (r Redactor) Redact(text string) string {
	if r.values != nil {
		text = r.values.Replace(text)
	}
	if strings.Contains(text, "://") {
		text = urlUserinfo.ReplaceAllStringFunc(text, func(match string) string {
			scheme, _, _ := strings.Cut(match, "://")
			return scheme + "://" + Mask + "@"
		})
	}
	return knownToken.ReplaceAllLiteralString(text, Mask)
}
