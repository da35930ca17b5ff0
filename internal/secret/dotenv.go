package secret

import (
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/yamlfile"
)

var (
	assignment      = regexp.MustCompile(`^[ \t]*(?:export[ \t]+)?([A-Za-z_][A-Za-z0-9_]*)[ \t]*=`)
	trailingComment = regexp.MustCompile(`[ \t]#.*`)
	curlyQuoted     = regexp.MustCompile(`^[“”„‘’‚].*[“”‘’"']$`)
	closingQuote    = map[byte]*regexp.Regexp{
		'"':  regexp.MustCompile(`(?m)"(?:[ \t]+#.*|[ \t]*)$`),
		'\'': regexp.MustCompile(`(?m)'(?:[ \t]+#.*|[ \t]*)$`),
	}
)

const maxDotenv = 4 << 20

// ReadDotenv reads as much of a file as ParseDotenv needs to take or refuse it.
func ReadDotenv(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxDotenv+1))
}

// swallows reports whether a quote that was left open has run on to the end of a later variable's value.
func swallows(value string, quote byte) bool {
	last := strings.LastIndexByte(value, '\n')
	name := assignment.FindString(value[last+1:])
	return last >= 0 && name != "" && strings.HasPrefix(strings.TrimSpace(value[last+1+len(name):]), string(quote))
}

// ParseDotenv reads NAME=value lines. It expands and unescapes nothing, so a value arrives as it was pasted.
// A quoted value may span lines.
func ParseDotenv(file string, data []byte, problems *problem.List) map[string]string {
	if len(data) > maxDotenv {
		problems.Errorf(problem.Start(file), "the file is larger than the limit of %d MiB", maxDotenv>>20)
		return map[string]string{}
	}
	defer func() { *problems = problems.Shortened() }()
	rest, _ := yamlfile.Text(file, data, problems)
	values, lines := map[string]string{}, map[string]int{}
	for at := problem.Start(file); rest != ""; at.Line++ {
		line, after, _ := strings.Cut(rest, "\n")
		m := assignment.FindStringSubmatch(line)
		if m == nil {
			if trimmed := strings.TrimSpace(line); trimmed != "" && trimmed[0] != '#' {
				problems.Errorf(at, "this line is not NAME=value; put quotes around a value of several lines")
			}
			rest = after
			continue
		}
		name, value := m[1], strings.TrimSpace(trailingComment.ReplaceAllString(line[len(m[0]):], ""))
		if value != "" && closingQuote[value[0]] != nil {
			quoted := rest[strings.IndexByte(rest, value[0])+1:]
			end := closingQuote[value[0]].FindStringIndex(quoted)
			if end == nil || swallows(quoted[:end[0]], value[0]) {
				problems.Errorf(at, "the quote that opens %s is never closed", name)
				break
			}
			value, after = quoted[:end[0]], strings.TrimPrefix(quoted[end[1]:], "\n")
		} else if curlyQuoted.MatchString(value) {
			problems.Errorf(at, "%s has curly quotes around it, as a word processor types them; use straight ones", name)
		}
		if earlier, set := values[name]; set && earlier != value {
			problems.Errorf(at, "%s has another value on line %d; keep one of the two", name, lines[name])
		}
		values[name], lines[name], rest = value, at.Line, after
		at.Line += strings.Count(value, "\n")
	}
	return values
}
