package yamlfile

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/clawup/clawup/internal/problem"
)

// Text returns a text file as UTF-8 with LF line ends, however its editor saved it.
func Text[T string | []byte](file string, data T, problems *problem.List) (string, bool) {
	decoded, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(data)) // these decoders replace, and never fail
	text := strings.TrimLeft(decoded, "\uFEFF")
	// A file that was converted twice has two marks, or two returns to a line.
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r\n", "\n")
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	if utf8.ValidString(text) && !strings.Contains(text, "\x00") {
		return text, true
	}
	bad := strings.IndexAny(text, "\x00\uFFFD")
	problems.Errorf(problem.At(file, text, bad), "this is not UTF-8 text; save the file as UTF-8")
	return "", false
}
