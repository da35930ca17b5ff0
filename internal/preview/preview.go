// Package preview asks an agent the same thing twice: as it is deployed, and as a change would make it.
// Both sides are throw-away agents on its host. docs/previews.md describes the whole.
package preview

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/run"
)

// The limits of one preview.
const (
	MaxAgents  = 10
	MaxPrompts = 60

	maxInput  = 200_000 // bytes of one side's files and skill
	maxAnswer = 32_000

	turnLimit  = 2 * time.Minute
	agentLimit = 10 * time.Minute // from the start of an agent's gateway
	hostWait   = 15 * time.Minute // for other previews on the host
)

// RunPrefix starts the id of each run under which a preview's tokens are on record.
const RunPrefix = "preview-"

// TreeSubject is the subject of a preview from a working tree.
const TreeSubject = "working-tree"

// Fleet is a fleet's files, and what they render to.
type Fleet struct {
	Files    *fleet.Fleet
	Releases *release.Set
}

// Request is what to preview.
type Request struct {
	// Proposed is not trusted. It gives the text of a prompt and the name of a model, and no address, key or code.
	Proposed Fleet
	// Before, if set, is the fleet that Proposed changes. It tells a removed agent from a mistyped one.
	Before Fleet
	// Agents are the ones to ask. None means those that differ from Before, or else all that have evals.
	Agents []string
	// Question takes the place of the evals, and Skill names one to show the model with it.
	Question, Skill string

	Subject, Head string // for the record of the tokens
	Public        bool   // anyone can read the report
}

type member struct {
	*fleet.Agent
	rendered release.Agent
	host     string
	config   []byte
}

func (f Fleet) members() map[string]member {
	all := map[string]member{}
	if f.Files == nil {
		return all
	}
	for _, a := range f.Files.AllAgents() {
		all[a.Name] = member{Agent: a}
	}
	for _, r := range f.Releases.Releases {
		for _, a := range r.Agents {
			all[a.Name] = member{all[a.Name].Agent, a, r.Host, r.Config}
		}
	}
	return all
}

// Run previews each agent side by side. What goes wrong with one is in the report, so the error is only ctx's.
// runner is that of a fleet that can be trusted to say where the hosts are.
func Run(ctx context.Context, runner *run.Runner, r Request) (*Report, error) {
	proposed, before := r.Proposed.members(), r.Before.members()
	names := r.Agents
	if len(names) == 0 {
		names = r.usualAgents(proposed, before)
	}
	report := &Report{Agents: make([]Agent, 0, len(names))}
	spend := run.Info{Subject: r.Subject, ID: RunPrefix + strings.ToLower(rand.Text()), Head: r.Head, Began: time.Now()}
	var group sync.WaitGroup
	agents, prompts := 0, 0
	for _, name := range names {
		m, exists := find(proposed, name)
		if exists {
			if name = m.Name; slices.ContainsFunc(report.Agents, func(a Agent) bool { return a.Name == name }) {
				continue
			}
		}
		report.Agents = append(report.Agents, Agent{Name: name, Results: []Result{}})
		out := &report.Agents[len(report.Agents)-1]
		if _, removed := before[name]; !exists && removed {
			out.Skipped = "the change removes it, so there is no second side to ask"
			continue
		} else if !exists {
			out.Failure = "the fleet has no such agent; " + problem.Suggest(name, namesOf(proposed))
			continue
		}
		evals, err := r.evalsOf(m)
		switch {
		case err != nil:
			out.Failure = err.Error()
		case len(evals) == 0:
			out.Skipped = "its identity has no evals; add an evals.yaml beside identity.yaml"
		case agents == MaxAgents || prompts+len(evals) > MaxPrompts:
			out.Failure = fmt.Sprintf("one preview takes at most %d agents and %d prompts; name this agent in a preview of its own", MaxAgents, MaxPrompts)
		default:
			agents, prompts = agents+1, prompts+len(evals)
			t := &trial{proposed: m, evals: evals, spend: spend, public: r.Public, out: out}
			out.Notes = r.notesOn(m, before)
			group.Go(func() { t.run(ctx, runner) })
		}
	}
	group.Wait()
	return report, ctx.Err()
}

// find takes an agent's earlier name too.
func find(all map[string]member, name string) (member, bool) {
	if m, ok := all[name]; ok {
		return m, true
	}
	for _, m := range all {
		if m.RenamedFrom == name && name != "" {
			return m, true
		}
	}
	return member{}, false
}

func namesOf(all map[string]member) (names []string) {
	for name := range all {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

func (r Request) usualAgents(proposed, before map[string]member) []string {
	names := slices.DeleteFunc(namesOf(proposed), func(name string) bool {
		m, old := proposed[name], before[name]
		if r.Before.Files == nil {
			return len(m.Identity.Evals) == 0
		}
		return old.Agent != nil && slices.Equal(m.rendered.Files, old.rendered.Files) && m.Model == old.Model &&
			m.DisplayName == old.DisplayName && sameEvals(m, old)
	})
	for _, name := range namesOf(before) {
		if _, stays := find(proposed, name); !stays {
			names = append(names, name)
		}
	}
	return names
}

func sameEvals(a, b member) bool { return reflect.DeepEqual(a.Identity.Evals, b.Identity.Evals) }

func (r Request) evalsOf(m member) (evals []identity.Eval, _ error) {
	if r.Question == "" {
		for _, written := range m.Identity.Evals {
			e, fits := written.Filled(m.Vars)
			if !fits {
				return nil, fmt.Errorf("the eval %q passes %d bytes once its variables are filled in; shorten them", e.Name, identity.MaxPrompt)
			}
			evals = append(evals, e)
		}
		return evals, nil
	}
	if len(r.Question) > identity.MaxPrompt {
		return nil, fmt.Errorf("a question has at most %d bytes; shorten it", identity.MaxPrompt)
	}
	e := identity.Eval{Prompt: r.Question}
	if r.Skill != "" {
		var known []string
		if e.Skill, known = m.Identity.SkillDir(r.Skill); len(known) == 0 {
			return nil, errors.New("its identity has no folder in skills/")
		} else if e.Skill == "" {
			return nil, fmt.Errorf("it has no skill %q; %s", r.Skill, problem.Suggest(r.Skill, known))
		}
	}
	return []identity.Eval{e}, nil
}

// notesOn says what a reviewer would wrongly take the answers to show.
func (r Request) notesOn(m member, before map[string]member) (notes []string) {
	old, ok := before[m.Name]
	if !ok {
		if old, ok = before[m.RenamedFrom]; !ok {
			return nil
		}
	}
	if r.Question == "" && len(old.Identity.Evals) > 0 && !sameEvals(m, old) {
		notes = append(notes, "The change edits the evals too, and both sides got the new ones.")
	}
	provider, _, _ := strings.Cut(m.Model, "/")
	if r.Proposed.Files.ModelProviders[provider] != r.Before.Files.ModelProviders[provider] {
		notes = append(notes, "The change to modelProviders is not previewed: a preview calls only the deployed endpoints.")
	}
	return notes
}
