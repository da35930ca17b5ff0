// Package leak searches what a test has made for its secrets. It owes nothing to the redactor, which is what it judges.
package leak

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// Anything shorter would be found by chance.
const shortest = 12

// Printed is each value as careless programs print it.
func Printed(values ...string) (text string) {
	for _, value := range values {
		text += fmt.Sprintf("%s %s %x %s ", value, url.PathEscape(value), value, base64.StdEncoding.EncodeToString([]byte("x:"+value)))
	}
	return text
}

func spellings(value string) []string {
	all := []string{value, url.QueryEscape(value), url.PathEscape(value), hex.EncodeToString([]byte(value))}
	for shift := range 3 {
		rest := value[shift:]
		all = append(all, base64.StdEncoding.EncodeToString([]byte(rest[:len(rest)/3*3])))
	}
	return all
}

// Find has a line for each value that is in a place, plain or encoded. It looks through the escapes of Markdown, HTML and JSON.
// names is by value, and texts by place.
func Find(names, texts map[string]string) string {
	var found []string
	for place, text := range texts {
		text = strings.ReplaceAll(text, "&#39;", "'")
		for _, escape := range []string{`\u200b`, "\u200b", `\`} {
			text = strings.ReplaceAll(text, escape, "")
		}
		for value, name := range names {
			if len(value) < shortest {
				continue
			}
			for _, spelling := range spellings(value) {
				if at := strings.Index(text, spelling); at >= 0 {
					found = append(found, fmt.Sprintf("%s is in %s: %q", name, place, text[max(0, at-150):at+len(spelling)]))
					break
				}
			}
		}
	}
	slices.Sort(found)
	return strings.Join(found, "\n")
}

// In is Find for one text.
func In(text string, values ...string) string {
	names := map[string]string{}
	for i, value := range values {
		names[value] = fmt.Sprint("value ", i+1)
	}
	return Find(names, map[string]string{"the text": text})
}
