package reconcile

import (
	"context"
	"errors"
	"fmt"

	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/release"
)

// Live returns the releases that the hosts hold, and set with the keyed stamps that compare with theirs.
// A host with no machine or no release is left out. One that cannot be read is an error, or a plan would call it new.
func (r *Reconciler) Live(ctx context.Context, set *release.Set) (live, wanted *release.Set, err error) {
	secrets, err := r.resolveAll(set)
	if err != nil {
		return nil, nil, err
	}
	v, err := r.observe(ctx, secrets.set)
	if err != nil {
		return nil, nil, err
	}
	sites := v.sites
	type reading struct {
		release *release.Release
		err     error
	}
	readings := each(sites, func(s *site) (read reading) {
		if s.machine == nil && s.unread == nil {
			return read
		}
		read.err = r.look(ctx, s, func(session *host.Session, state host.State) (err error) {
			if !state.Installed() {
				return nil
			}
			if read.release, err = session.Release(ctx, state.Record, s.want, r.Keys); err == nil {
				read.release.Machine = liveMachine(s, state)
			}
			return err
		})
		return read
	})
	live = &release.Set{FleetID: set.FleetID, Stack: set.Stack, Network: set.Network, Sensitive: set.Sensitive}
	for i, read := range readings {
		if read.err != nil {
			err = errors.Join(err, fmt.Errorf("reading the host %s: %w", sites[i].name, read.err))
		} else if read.release != nil {
			if m := sites[i].machine; m.Private || m.Region != "" {
				live.Network = map[bool]string{true: release.Tailnet, false: release.Public}[m.Private]
			}
			live.Releases, live.Stack = append(live.Releases, read.release), sites[i].at.Stack
		}
	}
	if err != nil {
		return nil, nil, err
	}
	return live, secrets.set, nil
}

func liveMachine(s *site, state host.State) release.Machine {
	return release.Machine{Provider: s.at.provider, Region: s.machine.Region, Type: s.machine.Type, Arch: state.Arch, VolumeGB: s.volumeGB()}
}
