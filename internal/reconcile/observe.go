package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/release"
)

// place is where a host is. A host that moves is in two for a while.
type place struct {
	provider string
	cloud.Owner
}

func (p place) String() string { return p.Host + " (" + p.where() + ")" }

func (p place) where() string {
	if p.Region == "" {
		return p.provider
	}
	return p.provider + " " + p.Region
}

// site is all that is known of one place before any connection to it. Each pointer may be nil.
type site struct {
	at      place
	name    string // of the host
	cloud   cloud.Provider
	want    *release.Release
	machine *cloud.Machine
	volume  *cloud.Volume
	unread  error // why its labels are unknown
}

// observe pairs the wanted releases with the fleet's resources at every provider.
func (r *Reconciler) observe(ctx context.Context, set *release.Set) (*view, error) {
	if set.FleetID == "" {
		return nil, errors.New("the fleet has no id: run `clawup key`, and commit the secrets.yaml that it writes")
	}
	sites := map[place]*site{}
	at := func(provider string, owner cloud.Owner) *site {
		p := place{provider, owner}
		if sites[p] == nil {
			sites[p] = &site{at: p, name: owner.Host, cloud: r.Clouds[provider]}
		}
		return sites[p]
	}
	v := &view{wanted: map[string]bool{}, unseen: map[string]error{}}
	needed := map[string]bool{}
	for _, want := range set.Releases {
		m := want.Machine
		v.wanted[want.Host] = true
		if needed[m.Provider] = true; r.Clouds[m.Provider] == nil {
			return nil, fmt.Errorf("this controller cannot use the provider %s", m.Provider)
		}
		at(m.Provider, cloud.Owner{Fleet: set.FleetID, Stack: set.Stack, Host: want.Host, Region: m.Region}).want = want
	}

	type answer struct {
		cloud.Inventory
		err error
	}
	providers := slices.Sorted(maps.Keys(r.Clouds))
	for i, found := range each(providers, func(name string) (a answer) {
		a.Inventory, a.err = r.Clouds[name].Observe(ctx, set.FleetID)
		return a
	}) {
		provider := providers[i]
		if found.err != nil && needed[provider] {
			return nil, fmt.Errorf("listing the fleet's machines and volumes: %w", found.err)
		} else if found.err != nil {
			v.unseen[provider] = found.err
			r.logger().Warn("a provider that the manifest does not use was not observed", "provider", provider, "error", found.err)
			continue
		}
		for name, err := range found.Unread {
			s := at(provider, cloud.Owner{Fleet: set.FleetID, Stack: set.Stack, Host: name})
			s.unread, v.unseen[s.at.String()] = err, err
		}
		for _, m := range found.Machines {
			s := at(provider, m.Owner)
			if s.machine != nil {
				return nil, doubled("machine", m.Owner)
			}
			s.machine = &m
		}
		for _, volume := range found.Volumes {
			s := at(provider, volume.Owner)
			if s.volume != nil {
				return nil, doubled("volume", volume.Owner)
			}
			s.volume = &volume
		}
	}
	v.sites = slices.SortedFunc(maps.Values(sites), func(a, b *site) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.at.where(), b.at.where()), cmp.Compare(a.at.Stack, b.at.Stack))
	})
	v.index()
	return v, nil
}

func doubled(kind string, owner cloud.Owner) error {
	return fmt.Errorf("more than one %s is labelled as the host %s: take the labels off all but one", kind, owner.Host)
}

// agents are those wanted on the host, or else those whose memory it holds.
func (s *site) agents() []string {
	switch {
	case s.want != nil:
		return agentNames(s.want)
	case s.volume != nil:
		return s.volume.Agents.Names()
	}
	return nil
}

// volumeGB is the size to compare with the wanted one. Room that was made for an agent which has left is not a difference.
func (s *site) volumeGB() int {
	switch {
	case s.volume == nil || s.volume.Device == "":
		return 0
	case s.want != nil && slices.ContainsFunc(s.volume.Agents.Names(), func(agent string) bool { return !slices.Contains(agentNames(s.want), agent) }):
		return min(s.volume.SizeGB, s.want.Machine.VolumeGB)
	}
	return s.volume.SizeGB
}

// givenUp reports whether the host's machine is gone on purpose.
func (s *site) givenUp() bool {
	return s.destroyed() || s.machine == nil && s.volume != nil && s.volume.Retired
}

func (s *site) destroyed() bool { return s != nil && s.volume != nil && s.volume.Destroyed }
