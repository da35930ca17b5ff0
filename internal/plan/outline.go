package plan

import (
	"fmt"
	"strings"

	"github.com/clawup/clawup/internal/markdown"
)

// Outline is all of a plan but its diffs and problems, as plain text with nothing cut.
type Outline struct {
	Attention []string `json:"attention,omitempty"` // an entry may have several lines
	Rows      []Row    `json:"rows,omitempty"`
	Notes     []string `json:"notes,omitempty"`
}

// Row is what happens to one agent.
type Row struct {
	Agent   string `json:"agent"`
	Action  Action `json:"action"`
	Restart string `json:"restart"`
	What    string `json:"what"`
}

// Outline is empty for a plan that has failed.
func (p *Plan) Outline() (o Outline) {
	if p.Failed() {
		return o
	}
	for _, c := range p.Changes {
		o.Rows = append(o.Rows, Row{c.Agent, c.Action, row{action: c.Action, restarts: c.Restarts}.restartText(), markdown.Line(c.summary())})
	}
	o.Attention, o.Notes = p.attention(), append(p.notes(plain), p.Notes...)
	return o
}

func (p *Plan) attention() (entries []string) {
	if p.Key != "" {
		entries = append(entries, "the fleet key changes: "+p.Key)
	}
	entries = append(entries, p.Budget.attention()...)
	for _, n := range p.notices() {
		entries = append(entries, fmt.Sprintf("%s %s: %s", n.what.action, strings.Join(n.agents, ", "), n.what.text))
	}
	for _, g := range p.gains() {
		entries = append(entries, fmt.Sprintf("new access for %s: %s", strings.Join(g.agents, ", "), describeAccess(g.access, markdown.Line)))
	}
	for _, c := range p.Work {
		entries = append(entries, strings.Join(append([]string{"work: " + c.describe(markdown.Line)}, c.script()...), "\n    "))
	}
	return entries
}
