// Package plan tells an operator what going from one fleet to another would do. It runs nothing.
package plan

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/secret"
)

// Action is what happens to an agent.
type Action string

// The actions.
const (
	Create  Action = "create"
	Update  Action = "update"  // in place
	Resize  Action = "resize"  // the same machine, with another type or a larger volume
	Replace Action = "replace" // a new machine, with the same memory
	Retire  Action = "retire"  // the agent stops, and its memory stays
)

// byWeight orders the actions from the one that a reviewer must least of all miss.
var byWeight = []Action{Retire, Replace, Resize, Create, Update}

// Plan is the difference between two fleets. None of its text holds a secret.
type Plan struct {
	Changes []Change     `json:"changes"` // the weightiest first, then by agent
	Work    []WorkChange `json:"work,omitempty"`
	Cost    Cost         `json:"cost"`
	Budget  Budget       `json:"budget,omitzero"`
	Key     string       `json:"key,omitempty"` // how the keys in secrets.yaml change
	Diffs   []*Diff      `json:"diffs"`
	// Unpinned lists the remote identities, ClawHub skills and plugins that can change with no commit.
	Unpinned []string     `json:"unpinned,omitempty"`
	Notes    []string     `json:"notes,omitempty"`
	Problems problem.List `json:"problems"` // of the new fleet, and of the step to it

	known  problem.List // the problems that the base has too
	fleets []*fleet.Fleet
}

// Change is what happens to one agent.
type Change struct {
	Agent       string `json:"agent"`
	Action      Action `json:"action"`
	Host        string `json:"host"`
	RenamedFrom string `json:"renamedFrom,omitempty"`
	// Machine says what happens to the agent's machine and memory, if anything does.
	Machine  string   `json:"machine,omitempty"`
	Access   []Access `json:"newAccess,omitempty"`
	Details  []string `json:"details,omitempty"` // the settings that change
	Files    []string `json:"files,omitempty"`   // the workspace files that change
	Prompt   *Prompt  `json:"prompt,omitempty"`  // if its size changes
	Restarts bool     `json:"restarts"`
}

// Access is something that an agent gains, or code that it runs which has changed.
type Access struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	Note string `json:"note,omitempty"`
}

// Failed reports whether the new fleet cannot be deployed.
func (p *Plan) Failed() bool { return p.Problems.Failed() }

// Reads reports whether a path of the repo is a fleet file on either side of a plan that Trees made.
func (p *Plan) Reads(path string) bool {
	return slices.ContainsFunc(p.fleets, func(f *fleet.Fleet) bool { return f.Reads(path) })
}

// Result is the fleet that a plan from Trees leads to. It is nil for any other plan.
func (p *Plan) Result() *fleet.Fleet {
	if len(p.fleets) == 0 {
		return nil
	}
	return p.fleets[len(p.fleets)-1]
}

// Planner plans between trees and remembers the identities that it has read. The zero value is ready.
type Planner struct{ Cache fleet.Cache }

// Trees plans the step from base to head.
func (pl *Planner) Trees(ctx context.Context, base, head fleet.Tree) *Plan {
	var (
		baseFleet    *fleet.Fleet
		baseSet      *release.Set
		baseProblems problem.List
		loading      sync.WaitGroup
	)
	loadBase := sync.OnceFunc(func() {
		loading.Go(func() { baseFleet, baseSet, baseProblems = release.Load(ctx, base, &pl.Cache) })
	})
	if pl.Cache.DigestOf == nil { // or else head is a working tree: once that is read, the base finds most of itself in the cache
		loadBase()
	}
	headFleet, problems := fleet.Load(ctx, head, &pl.Cache)
	loadBase()
	headSet, problems := release.Render(headFleet, problems)
	loading.Wait()

	p := Build(baseSet, headSet, problems)
	if !p.Failed() {
		p.checkMachinesStayListed(baseFleet, headFleet)
		p.compareWork(baseFleet, headFleet)
		p.Key = keyChange(baseFleet.SecretFile, headFleet.SecretFile)
	}
	p.known, p.fleets = baseProblems, []*fleet.Fleet{baseFleet, headFleet}
	if baseProblems.Failed() && !baseFleet.Missing && !p.Failed() {
		p.Budget.forgive()
		p.Notes = append(p.Notes, "The base has errors, so this compares with as much of it as could be read, and may overstate what is new. "+
			"The first is "+baseProblems.Only(problem.Error)[0].String())
	}
	return p
}

// checkMachinesStayListed refuses to forget a machine of the user's own while an agent runs there, which nothing could then stop.
func (p *Plan) checkMachinesStayListed(base, head *fleet.Fleet) {
	for _, h := range base.Hosts {
		if _, named := head.Machines[h.Name]; h.Provider == "ssh" && (!named || !head.Lists(base.Machines[h.Name])) {
			p.Problems.Errorf(head.At.In("machines").Position(),
				"clawup needs the address of %s to stop or move its agents; keep it under machines, and remove it in a later change", h.Name)
		}
	}
}

// Build plans the step from one set of releases to another, whose loading met these problems.
func Build(before, after *release.Set, problems problem.List) *Plan {
	p := &Plan{Changes: []Change{}, Diffs: []*Diff{}, Cost: Cost{Bills: []Bill{}}, Problems: append(problem.List{}, problems...)}
	if p.Failed() {
		return p
	}
	c := &comparison{
		plan: p, before: index(before), after: index(after), manifest: after.At, was: before.Manifest, is: after.Manifest,
		redactor: secret.NewRedactor(sensitive(before, after)...), diffs: newDiffSet(), renamed: map[string]bool{},
	}
	c.checkFleet(before, after)
	c.noteSettings()
	for _, r := range after.Releases {
		c.compareHost(r)
	}
	retiring := 0
	for name, old := range c.before.agents {
		if _, stays := c.after.agents[name]; !stays && !c.renamed[name] {
			c.retire(old)
			retiring++
		}
	}
	if release.RetiresMost(retiring, len(c.before.agents)) {
		p.Notes = append(p.Notes, waits+"it retires most of the fleet.")
	}
	slices.SortFunc(p.Changes, func(a, b Change) int {
		if a.Action != b.Action {
			return slices.Index(byWeight, a.Action) - slices.Index(byWeight, b.Action)
		}
		return strings.Compare(a.Agent, b.Agent)
	})
	c.noteRenames()
	p.Diffs = c.diffs.sorted()
	p.Cost = c.cost()
	c.checkMachineBudget(before, after)
	c.noteRaisedTokens()
	slices.Sort(p.Unpinned)
	p.Unpinned = slices.Compact(p.Unpinned)
	p.Problems = append(problem.List{}, p.Problems.Sorted()...)
	return p
}

func sensitive(before, after *release.Set) []string {
	values := slices.Concat(before.Sensitive, after.Sensitive)
	if before.At.Position() == (problem.Position{}) {
		// Live hosts have no manifest to tell which of their variables came from envVars.
		for _, r := range before.Releases {
			for _, v := range r.Env {
				if fleet.MayBeSecret(v.Name, v.Value) {
					values = append(values, v.Value)
				}
			}
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// placed is an agent with the release that holds it.
type placed struct {
	*release.Agent
	on *release.Release
}

type indexed struct {
	agents map[string]placed
	hosts  map[string]*release.Release
}

func index(set *release.Set) indexed {
	ix := indexed{map[string]placed{}, map[string]*release.Release{}}
	for _, r := range set.Releases {
		ix.hosts[r.Host] = r
		for i := range r.Agents {
			ix.agents[r.Agents[i].Name] = placed{&r.Agents[i], r}
		}
	}
	return ix
}
