package drift

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/reconcile"
)

// How far back the heartbeats count of an agent that has never been heard.
const firstHearing = 24 * time.Hour

// relay passes on what the heartbeats of agents with no chat of their own have found. It asks only those that have had one due.
// The next sweep makes up for a failure.
func (f *Flow) relay(ctx context.Context, repo string, opened *controller.Fleet, status reconcile.Status) {
	chatless := opened.Chatless()
	if len(chatless) == 0 {
		return
	}
	known, err := f.read(ctx, repo)
	if err == nil {
		now, up, since := time.Now(), agentsUp(status), map[string]time.Time{}
		for _, agent := range chatless {
			if heard := cmp.Or(known.Heard[agent], now.Add(-firstHearing)); slices.Contains(up, agent) && opened.NextHeartbeat(agent, heard).Before(now) {
				since[agent] = heard
			}
		}
		var heard map[string]time.Time
		heard, err = opened.Relay(ctx, since, func(text string) error { return f.Tell(ctx, repo, opened.Files.Notify, text) })
		if len(heard) > 0 {
			err = errors.Join(err, f.update(ctx, repo, func(s *state) {
				for _, agent := range chatless { // and no other is remembered
					heard[agent] = cmp.Or(heard[agent], s.Heard[agent])
				}
				maps.DeleteFunc(heard, func(_ string, at time.Time) bool { return at.IsZero() })
				s.Heard = heard
			}))
		}
	}
	if err != nil && ctx.Err() == nil {
		f.Log.Warn("could not pass on every heartbeat", "repo", repo, "error", err)
	}
}
