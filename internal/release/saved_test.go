package release_test

import (
	"encoding/json"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/secret"
	taskfile "github.com/clawup/clawup/internal/tracker/file"
)

const (
	skillPath, scriptPath, taskPath = "eng/skills/a/SKILL.md", "eng/skills/a/run.sh", "tasks/a task.md"
	binary                          = "\xff\xfe\x89PNG\r\n\x00{{OWNER_NAME}}\r"
)

// everyFile has one file of each kind that clawup reads.
func everyFile(t *testing.T) fakefleet.Repo {
	secrets, err := os.ReadFile("../../testdata/secrets-v1/secrets.yaml")
	require.NoError(t, err)
	return small.
		Append("clawup.yaml", "    volumeSize: 30\n    enabled: true\n    plugins:\n      slack:\n        allowBots: false\nuserNotes: |\n  Café\n  two\n").
		Replace("eng/identity.yaml", "skills: []", "skills: [a, 'clawhub:weather'] # é").
		With("eng/evals.yaml", "evals:\n  - name: a\n    prompt: Café?\n    must: [yes]\n").
		With("clawup.lock", "# é\nversion: 1\nskills:\n  - name: weather\n    version: 1.10\n").
		With("secrets.yaml", "# é\n"+string(secrets)).
		With(skillPath, "---\nname: a\ndescription: Café\nuser-invocable: true\n---\nBody\n").
		With(scriptPath, "#!/bin/sh\necho é {{USER_NOTES}}\n").With("eng/skills/a/logo.png", binary).
		With(".env", "A=é$HOME\nB='one\n\"two\"'\n").
		With(taskPath, "---\ntitle: Café\npriority: 1\nlabels: [bug]\n---\nOne\ntwo\n\n## Comment by ada\n\nThree\n")
}

// meaning is all that clawup takes from a repo.
func meaning(t *testing.T, repo fakefleet.Repo) (string, problem.List) {
	tree := repo.FS()
	for name, f := range tree {
		if path.Ext(name) == ".sh" {
			f.Mode = 0o755
		}
	}
	f, set, problems := release.Load(t.Context(), fleet.Tree{FS: tree}, nil)
	env := secret.ParseDotenv(".env", []byte(repo[".env"]), &problems)
	top := t.TempDir()
	require.NoError(t, os.CopyFS(top, fakefleet.Repo{taskPath: repo[taskPath]}.FS()))
	board, err := taskfile.InFolder(top, "tasks")
	require.NoError(t, err)
	changes, err := board.List(t.Context(), "")
	require.NoError(t, err)
	if problems = append(problems, changes.Problems...); problems.Failed() {
		return "", problems
	}
	thread, err := board.Read(t.Context(), "a task")
	require.NoError(t, err)
	thread.URL = ""
	r := set.Releases[0]
	contents := map[string][]byte{}
	for _, f := range r.Agents[0].Files {
		contents[f.Path] = []byte(f.Data)
	}
	assert.Equal(t, binary, string(contents["skills/a/logo.png"]))
	var evals []any
	for _, e := range f.AllAgents()[0].Identity.Evals {
		evals = append(evals, e.Name, e.Prompt, e.Must[0].Text)
	}
	all, err := json.MarshalIndent([]any{r, string(r.Config), contents, evals, f.SecretFile, f.HubVersion("weather"), env, thread}, "", " ")
	require.NoError(t, err)
	return string(all), problems
}

