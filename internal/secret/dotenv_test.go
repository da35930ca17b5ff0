package secret_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/secret"
)

func TestDotenv_RefusesAnOpenQuoteAndAHugeFile(t *testing.T) {
	for text, want := range map[string]string{
		"A=\"one\nB=\"two\"\n":       "the quote that opens A is never closed",
		"A='one'#note\nB='two'\n":    "the quote that opens A is never closed",
		"A=“one”\n":                  "A has curly quotes",
		strings.Repeat("#", 4<<20+1): "limit of 4 MiB",
	} {
		var problems problem.List
		secret.ParseDotenv(".env", []byte(text), &problems)
		assert.ErrorContains(t, problems.Err(), want)
	}
}

func FuzzDotenv(f *testing.F) {
	for _, seed := range []string{"A=1\nB='x\ny' # z\n", "export A=\"\n", "$HOME \"a\" \\n #\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		isPlain := utf8.ValidString(text) && !strings.ContainsAny(text, "\r\x00")
		for name, value := range secret.ParseDotenv(".env", []byte(text), new(problem.List)) {
			assert.True(t, secret.ValidName(name))
			assert.True(t, !isPlain || strings.Contains(text, value), "a value is as typed")
		}
		if isPlain && !strings.Contains(text, "'") {
			var problems problem.List
			assert.Equal(t, map[string]string{"A": text, "B": "b"}, secret.ParseDotenv(".env", []byte("A='"+text+"'\nB=b"), &problems))
			assert.Empty(t, problems)
		}
	})
}
