package reconcile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/release"
)

// view is the fleet as one observation found it.
type view struct {
	sites  []*site         // sorted by host
	wanted map[string]bool // by host
	// copies has, for each agent, the places whose volume has held it: the one that owns it first.
	copies map[string][]memoryCopy
	latest map[string]int   // the highest generation that any label speaks of
	unseen map[string]error // providers and machines that may hold memory, and did not answer
}

type memoryCopy struct {
	*site
	generation int
}

func (v *view) index() {
	v.copies, v.latest = map[string][]memoryCopy{}, map[string]int{}
	for _, s := range v.sites {
		if s.volume != nil {
			for _, agent := range s.volume.Agents.Names() {
				v.copies[agent] = append(v.copies[agent], memoryCopy{s, s.volume.Agents[agent]})
			}
			for agent, generation := range s.volume.Agents.Known() {
				v.latest[agent] = max(v.latest[agent], generation)
			}
		}
	}
	for agent, copies := range v.copies {
		// Generations are equal only if two controllers created the agent in two places.
		rank := func(c memoryCopy) int {
			switch {
			case c.want != nil && slices.Contains(agentNames(c.want), agent):
				return 0
			case c.machine != nil:
				return 1
			}
			return 2
		}
		slices.SortStableFunc(copies, func(a, b memoryCopy) int { return cmp.Or(b.generation-a.generation, rank(a)-rank(b)) })
	}
}

// owner returns the newest copy of an agent's memory. Its site is nil if there is none.
func (v *view) owner(agent string) memoryCopy {
	if copies := v.copies[agent]; len(copies) > 0 {
		return copies[0]
	}
	return memoryCopy{}
}

// owned lists the agents whose newest memory is on the site's volume.
func (v *view) owned(s *site) []string {
	if s.volume == nil {
		return nil
	}
	return slices.DeleteFunc(s.volume.Agents.Names(), func(agent string) bool { return v.owner(agent).site != s })
}

func (v *view) holds(agent string) bool {
	own := v.owner(agent)
	return own.site != nil && own.generation == v.latest[agent]
}

// holdsNewest reports whether the site has the newest memory of all these agents.
func (v *view) holdsNewest(s *site, agents []string) bool {
	return !slices.ContainsFunc(agents, func(agent string) bool { return !v.holds(agent) || v.owner(agent).at != s.at })
}

func (v *view) isHome(s *site) bool {
	return s.want != nil && !s.givenUp() && v.holdsNewest(s, agentNames(s.want))
}

func (v *view) inUse(agent release.Agent) bool {
	own := v.owner(agent.Name)
	return own.site != nil && own.want != nil && own.machine != nil && own.generation == v.latest[agent.Name]
}

// source returns where the agent's memory is, if it has any, and under which name.
func (v *view) source(agent release.Agent) (*site, string) {
	own, former := v.owner(agent.Name), v.owner(agent.RenamedFrom)
	// A rename marks the former name's memory as out of date. Without the mark, the agent was started anew before its rename was declared.
	if former.site != nil && (own.site == nil || former.generation >= own.generation || v.holds(agent.RenamedFrom)) {
		return former.site, agent.RenamedFrom
	}
	return own.site, agent.Name
}

func (c memoryCopy) same(other memoryCopy) bool {
	if c.site == nil || other.site == nil {
		return c.site == other.site
	}
	return c.at == other.at && c.generation == other.generation
}

// blindSpots fails if a provider that may have machines of the fleet did not answer.
func (v *view) blindSpots() (err error) {
	for _, name := range slices.Sorted(maps.Keys(v.unseen)) {
		if !strings.Contains(name, " (") { // a machine that did not answer is a failed host
			err = errors.Join(err, fmt.Errorf("the provider %s may have machines of this fleet, and did not answer: %w", name, v.unseen[name]))
		}
	}
	return err
}
