package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/words"
)

// Headline says in one line of plain text what changes and what it costs.
func (p *Plan) Headline() string {
	if p.Key != "" {
		return "Changes the fleet key: " + p.Budget.headline() + p.headline()
	}
	return p.Budget.headline() + p.headline()
}

func (p *Plan) headline() string {
	if p.Failed() {
		return words.Count(len(p.Problems.Only(problem.Error)), "error") + ", so nothing can be deployed"
	}
	if len(p.Changes) == 0 && len(p.Work) > 0 {
		return words.Count(len(p.Work), "change") + " to the agents' work, and none to a host"
	}
	if len(p.Changes) == 0 {
		return "No agent changes"
	}
	totals := map[Action]int{}
	for _, c := range p.Changes {
		totals[c.Action]++
	}
	var parts []string
	for _, action := range byWeight {
		if n := totals[action]; n > 0 && parts == nil {
			parts = append(parts, fmt.Sprintf("%s to %s", words.Count(n, "agent"), action))
		} else if n > 0 {
			parts = append(parts, fmt.Sprintf("%d to %s", n, action))
		}
	}
	return strings.Join(parts, ", ") + " · " + p.Cost.String()
}

// group is one statement and the agents that it is true of.
type group[T comparable] struct {
	what   T
	agents []string
}

// grouped joins the agents for which describe says the same, in order of first appearance.
func grouped[T comparable](changes []Change, describe func(Change) []T) (groups []group[T]) {
	at := map[T]int{}
	for _, c := range changes {
		for _, what := range describe(c) {
			i, seen := at[what]
			if !seen {
				i, at[what] = len(groups), len(groups)
				groups = append(groups, group[T]{what: what})
			}
			groups[i].agents = append(groups[i].agents, c.Agent)
		}
	}
	return groups
}

// notice is a retirement or a change to a machine.
type notice struct {
	action Action
	text   string
}

func (p *Plan) notices() []group[notice] {
	return grouped(p.Changes, func(c Change) []notice {
		if c.Machine == "" {
			return nil
		}
		return []notice{{c.Action, c.Machine}}
	})
}

// gain is all the new access that the same agents get.
type gain struct {
	agents []string
	access []Access
}

func (p *Plan) gains() (gains []gain) {
	at := map[string]int{}
	for _, g := range grouped(p.Changes, func(c Change) []Access { return c.Access }) {
		key := strings.Join(g.agents, " ")
		i, seen := at[key]
		if !seen {
			i, at[key] = len(gains), len(gains)
			gains = append(gains, gain{agents: g.agents})
		}
		gains[i].access = append(gains[i].access, g.what)
	}
	return gains
}

// describeAccess lists access, with each note once, after the names that it is for.
func describeAccess(all []Access, name func(string) string) string {
	var parts []string
	for len(all) > 0 {
		n := 1
		for n < len(all) && all[n].Kind == all[0].Kind && all[n].Note == all[0].Note {
			n++
		}
		names := make([]string, n)
		for i := range names {
			names[i] = name(all[i].Name)
		}
		kind := all[0].Kind
		if n > 1 && kind != release.GrantLocal {
			kind += "s"
		}
		part := kind + " " + strings.Join(names, ", ")
		if all[0].Note != "" {
			part += " (" + all[0].Note + ")"
		}
		parts, all = append(parts, part), all[n:]
	}
	return strings.Join(parts, "; ")
}

// row is a line of the table of agents.
type row struct {
	action   Action
	what     string
	restarts bool
}

// Up to this many agents have a row each. Beyond it, agents with the same change share one.
const maxOwnRows = 10

func (p *Plan) rows() []group[row] {
	describe := func(c Change) []row { return []row{{c.Action, c.summary(), c.Restarts}} }
	if len(p.Changes) > maxOwnRows {
		return grouped(p.Changes, describe)
	}
	var rows []group[row]
	for _, c := range p.Changes {
		rows = append(rows, group[row]{describe(c)[0], []string{c.Agent}})
	}
	return rows
}

const maxFilesNamed = 6

func (c Change) summary() string {
	var parts []string
	switch c.Action {
	case Retire:
		return "its memory is kept"
	case Resize, Replace, Update:
		if c.Machine != "" {
			parts = append(parts, c.Machine)
		}
	}
	if len(c.Files) > 0 {
		parts = append(parts, words.Some(c.Files, maxFilesNamed, plain))
	}
	parts = append(parts, c.Details...)
	if len(c.Access) > 0 && c.Action != Create {
		parts = append(parts, "gains "+describeAccess(c.Access, plain))
	}
	if len(parts) == 0 {
		return "restarts with its host"
	}
	return strings.Join(parts, "; ")
}

func (r row) restartText() string {
	switch {
	case r.restarts && r.action == Create:
		return "host"
	case r.restarts:
		return "yes"
	case r.action == Create:
		return "starts"
	case r.action == Retire:
		return "stops"
	}
	return "no"
}

func plain(s string) string { return s }

// splitWarnings tells the warnings that this change brings from those that the base has already.
func (p *Plan) splitWarnings() (fresh, old problem.List) {
	known := map[[2]string]bool{}
	for _, w := range p.known {
		known[[2]string{w.File, w.Message}] = true
	}
	for _, w := range p.Problems.Only(problem.Warning) {
		if known[[2]string{w.File, w.Message}] {
			old = append(old, w)
		} else {
			fresh = append(fresh, w)
		}
	}
	return fresh, old
}

type unpinnedKind struct{ prefix, when, mend string }

// The last kind takes what the others leave: the remote identities.
var unpinnedKinds = []unpinnedKind{
	{release.UnpinnedSkill, "for a new machine, and when the host's programs change", "Run clawup lock to pin."},
	{release.UnpinnedPlugin, "for a new volume or a new OpenClaw", "To pin one, give it a version in the identity's plugins folder."},
	{"", "by every deploy", "Run clawup lock to pin."},
}

// notes are the remarks that close a plan.
func (p *Plan) notes(name func(string) string) []string {
	notes := append(p.promptNotes(name), p.Budget.Notes...)
	sources := map[string][]string{}
	for _, source := range p.Unpinned {
		i := slices.IndexFunc(unpinnedKinds, func(kind unpinnedKind) bool { return strings.HasPrefix(source, kind.prefix) })
		sources[unpinnedKinds[i].prefix] = append(sources[unpinnedKinds[i].prefix], source)
	}
	for _, kind := range unpinnedKinds {
		if listed := sources[kind.prefix]; listed != nil {
			notes = append(notes, fmt.Sprintf("Not pinned, and so fetched anew %s: %s. %s", kind.when, words.Some(listed, 50, name), kind.mend))
		}
	}
	if slices.ContainsFunc(p.Changes, func(c Change) bool {
		return slices.ContainsFunc(c.Access, func(a Access) bool { return a.Note == notStored })
	}) {
		notes = append(notes, "A secret that is not in secrets.yaml must be in the controller's environment, or the apply stops before it buys anything. Store one with "+name("clawup secrets set NAME")+".")
	}
	return notes
}