func TestFiles_MeanTheSameHoweverTheyWereSavedOrSayWhyNot(t *testing.T) {
	t.Parallel()
	clean := everyFile(t)
	want, warnings := meaning(t, clean)
	require.NoError(t, warnings.Err())
	r, _ := render(t, clean)
	assert.Contains(t, r.Agents[0].Files, release.File{Path: "skills/a/run.sh", Data: "#!/bin/sh\necho é Café\ntwo\n\n", Executable: true})

	type change func(fakefleet.Repo, string) fakefleet.Repo
	edit := func(save func(string) string) change {
		return func(r fakefleet.Repo, name string) fakefleet.Repo { return r.With(name, save(r[name])) }
	}
	sub := func(pattern, with string) change {
		return edit(func(s string) string { return regexp.MustCompile(pattern).ReplaceAllString(s, with) })
	}
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) change {
		return edit(func(s string) string {
			encoded, err := unicode.UTF16(order, mark).NewEncoder().String(strings.ReplaceAll(s, "\n", "\r\n"))
			require.NoError(t, err)
			return encoded
		})
	}
	rename := func(to func(string) string) change {
		return func(r fakefleet.Repo, name string) fakefleet.Repo {
			r = r.With(path.Join(path.Dir(name), to(path.Base(name))), r[name])
			delete(r, name)
			return r
		}
	}
	yml := rename(strings.NewReplacer(".yaml", ".yml").Replace)
	folder := func(to string) change {
		return func(r fakefleet.Repo, name string) fakefleet.Repo {
			moved := fakefleet.Repo{}
			for name, text := range r.Replace(name, "./eng", "./my tëam/an éng") {
				moved[strings.Replace(name, "eng/", to, 1)] = text
			}
			return moved
		}
	}
	const manifest, id, evals, lock, secrets = "clawup.yaml ", "eng/identity.yaml ", "eng/evals.yaml ", "clawup.lock ", "secrets.yaml "
	const yaml, fronted = manifest + id + evals + lock + secrets, skillPath + " task "
	const all = yaml + fronted + ".env"
	for name, c := range map[string]struct {
		files  string
		change change
		cause  string // if it is refused
	}{
		"CRLF":                 {all + " " + scriptPath, sub("\n", "\r\n"), ""},
		"CR":                   {all + " " + scriptPath, sub("\n", "\r"), ""},
		"CRLF twice":           {all, sub("\n", "\r\r\n"), ""},
		"BOM":                  {all + " " + scriptPath, sub("^", "\uFEFF"), ""},
		"BOM twice":            {all, sub("^", "\uFEFF\uFEFF"), ""},
		"UTF-16":               {all + " " + scriptPath, utf16(unicode.LittleEndian, unicode.UseBOM), ""},
		"UTF-16 BE":            {all, utf16(unicode.BigEndian, unicode.UseBOM), ""},
		"UTF-16, no BOM":       {all, utf16(unicode.LittleEndian, unicode.IgnoreBOM), "save the file as UTF-8"},
		"Latin-1 accents":      {all, sub("é", "\xe9"), "save the file as UTF-8"},
		"rules":                {yaml, sub(`(?s)^.*`, "---\n\n$0---\n"), ""},
		"a version line":       {yaml, sub("^", "%YAML 1.2\n---\n"), ""},
		"an empty line first":  {fronted, sub("^", "\n"), "white space comes before the front matter"},
		"a rule first":         {".env", sub("^", "---\n"), "not NAME=value"},
		"quoted numbers":       {manifest + id + lock + secrets + "task", sub(`(?m): ([\d.]+)$`, `: "$1"`), ""},
		"yes":                  {manifest, sub("true", "Yes"), ""},
		"no":                   {manifest, sub("false", "no"), ""},
		"anchors":              {yaml + "task", sub(`(?m)^(?:(stackName|role|version|title): (.*)|(evals):((?:\n .*)+))`, "x-usual: &usual $2$4\n$1$3: *usual"), ""},
		"merged keys":          {manifest, sub(`(?s)^(.*)volumeSize: 30`, "usual: &usual {volumeSize: 30, identity: ./x}\n$1<<: *usual"), ""},
		"empty values":         {manifest + id, sub(`\z`, "hooks:\n"), ""},
		"an empty skill":       {evals, sub(`\z`, "    skill:\n    mustNot:\n"), ""},
		"an empty assignee":    {"task", sub("labels", "assignee:\nblockedBy:\nlabels"), ""},
		"a needed value empty": {manifest + id + evals + lock + secrets + skillPath, sub(`(stackName|description|prompt|version): .*`, "$1:"), "is empty"},
		"letter case":          {manifest, edit(strings.NewReplacer("hetzner", "Hetzner", "fsn1", "FSN1", "cpx22", "CPX22").Replace), ""},
		"backslashes":          {manifest, sub(`\./eng`, `.\eng\`), ""},
		"a merge conflict":     {yaml, sub(`\z`, "<<<<<<< HEAD\nx-a: 1\n=======\nx-a: 2\n>>>>>>> b\n"), "a merge conflict"},
		"a colour code":        {yaml, sub(`\z`, "x-a: \x1b[0m\n"), "control character"},
		".yml":                 {manifest + id + evals, yml, ""},
		"secrets.yml":          {secrets, yml, "rename it to secrets.yaml"},
		"capitals":             {manifest + id + evals + skillPath, rename(strings.ToUpper), ""},
		"capitals, not read":   {lock + secrets, rename(strings.ToUpper), "rename it to"},
		".txt":                 {manifest + lock + secrets, rename(func(s string) string { return s + ".txt" }), "rename it to"},
		"spaces in folders":    {manifest, folder("my tëam/an éng/"), ""},
		"a split accent":       {manifest, folder("my tëam/an e\u0301ng/"), "accents are encoded in another way"},
	} {
		for _, file := range strings.Fields(c.files) {
			file = strings.Replace(file, "task", taskPath, 1)
			saved := c.change(clean, file)
			require.NotEqual(t, clean, saved, "%s: %s", file, name)
			if got, problems := meaning(t, saved); c.cause != "" {
				assert.ErrorContains(t, problems.Err(), c.cause, "%s: %s", file, name)
			} else if assert.NoError(t, problems.Err(), "%s: %s", file, name) {
				assert.Len(t, problems, len(warnings), "%s: %s", file, name)
				assert.Equal(t, want, got, "%s: %s", file, name)
			}
		}
	}
}
