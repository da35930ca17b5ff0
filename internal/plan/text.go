package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/words"
)

// Text renders the whole plan for a terminal. It leaves the problems to the caller, who has a stream for them.
// The files of a new agent are only counted, since `clawup render` shows them better.
func (p *Plan) Text() string {
	var out strings.Builder
	block := func(lines []string) {
		if len(lines) > 0 {
			out.WriteString("\n" + strings.Join(lines, "\n") + "\n")
		}
	}
	out.WriteString(p.Headline() + "\n")
	if p.Failed() {
		return out.String()
	}

	outline := p.Outline()
	var attention, table []string
	for _, entry := range outline.Attention {
		attention = append(attention, "! "+entry)
	}
	block(attention)

	width, created := len("AGENT"), map[string]bool{}
	for _, c := range p.Changes {
		width, created[c.Agent] = max(width, len(c.Agent)), c.Action == Create
	}
	line := func(agent, action, restart, what string) {
		table = append(table, fmt.Sprintf("%-*s  %-7s  %-7s  %s", width, agent, action, restart, what))
	}
	for i, r := range outline.Rows {
		if i == 0 {
			line("AGENT", "ACTION", "RESTART", "WHAT CHANGES")
		}
		line(r.Agent, string(r.Action), r.Restart, r.What)
	}
	block(table)
	block(outline.Notes)

	for _, d := range p.Diffs {
		if !d.isNew || slices.ContainsFunc(d.Agents, func(agent string) bool { return !created[agent] }) {
			block([]string{fmt.Sprintf("=== %s (%s)", d.Path, words.Some(d.Agents, maxNamed, plain)), strings.TrimSuffix(d.Patch(), "\n")})
		}
	}
	return markdown.Printable(out.String())
}
