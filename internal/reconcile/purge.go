package reconcile

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/release"
)

// Leftover is memory that no agent of the manifest uses: a retired volume, or one agent's folders on a volume that others use.
type Leftover struct {
	Volume   string `json:"volume"`
	Provider string `json:"provider"`
	Whole    bool   `json:"wholeVolume"`
	SizeGB   int    `json:"sizeGB,omitempty"`
	// Last has the agents of which this is the newest memory, and Older those that have a newer one elsewhere.
	Last  []string `json:"last,omitempty"`
	Older []string `json:"older,omitempty"`
}

// Agents lists all whose memory it is.
func (l Leftover) Agents() []string { return slices.Concat(l.Last, l.Older) }

// Leftovers lists what Purge may delete.
func (r *Reconciler) Leftovers(ctx context.Context, set *release.Set) ([]Leftover, error) {
	a, err := r.visit(ctx, set, Run{})
	if err != nil {
		return nil, err
	}
	return slices.Concat(each(a.view.sites, func(s *site) []Leftover { return a.leftovers(ctx, s) })...), ctx.Err()
}

// needs reports whether an apply would take an agent's memory from the site, or keep it there.
func (a *apply) needs(s *site, agent string) bool {
	if newest := a.view.owner(agent).site; newest.destroyed() && newest.machine == nil && s.machine == nil {
		return false
	}
	if s.want != nil && slices.Contains(agentNames(s.want), agent) {
		return true
	}
	for _, r := range a.set.Releases {
		for _, wanted := range r.Agents {
			if from, name := a.view.source(wanted); name == agent && from == s {
				return true
			}
			// Until the new copy is in use, the old one is what a failed move goes back to.
			if (wanted.Name == agent || wanted.RenamedFrom == agent) && !a.view.inUse(wanted) {
				return true
			}
		}
	}
	return false
}

func (a *apply) leftovers(ctx context.Context, s *site) (found []Leftover) {
	if s.volume == nil {
		return nil
	}
	describe := func(agents ...string) Leftover {
		l := Leftover{Volume: s.at.Name(), Provider: s.at.provider}
		for _, agent := range agents {
			// At a tie neither was copied from the other.
			if a.view.owner(agent).generation == s.volume.Agents[agent] {
				l.Last = append(l.Last, agent)
			} else {
				l.Older = append(l.Older, agent)
			}
		}
		return l
	}
	all := s.volume.Agents.Names()
	unused := slices.DeleteFunc(slices.Clone(all), func(agent string) bool { return a.needs(s, agent) })
	switch {
	case s.machine == nil && (s.want == nil || s.destroyed()) && len(unused) == len(all):
		whole := describe(all...)
		whole.Whole, whole.SizeGB = true, s.volume.SizeGB
		return []Leftover{whole}
	case s.machine == nil || len(unused) == 0:
		return nil
	}
	// A host that does not answer has nothing that could be purged now.
	_ = a.look(ctx, s, func(_ *host.Session, state host.State) error {
		for _, agent := range unused {
			if state.Departed(agent) {
				found = append(found, describe(agent))
			}
		}
		return nil
	})
	return found
}

// Purge deletes leftovers, each only if it is still just as Leftovers described it.
func (r *Reconciler) Purge(ctx context.Context, set *release.Set, leftovers []Leftover) error {
	a, err := r.visit(ctx, set, Run{})
	if err != nil {
		return err
	}
	for _, l := range leftovers {
		i := slices.IndexFunc(a.view.sites, func(s *site) bool {
			return s.at.provider == l.Provider && s.at.Name() == l.Volume &&
				slices.ContainsFunc(a.leftovers(ctx, s), func(now Leftover) bool { return reflect.DeepEqual(now, l) })
		})
		if i < 0 {
			return fmt.Errorf("%s has changed since it was listed, and was left as it is", l.Volume)
		}
		if err := a.newHost(a.view.sites[i]).purge(ctx, l); err != nil {
			return fmt.Errorf("purging %s: %w", l.Volume, errors.Join(err, errors.Unwrap(err)))
		}
	}
	return nil
}

func (h *hostApply) purge(ctx context.Context, l Leftover) error {
	defer h.disconnect()
	if l.Whole {
		if err := h.leaveNetwork(ctx); err != nil {
			return err
		}
		return h.cloud.DeleteVolume(ctx, *h.volume)
	}
	if err := h.enterAsItIs(ctx); err != nil {
		return err
	}
	if agent := l.Agents()[0]; !h.state.Departed(agent) {
		return fmt.Errorf("%s runs there again", agent)
	}
	return h.session.Erase(ctx, h.state, l.Agents())
}
