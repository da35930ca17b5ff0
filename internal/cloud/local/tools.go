//go:build linux || darwin

package local

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// programs has one or more from each package that the scripts use.
const programs = "bash curl find flock grep gzip ps sed sha256sum tar timeout xargs"

// formulae are what Homebrew must add to a Mac, whose own bash is too old and whose tools take other options.
// Each has one of its programs, below Homebrew's opt/<name>.
var formulae = []struct{ name, program string }{
	{"bash", "bin/bash"},
	{"coreutils", "libexec/gnubin/timeout"},
	{"findutils", "libexec/gnubin/find"},
	{"flock", "bin/flock"},
	{"gnu-sed", "libexec/gnubin/sed"},
	{"gnu-tar", "libexec/gnubin/tar"},
	{"grep", "libexec/gnubin/grep"},
}

func homebrewPrefixes() []string {
	return slices.DeleteFunc([]string{os.Getenv("HOMEBREW_PREFIX"), "/opt/homebrew", "/usr/local"}, func(dir string) bool { return !filepath.IsAbs(dir) })
}

// tools is the shell that runs the scripts, and their PATH.
type tools struct{ bash, path string }

// findTools names all that is missing, at once.
func findTools(system, path string, homebrew []string) (tools, error) {
	var dirs, missing []string
	if system == "darwin" {
		for _, formula := range formulae {
			if program := find(homebrew, filepath.Join("opt", formula.name, formula.program)); program != "" {
				dirs = append(dirs, filepath.Dir(program))
			} else {
				missing = append(missing, formula.name)
			}
		}
		if missing != nil {
			return tools{}, fmt.Errorf("on macOS the provider local needs tools from Homebrew (https://brew.sh): run `brew install %s`", strings.Join(missing, " "))
		}
	}
	dirs = append(dirs, filepath.SplitList(path)...)
	for program := range strings.FieldsSeq(programs) {
		if find(dirs, program) == "" {
			missing = append(missing, program)
		}
	}
	if missing != nil {
		return tools{}, fmt.Errorf("the provider local needs these programs on PATH: %s", strings.Join(missing, ", "))
	}
	return tools{find(dirs, "bash"), strings.Join(dirs, ":")}, nil
}

// find returns the first program of this name in the folders, or "".
func find(dirs []string, name string) string {
	for _, dir := range dirs {
		if program, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) {
			return program
		}
	}
	return ""
}
