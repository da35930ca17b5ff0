package preview

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/clawup/clawup/internal/markdown"
)

// A narrower terminal gets one answer below the other.
const narrowest = 70

func plain(s string) string { return markdown.Line(s) }

// Text is the report for a terminal with so many columns, or for a pipe if that is zero.
func (r *Report) Text(columns int) string {
	var out strings.Builder
	say := func(text string) { out.WriteString(strings.Join(wrap(text, columns), "\n") + "\n") }
	evals := false
	for _, a := range r.Agents {
		if len(a.Results) == 0 {
			say(plain(a.Name+" was not previewed: "+sentence(cmp.Or(a.Failure, a.Skipped))) + strings.TrimRight("\n"+a.Cause, "\n") + "\n")
			continue
		}
		say(a.Name + ": " + strings.Join(a.remarks(plain), " ") + "\n")
		deployed, proposed := a.headings(plain)
		for _, result := range a.Results {
			if result.Name != "" {
				evals = true
				say(strings.ToUpper(verdictWords[result.Verdict]) + ": " + result.Name)
			}
			if result.Skill != "" {
				say("With the skill " + result.Skill + ".")
			}
			say("> " + strings.ReplaceAll(result.Prompt, "\n", "\n> ") + "\n")
			old, next := result.Deployed.text(deployed), result.Proposed.text(proposed)
			switch {
			case a.Joins != "":
				say(next + "\n")
			case result.Same:
				say(result.Proposed.text(askedOnce) + "\n")
			case columns < narrowest:
				say(old + "\n\n" + next + "\n")
			default:
				out.WriteString(sideBySide(old, next, columns) + "\n")
			}
		}
	}
	if evals {
		say(r.Title() + ".")
	}
	if r.Ran() {
		say(caveat)
	}
	return strings.TrimRight(out.String(), "\n") + "\n"
}

func (a Answer) text(heading string) string {
	lines := []string{heading, tokensOf(a.Tokens)}
	if faults := a.faults(plain); faults != "" {
		lines = append(lines, "Fails: it "+faults+".")
	}
	if a.Failure != "" {
		return strings.TrimSpace(strings.Join(append(lines, "", "No answer: "+a.Failure+".", a.Cause), "\n"))
	}
	return strings.Join(append(lines, "", a.Text), "\n")
}

func sideBySide(left, right string, columns int) string {
	const rule = " │ "
	half := (columns - cells(rule)) / 2
	a, b := wrap(left, half), wrap(right, half)
	var out strings.Builder
	for i := range max(len(a), len(b)) {
		a, b = append(a, ""), append(b, "")
		fmt.Fprintln(&out, strings.TrimRight(a[i]+strings.Repeat(" ", half-cells(a[i]))+rule+b[i], " "))
	}
	return out.String()
}

// wrap makes text printable, and breaks its lines at a space where it can. With no columns it breaks none.
func wrap(text string, columns int) (lines []string) {
	text = markdown.Printable(strings.NewReplacer("\r\n", "\n", "\t", "    ").Replace(strings.ToValidUTF8(text, "\uFFFD")))
	for line := range strings.SplitSeq(text, "\n") {
		start, space, used := 0, 0, 0
		for i, r := range line {
			if r == ' ' {
				space = i
			}
			for used += cells(string(r)); columns > 2 && used > columns; used = cells(line[start : i+utf8.RuneLen(r)]) {
				if space > start {
					lines, start = append(lines, line[start:space]), space+1
				} else {
					lines, start = append(lines, line[start:i]), i
				}
			}
		}
		lines = append(lines, line[start:])
	}
	return lines
}

// cells is how wide a terminal shows text.
func cells(text string) (n int) {
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Cf):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			n += 2
		default:
			n++
		}
	}
	return n
}
