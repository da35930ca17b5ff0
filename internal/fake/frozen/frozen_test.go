package frozen

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLostFindsARenamedKeyAndAChangedValue(t *testing.T) {
	stored := Decode[any](t, []byte(`{"same":1,"list":[{"old":"a"}],"changed":true,"short":[1,2]}`))
	read := Decode[any](t, []byte(`{"same":1,"list":[{"new":"a"}],"changed":false,"short":[1],"added":1}`))
	assert.ElementsMatch(t, []string{".list[0].old", ".changed", ".short"}, Lost(stored, read))
}

func TestManualListsEachFixtureAndATestNamesIt(t *testing.T) {
	repo := os.DirFS("../../..")
	manual, err := fs.ReadFile(repo, "docs/formats.md")
	require.NoError(t, err)
	var tests strings.Builder
	for _, pattern := range []string{"internal/*/*_test.go", "internal/*/*/formats_test.go", "internal/fake/frozen/frozen.go"} {
		names, _ := fs.Glob(repo, pattern) // the patterns are valid
		for _, name := range names {
			text, err := fs.ReadFile(repo, name)
			require.NoError(t, err)
			tests.Write(text)
		}
	}

	listed := map[string]bool{}
	for _, row := range regexp.MustCompile("(?m)^\\|.*\\| (`.*`) \\|$").FindAllSubmatch(manual, -1) {
		for name := range strings.SplitSeq(strings.ReplaceAll(string(row[1]), "`", ""), ", ") {
			name, whole := strings.CutPrefix(name, "/")
			if !whole {
				name = "testdata/formats/" + name
			}
			listed[name] = true
			assert.FileExists(t, "../../../"+name)
			assert.True(t, strings.Contains(tests.String(), path.Base(name)+`"`), "no test names %s", name)
		}
	}
	require.NoError(t, fs.WalkDir(repo, "testdata/formats", func(name string, entry fs.DirEntry, err error) error {
		assert.True(t, err != nil || entry.IsDir() || listed[name], "docs/formats.md does not list %s", name)
		return err
	}))
}
