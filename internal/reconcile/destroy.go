package reconcile

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/release"
)

// Destroy retires every host, and keeps every volume. It marks the volumes first, so that no repair rebuilds a host,
// and so that they can be purged although the manifest still has their agents. An apply takes the mark off.
// It waits for no run: it is how a bill is stopped.
func (r *Reconciler) Destroy(ctx context.Context, set *release.Set, run Run) (Report, error) {
	// No secret is read, so that a damaged one does not keep a bill running.
	a := r.newApply(resolved{set: set}, run)
	a.work = "clawup destroy"
	var err error
	if a.view, err = r.observe(ctx, set); err != nil {
		return Report{}, err
	}
	sites := slices.DeleteFunc(slices.Clone(a.view.sites), func(s *site) bool {
		if s.unread != nil {
			return s.want == nil && !slices.Contains(run.Leaving, s.name)
		}
		return s.machine == nil && (s.want == nil || s.volume == nil)
	})
	report := Report{}.FollowedBy(each(sites, func(s *site) HostReport {
		h := a.newHost(s)
		h.began, h.want = time.Now(), nil
		h.do(ctx, h.check, h.markDestroyed, h.approach, h.takeDown, h.leaveNetwork)
		if h.report.Outcome == Updated { // it had no machine
			h.report.Outcome = Retired
		}
		h.finish()
		return h.report
	}))
	return report, errors.Join(ctx.Err(), a.view.blindSpots())
}

func (h *hostApply) markDestroyed(ctx context.Context) error {
	return h.mark(ctx, func(v *cloud.Volume) { v.Destroyed = true })
}
