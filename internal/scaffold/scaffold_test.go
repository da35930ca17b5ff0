package scaffold_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/scaffold"
)

func TestPresetFor(t *testing.T) {
	for _, c := range [][3]string{
		{"Lead. Coordinates, reports to human.", "x", "lead"},
		{"Squad lead. Coordinates and reports.", "writer", "lead"},
		{"Lead developer", "x", "developer"},
		{"Lead generation specialist.", "x", ""},
		{"Writer for the lead", "x", "writer"},
		{"SEO analyst", "x", "seo"},
		{"Finds sources. Briefs the writer.", "fury", "researcher"},
		{"", "blog-writer", "writer"},
		{"", "x", ""},
	} {
		assert.Equal(t, c[2], scaffold.PresetFor(c[0], c[1]), c)
	}
}

func TestWithRoleKeepsRewordedText(t *testing.T) {
	text, replaced := scaffold.WithRole("# S\r\n\r\n## Your role\r\n\r\nOld, and more.\r\n", "Old.", "New.")
	assert.False(t, replaced)
	assert.Equal(t, "# S\r\n\r\n## Your role\r\n\r\nNew.\r\n\r\nOld, and more.\r\n", text)
}

func TestUntouchedSeesAnyChange(t *testing.T) {
	made := func() scaffold.Files {
		files, err := scaffold.Identity{Name: "a", Preset: "writer", Role: "Poet.", Heartbeat: true}.Files()
		require.NoError(t, err)
		return files
	}
	require.True(t, scaffold.Untouched(made(), "a", "Poet."))
	for _, name := range append(made().Paths(), ".notes") {
		files := made()
		files[name] += "# more\n"
		assert.False(t, scaffold.Untouched(files, "a", "Poet."), name)
	}
}

func TestCreateReplacesNothingAndLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "z"), []byte("mine"), 0o644))
	_, err := scaffold.Files{"a/b/c": "new", "z": "new"}.Create(dir)
	require.ErrorIs(t, err, os.ErrExist)
	assert.NoDirExists(t, filepath.Join(dir, "a"))
	kept, _ := os.ReadFile(filepath.Join(dir, "z"))
	assert.Equal(t, "mine", string(kept))
}
