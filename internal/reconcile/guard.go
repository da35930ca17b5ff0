package reconcile

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/words"
)

const listed = 10 // names in a message

// guard stops the whole apply for what looks like a mistake.
func (a *apply) guard(ctx context.Context, hosts []*hostApply) error {
	if err := a.guardOriginals(ctx, hosts); err != nil || a.run.Confirmed {
		return err
	}
	deeds := a.retirements(ctx, hosts)
	if i := slices.IndexFunc(hosts, func(h *hostApply) bool { return h.at.Stack != a.set.Stack }); i >= 0 {
		deeds = append(deeds, fmt.Sprintf("move the agents of the stack %q to new machines named after %q, and delete the old ones. "+
			"If this repo is a copy and meant to be a second fleet, give it a secrets.yaml of its own instead", hosts[i].at.Stack, a.set.Stack))
	}
	if deeds == nil {
		return nil
	}
	// One confirmation answers every question, so it must ask them all.
	return &ConfirmationError{strings.Join(append(outOfSight(hosts), deeds...), ", and ")}
}

func outOfSight(hosts []*hostApply) (deeds []string) {
	var agents []string
	for _, h := range hosts {
		if h.want == nil || h.unread != nil {
			continue
		}
		for _, agent := range h.want.Agents {
			if !h.supplied(agent.Name) && h.checkInSight(agent.Name, agent.RenamedFrom) != nil {
				agents = append(agents, agent.Name)
			}
		}
	}
	if agents == nil {
		return nil
	}
	return []string{"start " + words.List(agents, listed) + " without memory that may be out of reach"}
}

// guardOriginals keeps a first apply from doubling a fleet that the original tool made.
func (a *apply) guardOriginals(ctx context.Context, hosts []*hostApply) error {
	newcomers := map[string]bool{}
	for _, h := range hosts {
		for _, agent := range h.agents() {
			if !a.view.holds(agent) && !h.arrives(agent) {
				newcomers[a.set.Stack+"-"+agent] = true
			}
		}
	}
	if len(newcomers) == 0 {
		return nil
	}
	var found []string
	for _, provider := range slices.Sorted(maps.Keys(a.Clouds)) {
		if a.view.unseen[provider] != nil {
			continue
		}
		strangers, err := a.Clouds[provider].Strangers(ctx, a.set.Stack+"-")
		if err != nil {
			return fmt.Errorf("looking for servers of the original tool: %w", err)
		}
		for _, s := range strangers {
			if newcomers[s.Name] {
				found = append(found, s.Name)
			}
		}
	}
	if found == nil {
		return nil
	}
	return fmt.Errorf("there are servers with the names that the original tool gives to this fleet's agents (%s), and an apply would run those agents twice: "+
		"bring their memory over with `clawup import`, or rename or delete the servers to start anew", words.List(found, listed))
}

// retirements tells of them if they are most of the fleet.
func (a *apply) retirements(ctx context.Context, hosts []*hostApply) (deeds []string) {
	stays, staying := map[string]bool{}, 0
	for _, r := range a.set.Releases {
		for _, agent := range r.Agents {
			stays[agent.Name], stays[agent.RenamedFrom] = true, true
			if from, _ := a.view.source(agent); from != nil && from.machine != nil {
				staying++
			}
		}
	}
	touched := map[place]bool{}
	for _, h := range hosts {
		touched[h.at] = h.machine != nil
	}
	unwanted := func(s *site) []string {
		return slices.DeleteFunc(a.view.owned(s), func(agent string) bool { return stays[agent] || !touched[s.at] })
	}
	retiring := slices.Concat(each(a.view.sites, unwanted)...)
	if !release.RetiresMost(len(retiring), len(retiring)+staying) {
		return nil
	}
	// Labels also name agents that left a shared host long ago, so the hosts have the last word.
	retiring = slices.Concat(each(a.view.sites, func(s *site) []string {
		agents := unwanted(s)
		if len(agents) > 0 {
			_ = a.look(ctx, s, func(_ *host.Session, state host.State) error { // without an answer, the labels stand
				agents = slices.DeleteFunc(agents, func(agent string) bool { return !slices.Contains(state.Agents(), agent) })
				return nil
			})
		}
		return agents
	})...)
	if all := len(retiring) + staying; release.RetiresMost(len(retiring), all) {
		return []string{fmt.Sprintf("retire %d of the fleet's %d agents: %s", len(retiring), all, words.List(retiring, listed))}
	}
	return nil
}
