package identity_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clawup/clawup/internal/identity"
)

func FuzzFill(f *testing.F) {
	f.Add("{{A}} {{{A}}} {{ A }} {{b-c}} {{-A}} {{NONE}} {{A", "$1 {{A}}")
	placeholder := regexp.MustCompile(`\{\{(A|b-c)\}\}`)
	f.Fuzz(func(t *testing.T, text, value string) {
		file, vars := identity.File{Data: text, Placeholders: identity.FindPlaceholders(text)}, map[string]string{"A": value, "b-c": value}
		assert.Equal(t, placeholder.ReplaceAllLiteralString(text, value), file.Fill(vars))
		assert.Len(t, file.Fill(vars), file.FilledSize(vars))
		for _, p := range file.Placeholders {
			assert.True(t, strings.HasPrefix(text[p.Offset:], "{{"+p.Name+"}}"))
		}
	})
}
