package cli

import (
	"bytes"
	"io"
	"os"
	"regexp"
	"runtime"

	"golang.org/x/term"
)

const (
	bold   = "1"
	faint  = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
	cyan   = "36"
)

// A palette colours text that has been laid out, so that colour changes nothing else.
// Each pattern is for one line, and its first group gets the colour.
type palette []struct{ pattern, colour string }

var (
	tableHead = palette{{`^([A-Z]+(?: +[A-Z]+)+)$`, bold}}

	planColours = append(palette{
		{`^((?:\d+ |No agent changes).*)`, bold}, {`^(!.*)`, yellow}, {`^(=== .*)`, bold}, {`^(@@.*)`, cyan}, {`^(\+.*)`, green}, {`^(-.*)`, red},
		{`^\S+  +(create) `, green}, {`^\S+  +(update) `, cyan}, {`^\S+  +(resize|replace) `, yellow}, {`^\S+  +(retire) `, red},
	}, tableHead...)
	statusColours = append(palette{
		{`  (current|healthy)  `, green}, {`  (outdated|missing|unwanted|unknown|not deployed)  `, yellow},
		{`  (unreachable|down|open)  `, red}, {`  (retired|moved|disabled)  `, faint},
	}, tableHead...)
	problemColours = palette{{`^(\S+:\d+:\d+:) warning: `, bold}, {` (warning:) `, yellow}, {`^(\S+:\d+:\d+:) `, red}}
	validColours   = palette{{`^(The fleet is valid)`, green}}
	doctorColours  = palette{
		{`^(ok) `, green}, {`^(warning) `, yellow}, {`^(fault) `, red}, {`^(skipped .*)`, faint},
		{`^(0 faults),`, green}, {`^([1-9]\d* faults?),`, red},
	}
	outcomeColours = palette{
		{`^( *\d+\.\ds) `, faint}, {`: (created|updated|backed up|running)\b`, green}, {`: (retired|held back)\b`, yellow},
		{`: (failed|rolled back)$`, red}, {`^  (What failed:|Running now:|What to do:)`, bold},
	}
	errorColours = palette{{`^(clawup:) `, red}}
)

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// steerable reports whether w is a terminal that knows escape sequences. The old console of Windows does not.
func steerable(w io.Writer) bool {
	return isTerminal(w) && os.Getenv("TERM") != "dumb" && (runtime.GOOS != "windows" || os.Getenv("WT_SESSION") != "")
}

// painted returns w itself unless that is a terminal whose user wants colour. Write only whole lines to it.
func painted(w io.Writer, colours palette) io.Writer {
	if !steerable(w) || os.Getenv("NO_COLOR") != "" {
		return w
	}
	return newPainter(w, colours)
}

type painter struct {
	to       io.Writer
	colours  palette
	patterns []*regexp.Regexp
	pending  []byte
}

func newPainter(w io.Writer, colours palette) *painter {
	p := &painter{to: w, colours: colours}
	for _, c := range colours {
		p.patterns = append(p.patterns, regexp.MustCompile(c.pattern))
	}
	return p
}

func (p *painter) Write(text []byte) (int, error) {
	p.pending = append(p.pending, text...)
	var out []byte
	for {
		line, rest, whole := bytes.Cut(p.pending, []byte("\n"))
		if !whole {
			break
		}
		out, p.pending = append(append(out, p.paint(string(line))...), '\n'), rest
	}
	_, err := p.to.Write(out)
	return len(text), err
}

func (p *painter) paint(line string) string {
	for i, pattern := range p.patterns {
		for from := 0; ; {
			m := pattern.FindStringSubmatchIndex(line[from:])
			if m == nil {
				break
			}
			before := line[:from+m[2]] + "\x1b[" + p.colours[i].colour + "m" + line[from+m[2]:from+m[3]] + "\x1b[0m"
			if line, from = before+line[from+m[3]:], len(before); p.colours[i].pattern[0] == '^' {
				break
			}
		}
	}
	return line
}
