package leak

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Markup would act in Markdown, HTML or a workflow's log.
const Markup = "<img src=x> ![i](//x.invalid/i) </table> | ::error::x"

// Plant is text that makes a file if a shell ever reads it as code, in quotes or not.
type Plant struct {
	Text string // with Markup
	Name string // for a file, and so with no slash
	File string // the one that either makes
}

// NewPlant fails the test at its end if the plant has run.
func NewPlant(t testing.TB) Plant {
	dir, err := os.MkdirTemp("", "") // the test's own folder has too long a name for a title
	require.NoError(t, err)
	file := filepath.Join(dir, "ran")
	t.Cleanup(func() {
		assert.NoFileExists(t, file, "a shell has run planted text")
		assert.NoError(t, os.RemoveAll(dir))
	})
	code := func(path string) string { return "$(touch " + path + ") '$(touch " + path + ")' #" }
	return Plant{Text: code(file) + " " + Markup, Name: code(strings.ReplaceAll(file, "/", "${PWD:0:1}")) + " <img src=x>", File: file}
}
