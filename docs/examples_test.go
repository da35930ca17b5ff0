package docs_test

import (
	"context"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	"github.com/clawup/clawup/internal/fake/manual"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/release"
)

const skill = "---\ndescription: An example.\n---\n"

var (
	localIdentity = regexp.MustCompile(`identity: \./([\w/-]+)`)
	localSkill    = regexp.MustCompile(`skill: ([\w-]+)`)
)

// completed returns an example with the top-level keys of base that it leaves out.
func completed(t *testing.T, example, base string) string {
	var given, rest map[string]yaml.Node
	require.NoError(t, yaml.Unmarshal([]byte(example), &given))
	require.NoError(t, yaml.Unmarshal([]byte(base), &rest))
	maps.DeleteFunc(rest, func(key string, _ yaml.Node) bool { return given[key].Kind != 0 })
	if given["provider"].Kind != 0 {
		delete(rest, "region")
		delete(rest, "instanceType")
	}
	if len(rest) == 0 {
		return example
	}
	text, err := yaml.Marshal(rest)
	require.NoError(t, err)
	return example + string(text)
}

// around returns a fleet that has the example as the file of this name, and the files that the example names.
func around(t *testing.T, name, example string) fakefleet.Repo {
	files := fakefleet.Small().Append("clawup.yaml", "templateVars: {DOCS_URL: https://docs.example.com}\n")
	switch {
	case name == "clawup.yaml":
		files[name] = completed(t, example, files[name])
		for _, match := range localIdentity.FindAllStringSubmatch(example, -1) {
			files[match[1]+"/identity.yaml"] = fakefleet.Identity(path.Base(match[1]))
		}
	case name == "clawup.lock":
		files[name] = example
	case name == "identity.yaml":
		files["eng/"+name] = completed(t, example, files["eng/"+name])
		var listed struct{ Skills []string }
		require.NoError(t, yaml.Unmarshal([]byte(example), &listed))
		for _, folder := range listed.Skills {
			if !strings.HasPrefix(folder, "clawhub:") {
				files["eng/skills/"+folder+"/SKILL.md"] = skill
			}
		}
	case name == "evals.yaml":
		files["eng/"+name] = example
		for _, match := range localSkill.FindAllStringSubmatch(example, -1) {
			files["eng/skills/"+match[1]+"/SKILL.md"] = skill
		}
	case path.Dir(name) == "plugins":
		files["eng/"+name] = example
		files["eng/identity.yaml"] += "plugins: [" + strings.TrimSuffix(path.Base(name), ".yaml") + "]\n"
	default:
		t.Fatal("start the block with the name of its file, as in `# clawup.yaml`, or put <!-- test: not run: REASON --> before it")
	}
	return files
}

// anyRemote has the folder that the examples name, in every repo.
type anyRemote struct{}

func (anyRemote) Resolve(context.Context, string, string) (fs.FS, string, error) {
	return fakefleet.Repo{"reviewer/identity.yaml": fakefleet.Identity("reviewer")}.FS(), strings.Repeat("a", 40), nil
}

func TestYAMLExamples_LoadWithNoErrorOrWarning(t *testing.T) {
	for _, page := range manual.Pages(t, repo) {
		for _, block := range page.Blocks {
			assert.NotEmpty(t, block.Language, "%s needs a language, by which tests choose it", block.Place)
			if reason, excused := block.Note("not run: "); excused {
				t.Logf("%s is not run: %s", block.Place, reason)
			} else if block.Language == "yaml" {
				t.Run(block.Place, func(t *testing.T) {
					first, _, _ := strings.Cut(block.Text, "\n")
					files := around(t, strings.TrimPrefix(first, "# "), block.Text)
					_, _, problems := release.Load(t.Context(), fleet.Tree{FS: files.FS(), Remotes: anyRemote{}}, nil)
					if warning, expected := block.Note("warns: "); expected && assert.Len(t, problems, 1) {
						assert.False(t, problems.Failed())
						assert.Contains(t, problems[0].Message, warning)
					} else {
						assert.Empty(t, problems)
					}
				})
			}
		}
	}
}

func TestMakeTargets_Exist(t *testing.T) {
	makefile, err := fs.ReadFile(repo, "Makefile")
	require.NoError(t, err)
	call := regexp.MustCompile(`(?m)^make ([\w-]+)`)
	for _, page := range manual.Pages(t, repo) {
		code := strings.Join(page.Spans, "\n") + "\n"
		for _, block := range page.Blocks {
			code += block.Text
		}
		for _, match := range call.FindAllStringSubmatch(code, -1) {
			assert.True(t, strings.Contains(string(makefile), "\n"+match[1]+":"), "%s names the target %s", page.Path, match[1])
		}
	}
}
