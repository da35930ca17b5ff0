package adopt

import (
	"errors"
	"strings"

	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/release"
)

// A release copies TOOLS.md to the end of AGENTS.md, below this line.
const (
	agentsFile, toolsFile = "AGENTS.md", "TOOLS.md"
	marker                = release.ToolsMarker
)

func fold(agents, tools string) string {
	if agents != "" {
		agents = strings.TrimRight(agents, "\n") + "\n\n"
	}
	return agents + marker + "\n\n" + tools
}

func unfold(text string) (agents, tools string, ok bool) {
	at := strings.LastIndex("\n"+text, "\n"+marker+"\n")
	if at < 0 {
		return "", "", false
	}
	return text[:at], strings.TrimPrefix(text[at+len(marker)+1:], "\n"), true
}

// rewriteFolded gives each of the two templates its own part of an edited AGENTS.md.
func (r *adoption) rewriteFolded(agents, tools identity.File, now, want string) error {
	head, tail, ok := unfold(want)
	oldHead, oldTail, _ := unfold(now)
	if !ok || strings.Count(want, marker) != strings.Count(now, marker) || oldTail != tools.Fill(r.agent.Vars) {
		return errors.New("the line " + marker + " is gone or doubled, so nothing tells which part is TOOLS.md; copy the change by hand")
	}
	if head != oldHead {
		// The blank line above the marker is the fold's, so the template keeps the end that it had.
		old, end := agents.Fill(r.agent.Vars), "\n"
		if old != "" {
			end = old[len(strings.TrimRight(old, "\n")):]
		}
		if head != "" {
			head = strings.TrimRight(head, "\n") + end
		}
		if err := r.rewrite(agents, head); err != nil {
			return err
		}
	}
	if tail != oldTail {
		r.notef("the end of the agent's AGENTS.md is a copy of TOOLS.md, so the edit there goes to %s", tools.Origin)
	}
	return r.rewrite(tools, tail)
}
