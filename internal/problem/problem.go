// Package problem describes what is wrong with a user's files, and where.
package problem

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Position is a place in a file. Lines and columns count from 1.
type Position struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
}

// Start is the first character of a file, for problems with the file as a whole.
func Start(file string) Position { return Position{File: file, Line: 1, Column: 1} }

// At is the position of a byte offset in text.
func At(file, text string, offset int) Position {
	before := text[:offset]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return Position{File: file, Line: strings.Count(before, "\n") + 1, Column: len([]rune(line)) + 1}
}

func (p Position) String() string { return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column) }

// Severity says whether a problem stops a deploy.
type Severity string

// An Error stops a deploy; a Warning does not.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Problem is one fault. Its message says how to mend it and never quotes a secret.
type Problem struct {
	Position
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
}

func (p Problem) String() string {
	if p.Severity == Warning {
		return fmt.Sprintf("%s: warning: %s", p.Position, p.Message)
	}
	return fmt.Sprintf("%s: %s", p.Position, p.Message)
}

// List collects problems, so that one run reports them all.
type List []Problem

// Errorf adds an error.
func (l *List) Errorf(at Position, format string, args ...any) {
	*l = append(*l, Problem{at, Error, fmt.Sprintf(format, args...)})
}

// Warnf adds a warning.
func (l *List) Warnf(at Position, format string, args ...any) {
	*l = append(*l, Problem{at, Warning, fmt.Sprintf(format, args...)})
}

// Only returns the problems of one severity.
func (l List) Only(s Severity) List {
	return slices.DeleteFunc(slices.Clone(l), func(p Problem) bool { return p.Severity != s })
}

// Failed reports whether the list holds an error.
func (l List) Failed() bool {
	return slices.ContainsFunc(l, func(p Problem) bool { return p.Severity == Error })
}

// Err returns the errors, one to a line, or nil if there is none.
func (l List) Err() error {
	if !l.Failed() {
		return nil
	}
	return errors.New(l.Only(Error).String())
}

// Sorted orders the list by position and drops repeats, which agents that share an identity produce.
func (l List) Sorted() List {
	return slices.Compact(slices.SortedFunc(slices.Values(l), func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line),
			cmp.Compare(a.Column, b.Column), cmp.Compare(a.Message, b.Message))
	}))
}

const maxPerFile = 100

// Shortened keeps the first errors and the first warnings of each file, and counts the rest.
func (l List) Shortened() (kept List) {
	type kind struct {
		file     string
		severity Severity
	}
	total, seen := map[kind]int{}, map[kind]int{}
	for _, p := range l {
		total[kind{p.File, p.Severity}]++
	}
	for _, p := range l {
		k := kind{p.File, p.Severity}
		if seen[k]++; seen[k] == maxPerFile+1 && total[k] > seen[k] {
			p.Message = fmt.Sprintf("%d more %ss of this file, from here on, are left out; mend those above first", total[k]-maxPerFile, p.Severity)
		}
		if seen[k] <= maxPerFile+1 {
			kept = append(kept, p)
		}
	}
	return kept
}

func (l List) String() string {
	lines := make([]string, len(l))
	for i, p := range l {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}
