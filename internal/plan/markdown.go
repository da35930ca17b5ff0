package plan

import (
	"fmt"
	"html"
	"strings"

	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/words"
)

// MarkdownOptions shape a comment.
type MarkdownOptions struct {
	Commit string // that was planned; may be empty
	Limit  int    // in bytes, and at least 4,096; zero for none
	Whole  string // the address of a page with all of the plan, for one that is cut; may be empty
}

const (
	footerRoom        = 1000
	maxNamed          = 25     // agents in one line
	maxLineText       = 1500   // bytes of one message or cell, before escaping
	maxPatch          = 12_000 // bytes of one diff, so that a long one leaves room for others
	maxNewFilesListed = 3      // more share one fold
)

// Markdown renders the plan for GitHub. What does not fit the limit is left out from the end, and counted.
func (p *Plan) Markdown(o MarkdownOptions) string {
	d := &document{limit: o.Limit, spare: len(o.Whole)}
	d.out.WriteString("### " + markdown.Text(markdown.Cut(p.Headline(), maxLineText)) + "\n")

	errs := p.Problems.Only(problem.Error)
	d.section("error", "> [!CAUTION]\n", "", len(errs), half, func(i int) string { return "> - " + problemLine(errs[i]) })
	if !p.Failed() {
		p.writeAttention(d)
		rows := p.rows()
		d.section("row", "| Agent | Action | What changes | Restart |\n| --- | --- | --- | --- |\n", "", len(rows), half, func(i int) string {
			r := rows[i]
			return fmt.Sprintf("| %s | %s | %s | %s |\n", d.agents(r.agents), r.what.action, text(r.what.what), r.what.restartText())
		})
	}
	fresh, old := p.splitWarnings()
	d.section("warning", "**Warnings**\n\n", "", len(fresh), quarter, func(i int) string { return "- " + problemLine(fresh[i]) })
	notes := p.notes(code)
	for _, note := range p.Notes {
		notes = append(notes, text(note))
	}
	d.section("note", "", "", len(notes), quarter, func(i int) string { return notes[i] + "\n\n" })
	if !p.Failed() {
		p.writeDiffs(d)
	}
	d.section("earlier warning", "<details><summary>"+words.Count(len(old), "warning")+" that the base has too</summary>\n\n", "\n</details>\n",
		len(old), all, func(i int) string { return "- " + problemLine(old[i]) })
	p.writeFooter(d, o)
	return d.out.String()
}

func (p *Plan) writeAttention(d *document) {
	if p.Key != "" {
		d.section("key change", "> [!CAUTION]\n", "", 1, quarter, func(int) string { return "> - **The fleet key changes.** " + text(p.Key) + "\n" })
	}
	p.Budget.write(d)
	notices, gains := p.notices(), p.gains()
	d.section("machine change", "> [!WARNING]\n", "", len(notices), quarter, func(i int) string {
		n := notices[i]
		verb := strings.ToUpper(string(n.what.action[:1])) + string(n.what.action[1:])
		return fmt.Sprintf("> - **%s** %s: %s.\n", verb, d.agents(n.agents), text(n.what.text))
	})
	d.section("new access line", "> [!IMPORTANT]\n", "", len(gains), half, func(i int) string {
		return fmt.Sprintf("> - **New access** for %s: %s.\n", d.agents(gains[i].agents), describeAccess(gains[i].access, code))
	})
	d.section("work change", "> [!IMPORTANT]\n", "", len(p.Work), half, func(i int) string {
		c := p.Work[i]
		item := "> - **Work:** " + c.describe(code) + ".\n"
		if script := strings.Join(c.script(), "\n"); script != "" {
			for line := range strings.Lines(markdown.Fence("diff", d.patch(script))) {
				item += ">   " + line
			}
		}
		return item
	})
}

// patch cuts a long diff, and says so.
func (d *document) patch(patch string) string {
	if d.limit == 0 || len(patch) <= maxPatch {
		return patch
	}
	kept := markdown.Cut(patch, maxPatch)
	d.shortened = true
	return fmt.Sprintf("%s\n(cut: %s more)", kept, words.Count(lineCount(patch)-lineCount(kept), "line"))
}

