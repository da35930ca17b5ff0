package docs_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fake/manual"
)

var (
	repo     = os.DirFS("..")
	isSource = regexp.MustCompile(`(\.(go|sh|ya?ml|service)|^Makefile|^Dockerfile)$`).MatchString
)

// sources returns the text of the program, its tests and what ships beside it, by path.
func sources(t *testing.T) map[string]string {
	texts := map[string]string{}
	for _, top := range []string{"cmd", "internal", "action", "action.yml", "deploy", "Dockerfile", "Makefile"} {
		require.NoError(t, fs.WalkDir(repo, top, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || !isSource(name) || strings.Contains(name, "/testdata/") {
				return err
			}
			text, err := fs.ReadFile(repo, name)
			texts[name] = string(text)
			return err
		}))
	}
	return texts
}

func isProduct(name string) bool {
	return !strings.HasSuffix(name, "_test.go") && !strings.HasPrefix(name, "internal/fake/")
}

func TestLinks_LeadToAFileAndAHeading(t *testing.T) {
	anchors := map[string][]string{}
	pages := manual.Pages(t, repo)
	for _, page := range pages {
		anchors[page.Path] = page.Anchors
	}
	check := func(from, file, anchor string) {
		_, err := fs.Stat(repo, file)
		if assert.NoError(t, err, from) && anchor != "" {
			assert.Contains(t, anchors[file], anchor, "%s links to %s", from, file)
		}
	}
	for _, page := range pages {
		for _, link := range page.Links {
			switch file, anchor, _ := strings.Cut(link, "#"); {
			case strings.Contains(file, "://"):
			case file == "":
				check(page.Path, page.Path, anchor)
			default:
				check(page.Path, path.Join(path.Dir(page.Path), file), anchor)
			}
		}
	}
	mention := regexp.MustCompile(`[\s(](docs/[\w-]+\.md)(?:#([\w-]+))?`)
	for name, text := range sources(t) {
		if isProduct(name) && strings.Contains(text, "docs/") {
			for _, match := range mention.FindAllStringSubmatch(text, -1) {
				check(name, match[1], match[2])
			}
		}
	}
}

func TestReadme_ListsEveryPageAndNamesNoAddress(t *testing.T) {
	readme := manual.Read(t, repo, "README.md")
	for _, page := range manual.Pages(t, repo) {
		assert.True(t, page.Path == readme.Path || strings.Contains(readme.Text, "]("+page.Path+")"), "README.md does not list %s", page.Path)
	}
	assert.Empty(t, regexp.MustCompile(`\w+://\S+`).FindAllString(readme.Text, -1), "nothing is published, so no address can be right")
}
