package identity

import (
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/yamlfile"
)

// File is a workspace file, before its template variables are filled in.
type File struct {
	Path         string // in the workspace
	Origin       string // what problems call it
	Data         string
	Executable   bool
	Placeholders []Placeholder // none in a binary file
}

// prepared evens out how editors save prose and scripts, and finds the placeholders. Other files keep their bytes.
func (f File) prepared(problems *problem.List) File {
	if strings.HasPrefix(f.Data, "version https://git-lfs.") && len(f.Data) < 200 {
		problems.Errorf(problem.Start(f.Origin), "this is a Git LFS pointer, and clawup does not fetch from LFS; commit the file itself")
	}
	isText := IsText(f.Data)
	isScript := isText && strings.HasPrefix(strings.TrimLeft(f.Data, "\uFEFF"), "#!") ||
		strings.HasPrefix(f.Data, "\xff\xfe#\x00!\x00") || strings.HasPrefix(f.Data, "\xfe\xff\x00#\x00!") // in UTF-16
	if isScript || strings.EqualFold(path.Ext(f.Path), ".md") {
		f.Data, isText = yamlfile.Text(f.Origin, f.Data, problems)
	}
	if isText {
		f.Placeholders = FindPlaceholders(f.Data)
	}
	return f
}

// With returns the file as it would load with other content.
func (f File) With(data string, problems *problem.List) File {
	f.Data, f.Placeholders = data, nil
	return f.prepared(problems)
}

// IsText reports whether data can hold placeholders.
func IsText(data string) bool { return utf8.ValidString(data) && !strings.Contains(data, "\x00") }

var knownNames = []string{"AGENTS.md", "BOOTSTRAP.md", "HEARTBEAT.md", "IDENTITY.md", "MEMORY.md", "SOUL.md", "TOOLS.md", "USER.md"}

// withKnownNames sorts the files and gives those that OpenClaw looks for the letter case that it expects.
func withKnownNames(files []File, problems *problem.List) []File {
	for i := range files {
		f := &files[i]
		if known := slices.IndexFunc(knownNames, func(name string) bool { return strings.EqualFold(name, f.Path) }); known >= 0 {
			f.Path = knownNames[known]
		} else if top, rest, ok := strings.Cut(f.Path, "/"); ok && strings.EqualFold(top, "skills") {
			if dir, name, _ := strings.Cut(rest, "/"); strings.EqualFold(name, skillFile) {
				rest = dir + "/" + skillFile
			}
			f.Path = "skills/" + rest
		}
	}
	slices.SortStableFunc(files, byPath)
	return slices.CompactFunc(files, func(a, b File) bool {
		if a.Path == b.Path {
			problems.Errorf(problem.Start(a.Origin), "this differs from %s only in letter case; keep one of the two", b.Origin)
		}
		return a.Path == b.Path
	})
}
