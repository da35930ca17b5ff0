package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"time"

	"golang.org/x/net/proxy"
	"golang.org/x/sync/errgroup"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/secret"
)

const hostsAtOnce = 64

// Reconciler acts on one fleet. It keeps no state, and is safe for concurrent use.
type Reconciler struct {
	Cloud cloud.Provider
	Keys  secret.Keyring
	// Secrets finds the value of a release.Secret by its Name.
	Secrets func(name string) (value string, ok bool, err error)
	// Dial reaches a host's SSH server. The default honours ALL_PROXY and NO_PROXY.
	Dial     func(ctx context.Context, network, address string) (net.Conn, error)
	Log      *slog.Logger // optional
	Patience Patience
}

// Patience is how long an apply waits for things. A zero field has its default.
type Patience struct {
	Boot   time.Duration // for SSH on a machine that was just started: 10 minutes
	Reach  time.Duration // for SSH on any other: 30 seconds
	Lock   time.Duration // for another controller to finish with a host: 30 minutes
	Start  time.Duration // for a gateway to start, which may migrate its state first: 10 minutes
	Reload time.Duration // for a running gateway to answer, or take in a config: 1 minute
}

func (p Patience) withDefaults() Patience {
	return Patience{
		Boot:   cmp.Or(p.Boot, 10*time.Minute),
		Reach:  cmp.Or(p.Reach, 30*time.Second),
		Lock:   cmp.Or(p.Lock, 30*time.Minute),
		Start:  cmp.Or(p.Start, 10*time.Minute),
		Reload: cmp.Or(p.Reload, time.Minute),
	}
}

// site is all that is known of one host before any connection to it. Each part may be nil.
type site struct {
	name    string
	want    *release.Release
	machine *cloud.Machine
	volume  *cloud.Volume
}

// observe pairs the wanted releases with the fleet's cloud resources, sorted by host.
func (r *Reconciler) observe(ctx context.Context, set *release.Set) ([]*site, error) {
	if set.FleetID == "" {
		return nil, errors.New("the fleet has no id: run `clawup key`, and commit the secrets.yaml that it writes")
	}
	inventory, err := r.Cloud.Observe(ctx, set.FleetID)
	if err != nil {
		return nil, fmt.Errorf("listing the fleet's machines and volumes: %w", err)
	}
	sites := map[string]*site{}
	at := func(name string) *site {
		if sites[name] == nil {
			sites[name] = &site{name: name}
		}
		return sites[name]
	}
	claim := func(owner cloud.Owner, kind string, taken bool) error {
		if owner.Stack != set.Stack {
			return fmt.Errorf("this fleet's %s %s belongs to the stack %q, not %q: put the stack's name back, or give a copy of the repo "+
				"a secrets.yaml of its own", kind, owner.Name(), owner.Stack, set.Stack)
		}
		if taken {
			return fmt.Errorf("more than one %s is labelled as the host %s: take the labels off all but one", kind, owner.Host)
		}
		return nil
	}
	for _, want := range set.Releases {
		at(want.Host).want = want
	}
	for _, m := range inventory.Machines {
		if err := claim(m.Owner, "machine", at(m.Host).machine != nil); err != nil {
			return nil, err
		}
		at(m.Host).machine = &m
	}
	for _, v := range inventory.Volumes {
		if err := claim(v.Owner, "volume", at(v.Host).volume != nil); err != nil {
			return nil, err
		}
		at(v.Host).volume = &v
	}
	return slices.SortedFunc(maps.Values(sites), func(a, b *site) int { return cmp.Compare(a.name, b.name) }), nil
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

func holdings(r *release.Release) cloud.Holdings {
	held := cloud.Holdings{}
	for _, agent := range r.Agents {
		held[agent.Name] = 0
	}
	return held
}

func agentNames(r *release.Release) []string {
	names := make([]string, len(r.Agents))
	for i, agent := range r.Agents {
		names[i] = agent.Name
	}
	return names
}

func (r *Reconciler) target(m *cloud.Machine) host.Target {
	dial := r.Dial
	if dial == nil {
		dial = proxy.Dial
	}
	return host.Target{Address: m.Address, Dial: dial, Deploy: r.Keys.DeployKey(), HostKey: r.Keys.HostKey(m.Host)}
}

// each calls do for every site, several at a time, and returns the results in order.
func each[T any](sites []*site, do func(*site) T) []T {
	results := make([]T, len(sites))
	var group errgroup.Group
	group.SetLimit(hostsAtOnce)
	for i, s := range sites {
		group.Go(func() error {
			results[i] = do(s)
			return nil
		})
	}
	_ = group.Wait()
	return results
}

// pause spaces out attempts: closely at first, then by longest. It reports whether to go on.
func pause(ctx context.Context, attempt int, longest time.Duration) bool {
	select {
	case <-time.After(min(10*time.Millisecond<<min(attempt, 10), longest)):
		return true
	case <-ctx.Done():
		return false
	}
}
