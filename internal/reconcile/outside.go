package reconcile

import (
	"context"
	"errors"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/release"
)

// ErrAgentRuns means that a host runs an agent, so that its memory there is the newest.
var ErrAgentRuns = errors.New("the new host runs the agent")

// Held has each agent that a label speaks of, and tells whether a volume in sight has its newest memory.
func (r *Reconciler) Held(ctx context.Context, set *release.Set) (map[string]bool, error) {
	v, err := r.observe(ctx, set)
	if err != nil {
		return nil, err
	}
	held := map[string]bool{}
	for agent := range v.latest {
		held[agent] = v.holds(agent)
	}
	return held, nil
}

// Disown is for an agent that goes on outside the fleet, because the apply of its Supply has failed.
// It marks what was copied as out of date, so that no apply starts a second agent on it.
// Only after nil may the agent run outside.
func (r *Reconciler) Disown(ctx context.Context, set *release.Set, agent string) error {
	v, err := r.observe(ctx, set)
	if err != nil || !v.holds(agent) {
		return err
	}
	own := v.owner(agent)
	if own.machine != nil {
		err = r.look(ctx, own.site, func(_ *host.Session, state host.State) error {
			switch {
			case state.Pending:
				return errors.New("a release is being switched in or taken back")
			case state.Serves(agent):
				return ErrAgentRuns
			}
			return nil
		})
	}
	if err != nil {
		return err
	}
	volume := *own.volume
	volume.Agents = volume.Agents.Merge(cloud.Elsewhere(agent, own.generation+1))
	_, err = own.cloud.UpdateVolume(ctx, volume)
	return err
}
