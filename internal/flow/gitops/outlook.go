package gitops

import (
	"fmt"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/plan"
	"github.com/clawup/clawup/internal/reconcile"
)

// Bytes for each of the outlook's two parts.
const outlookRoom = 8000

// outlook is what this controller knows of a plan's apply that the two trees do not tell. It calls nobody.
func (f *Flow) outlook(repo string, p *plan.Plan) string {
	if p.Failed() {
		return ""
	}
	var stops, facts []string
	controller := f.noun()
	// A workflow plans in a job without secrets, which cannot tell what the job that applies is given.
	blind := f.InWorkflow && f.Controller.Key == nil
	if missing := f.Controller.MissingSecrets(p.Result()); missing != nil && !blind {
		stops = append(stops, "> - **The apply will stop** before it changes anything, because there is no value for "+names(missing, outlookRoom-1000)+
			". Add each to `secrets.yaml` with `clawup secrets set NAME`, or give the "+controller+" `CLAWUP_SECRET_<NAME>`.")
	}
	if f.Controller.RefusesLocal(p.Result()) {
		stops = append(stops, "> - **The "+controller+" will not apply this,** because the fleet uses `provider: local`. Run `clawup apply` on that computer, or choose another provider.")
	}
	if f.Live != nil && len(p.Changes) > 0 {
		facts = liveFacts(f.Live(repo), p.Changes)
	}
	return callout("WARNING", stops) + callout("NOTE", facts)
}

func (f *Flow) noun() string {
	if f.InWorkflow {
		return "Action"
	}
	return "App"
}

// liveFacts is fit for a public repo: a fault is in clawup's words, and the name of an edited file is git's.
func liveFacts(hosts []reconcile.HostStatus, changes []plan.Change) (lines []string) {
	down := slices.DeleteFunc(slices.Clone(hosts), func(h reconcile.HostStatus) bool { return h.Fault == "" })
	for _, group := range groupBy(down, func(h reconcile.HostStatus) string { return string(h.Fault) }) {
		var list []string
		for _, h := range group {
			list = append(list, h.Host)
		}
		lines = append(lines, fmt.Sprintf("> - **Down** at the last look, as %s: %s.", group[0].Fault, names(list, 600)))
	}
	changed := map[string][]string{}
	for _, c := range changes {
		changed[c.Agent], changed[c.RenamedFrom] = c.Files, c.Files
	}
	for _, h := range hosts {
		for _, e := range h.Edited {
			if slices.Contains(changed[e.Agent], e.Path) {
				lines = append(lines, fmt.Sprintf("> - %s **has edited** %s. This change displaces its version, which is saved on the host. To keep it, run %s first.",
					markdown.Code(e.Agent), markdown.Code(e.Path), markdown.Code("clawup adopt "+e.Agent)))
			}
		}
	}
	return lines
}

func callout(kind string, lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return "\n> [!" + kind + "]\n" + fit(lines, outlookRoom, "line")
}

// withOutlook puts it under the heading, and gives the plan the room that is left.
func withOutlook(p *plan.Plan, commit, outlook, whole string) string {
	title, rest, _ := strings.Cut(p.Markdown(plan.MarkdownOptions{Commit: commit, Limit: planRoom - len(outlook), Whole: whole}), "\n")
	return title + "\n" + outlook + rest
}