func (p *Plan) writeDiffs(d *document) {
	write := func(diff *Diff) string {
		patch := d.patch(diff.Patch())
		// Markdown is not parsed inside a summary, so this is HTML. GitHub mentions nobody from within code.
		return fmt.Sprintf("<details><summary><code>%s</code> +%d −%d · %s</summary>\n\n%s\n</details>\n",
			html.EscapeString(markdown.Line(markdown.Cut(diff.Path, 200))), diff.Added, diff.Removed, words.Some(diff.Agents, 3, html.EscapeString), markdown.Fence("diff", patch))
	}
	edits := 0
	for edits < len(p.Diffs) && !p.Diffs[edits].isNew {
		edits++
	}
	added := p.Diffs[edits:]
	d.section("diff", "", "", edits, all, func(i int) string { return write(p.Diffs[i]) })
	if len(added) <= maxNewFilesListed {
		d.section("new file", "", "", len(added), all, func(i int) string { return write(added[i]) })
	} else {
		d.section("new file", "<details><summary>"+words.Count(len(added), "new file")+"</summary>\n\n", "\n</details>\n", len(added), all, func(i int) string { return write(added[i]) })
	}
}

func (p *Plan) writeFooter(d *document, o MarkdownOptions) {
	whole := "`clawup plan --base` prints the whole plan."
	if o.Whole != "" {
		whole = "[See the whole plan](<" + o.Whole + ">)."
	}
	if len(d.cut) > 0 {
		fmt.Fprintf(&d.out, "\n**Cut to fit a comment:** %s. %s\n", strings.Join(d.cut, ", "), whole)
	} else if d.shortened && o.Whole != "" {
		fmt.Fprintf(&d.out, "\n**Cut to fit a comment:** the ends of long lists and diffs. %s\n", whole)
	}
	var parts []string
	if commit := o.Commit; commit != "" {
		parts = append(parts, "Plan of "+markdown.Code(commit[:min(len(commit), 40)])+".")
	}
	if len(p.Changes) > 0 && len(p.Cost.Bills) > 0 && !p.Failed() {
		parts = append(parts, "List prices of "+registry.PricesAsOf+", without VAT or model usage.")
	}
	if parts != nil {
		d.out.WriteString("\n<sub>" + strings.Join(parts, " ") + "</sub>\n")
	}
}

func text(s string) string { return markdown.Text(markdown.Cut(s, maxLineText)) }

func code(s string) string { return markdown.Code(markdown.Cut(s, 200)) }

func problemLine(p problem.Problem) string {
	return code(p.Position.String()) + " " + text(p.Message) + "\n"
}

// document is a comment under construction that stays within its limit.
type document struct {
	out   strings.Builder
	limit int
	spare int // bytes that the footer needs beyond its usual room
	cut   []string

	shortened bool // a diff or a list of agents lacks its end
}

// The share of the remaining room that a section may take, so that the ones after it get some.
const (
	all     = 1
	half    = 2
	quarter = 4
)

// section writes as many of n whole items as fit, between head and tail.
func (d *document) section(noun, head, tail string, n, share int, item func(i int) string) {
	room := (d.limit-footerRoom-d.spare-d.out.Len())/share - len(head) - len(tail) - 1
	var body strings.Builder
	written := 0
	for ; written < n; written++ {
		next := item(written)
		if d.limit > 0 && body.Len()+len(next) > room {
			d.cut = append(d.cut, words.Count(n-written, noun))
			break
		}
		body.WriteString(next)
	}
	if written > 0 {
		d.out.WriteString("\n" + head + body.String() + tail)
	}
}

func (d *document) agents(names []string) string {
	if d.limit == 0 {
		return words.Some(names, len(names), code)
	}
	d.shortened = d.shortened || len(names) > maxNamed
	return words.Some(names, maxNamed, code)
}
