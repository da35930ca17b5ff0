package preview

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/clawup/clawup/internal/markdown"
)

var verdictMarks = map[Verdict]string{Passes: "✅", Mended: "🟢", Broke: "🔴", Fails: "❌", NoAnswer: "⚠️"}

// page is a report on its way into Markdown.
type page struct {
	strings.Builder
	private bool
	limit   int // of one answer; zero leaves the answers out
}

func code(s string) string { return markdown.Code(markdown.Cut(s, 120)) }

func (p *page) add(format string, args ...any) { fmt.Fprintf(p, format+"\n\n", args...) }

// Markdown is the report for a comment or a check run, in at most room bytes. Only a private one shows raw errors.
func (r *Report) Markdown(room int, private bool) string {
	for limit := maxAnswer; ; limit = limit * 2 / 3 {
		if limit < 100 {
			limit = 0
		}
		p := &page{private: private, limit: limit}
		p.report(r)
		if p.Len() <= room {
			return strings.TrimSpace(p.String())
		} else if limit == 0 {
			return "**" + r.Title() + ".** The rest is too long to show. Name one agent at a time."
		}
	}
}

func (p *page) report(r *Report) {
	var unasked []Agent
	for _, a := range r.Agents {
		if len(a.Results) == 0 {
			unasked = append(unasked, a)
		} else {
			p.agent(a)
		}
	}
	const most = 3 * MaxAgents
	for _, a := range unasked[:min(len(unasked), most)] {
		mark := "❌ "
		if a.Failure == "" {
			mark = ""
		}
		p.add("%s%s was not previewed: %s", mark, code(a.Name), markdown.Text(sentence(markdown.Cut(cmp.Or(a.Failure, a.Skipped), 400))))
		p.cause(a.Cause)
	}
	if len(unasked) > most {
		p.add("Nor were %d more.", len(unasked)-most)
	}
	if r.Ran() {
		p.add("<sub>%s</sub>", caveat)
	}
}

func sentence(text string) string {
	if strings.HasSuffix(text, "?") {
		return text
	}
	return text + "."
}

func (p *page) cause(text string) {
	if p.private && text != "" && p.limit > 0 {
		p.add("%s", markdown.Fence("text", markdown.Cut(text, min(p.limit, 1500))))
	}
}

func (p *page) agent(a Agent) {
	p.add("#### %s", code(a.Name))
	p.add("%s", strings.Join(a.remarks(code), " "))
	if a.Results[0].Name == "" {
		p.result(a, a.Results[0])
		return
	}
	deployed, proposed := a.headings(code)
	fmt.Fprintf(p, "| Eval | %s | %s | |\n| --- | --- | --- | --- |\n", deployed, proposed)
	for _, r := range a.Results {
		change := ""
		if r.Verdict == Broke || r.Verdict == Mended {
			change = verdictMarks[r.Verdict] + " **" + verdictWords[r.Verdict] + "**"
		} else if r.Same {
			change = "not affected"
		}
		old := r.Deployed.mark()
		if a.Joins != "" {
			old = "not deployed"
		}
		fmt.Fprintf(p, "| %s | %s | %s | %s |\n", markdown.Text(r.Name), old, r.Proposed.mark(), change)
	}
	old, next := a.tokens()
	p.add("| _Used_ | %s | %s | |", tokensOf(old), tokensOf(next))
	if p.limit == 0 {
		p.add("The answers are too long to show. Name this agent alone.")
		return
	}
	for _, r := range a.Results {
		open := " open"
		if r.Verdict == Passes {
			open = ""
		}
		// Markdown's escapes count only in a paragraph, so the name gets one.
		p.add("<details%s><summary>\n\n%s %s: %s\n\n</summary>", open, verdictMarks[r.Verdict], markdown.Text(r.Name), verdictWords[r.Verdict])
		p.result(a, r)
		p.add("</details>")
	}
}

func (a Answer) mark() string {
	switch {
	case a.Failure != "":
		return verdictMarks[NoAnswer] + " no answer"
	case a.passes():
		return verdictMarks[Passes] + " passes"
	}
	return verdictMarks[Fails] + " fails"
}

// result is a table of HTML, whose cells can hold lists and code.
func (p *page) result(a Agent, r Result) {
	asked := "**Asked**"
	if r.Skill != "" {
		asked += ", with the skill " + code(r.Skill)
	}
	p.add("%s: %s", asked, markdown.SafeCell(r.Prompt, min(p.limit, 1500)))
	deployed, proposed := a.headings(code)
	switch {
	case a.Joins != "":
		p.add("<table><tr>")
		p.cell(proposed, r.Proposed, "100%")
	case r.Same:
		p.add("%s", askedOnce)
		p.add("<table><tr>")
		p.cell("Both sides", r.Proposed, "100%")
	default:
		p.add("<table><tr>")
		p.cell(deployed, r.Deployed, "50%")
		p.cell(proposed, r.Proposed, "50%")
	}
	p.add("</tr></table>")
}

func (p *page) cell(heading string, a Answer, width string) {
	p.add(`<td width="%s" valign="top">`, width)
	p.add("**%s**<br><sub>%s</sub>", heading, tokensOf(a.Tokens))
	if faults := a.faults(code); faults != "" {
		p.add("%s It %s.", verdictMarks[Fails], faults)
	}
	if a.Failure != "" {
		p.add("%s No answer: %s.", verdictMarks[NoAnswer], a.Failure)
		p.cause(a.Cause)
	} else {
		p.add("%s", markdown.Safe(a.Text, p.limit))
	}
	p.add("</td>")
}
