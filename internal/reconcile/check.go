package reconcile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/release"
)

// check refuses what cannot be done, before anything is touched.
func (h *hostApply) check(ctx context.Context) (err error) {
	if h.unread != nil {
		return &failure{"the machine does not answer, or does not let clawup in", "Check its entry under machines, and that it is on. Then apply again.", h.unread}
	}
	if h.want == nil {
		return nil
	}
	if want := h.want.Machine; h.volumeGB() > want.VolumeGB {
		return &failure{
			what: fmt.Sprintf("the volume has %d GB, and a volume cannot shrink to %d GB", h.volume.SizeGB, want.VolumeGB),
			next: fmt.Sprintf("Set volumeSize to %d or more.", h.volume.SizeGB),
		}
	}
	if h.payload, err = host.NewPayload(h.want, h.values[h.name], h.Keys); err != nil {
		return &failure{what: err.Error(), next: nextFix}
	}
	for _, agent := range h.want.Agents {
		if h.supplied(agent.Name) {
			err = h.checkNotElsewhere(ctx, agent)
		} else if !h.run.Confirmed {
			err = h.checkInSight(agent.Name, agent.RenamedFrom)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkNotElsewhere refuses a supply for an agent that another host runs, since only a move would stop it there.
func (h *hostApply) checkNotElsewhere(ctx context.Context, agent release.Agent) error {
	from, name := h.view.source(agent)
	if from == nil || from.at == h.at || from.machine == nil {
		return nil
	}
	runs := false
	err := h.look(ctx, from, func(_ *host.Session, state host.State) error {
		runs = state.Pending || state.Serves(name)
		return nil
	})
	switch {
	case runs:
		return &failure{what: fmt.Sprintf("%s still runs on %s, and would run twice", name, from.at), next: "Apply, which moves it, and then try again."}
	case err != nil && !h.run.Confirmed:
		return confirmable{&failure{
			what:  fmt.Sprintf("%s may still run on %s, which does not answer", name, from.at),
			next:  "If that machine is down for good, confirm, and apply afterwards to retire it.",
			cause: err,
		}}
	}
	return nil
}

// checkInSight refuses to start an agent on an empty or stale volume while its last one may be out of reach.
func (h *hostApply) checkInSight(agent, renamedFrom string) error {
	next := "Restore the controller's access there, and apply again. If that memory is gone for good, confirm the apply."
	lost := func(where string, cause error) error {
		return confirmable{&failure{
			what:  fmt.Sprintf("the newest memory of %s may be %s, so the agent was not started without it", agent, where),
			next:  next,
			cause: cause,
		}}
	}
	own, former := h.view.owner(agent), h.view.owner(renamedFrom)
	switch {
	case max(own.generation, former.generation) < max(h.view.latest[agent], h.view.latest[renamedFrom]):
		next = "To take a rename back, put the later name in renamedFrom. Otherwise restore the controller's access to that volume, " +
			"and apply again. If that memory is gone for good, confirm the apply."
		return lost("under a later name, or on a volume that this controller does not see", nil)
	case own.site != nil || former.site != nil:
		return nil
	}
	for _, s := range h.view.sites {
		if s.unread != nil {
			return lost("on the machine "+s.name+", which does not answer", s.unread)
		}
	}
	formerly, err := h.formerly()
	if err != nil {
		return &failure{"the manifest's history could not be read, which says where " + agent + " ran before", nextRetry, err}
	}
	for _, provider := range slices.Concat(formerly[agent], formerly[renamedFrom]) {
		if cause, failed := h.view.unseen[provider]; failed || h.Clouds[provider] == nil {
			return lost("at the provider "+provider+", which this controller cannot observe", cause)
		}
	}
	return nil
}

// checkOwnership looks at the labels again before memory is moved or taken up, now that the host's lock is held.
// Another controller may have moved an agent since this apply observed the fleet.
func (h *hostApply) checkOwnership(ctx context.Context) error {
	var agents []string
	for _, m := range h.incoming {
		agents = slices.Concat(agents, slices.Collect(maps.Keys(m.names)), slices.Collect(maps.Values(m.names)))
	}
	if h.want != nil {
		for _, agent := range agentNames(h.want) {
			runs := h.state.Serves(agent)
			if h.waited || !runs && h.view.owner(agent).site != nil {
				agents = append(agents, agent)
			}
		}
	}
	if len(agents) == 0 {
		return nil
	}
	now, err := h.fresh.since(time.Now(), func() (*view, error) { return h.observe(ctx, h.set) })
	if err != nil {
		return cloudFailure("reading the labels again", err)
	}
	for _, agent := range agents {
		was, is := h.view.owner(agent), now.owner(agent)
		createdHere := was.site == nil && is.site != nil && is.at == h.at && is.generation == 0
		if !createdHere && (!was.same(is) || h.view.latest[agent] != now.latest[agent]) {
			return h.overtaken("moved " + agent)
		}
	}
	return nil
}

func (a *apply) overtaken(deed string) error {
	a.stale.Store(true)
	return &failure{what: "another controller " + deed + " during this apply", next: nextRetry}
}

// noticeOthers has the apply start over if a host was lost because another controller deleted or resized its machine.
func (a *apply) noticeOthers(ctx context.Context, hosts []*hostApply) {
	lost := slices.DeleteFunc(slices.Clone(hosts), func(h *hostApply) bool {
		return h.machine == nil || !errors.Is(h.err, errOutOfReach) && !errors.Is(h.err, host.ErrLost)
	})
	if len(lost) == 0 || a.stale.Load() {
		return
	}
	now, err := a.observe(ctx, a.set)
	if err == nil && slices.ContainsFunc(lost, func(h *hostApply) bool {
		return !slices.ContainsFunc(now.sites, func(s *site) bool { return s.machine != nil && *s.machine == *h.machine })
	}) {
		a.stale.Store(true)
	}
}

// freshView lets hosts that ask together share one observation.
type freshView struct {
	mu    sync.Mutex
	began time.Time
	view  *view
}

func (f *freshView) since(asked time.Time, observe func() (*view, error)) (*view, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.began.Before(asked) {
		began := time.Now()
		v, err := observe()
		if err != nil {
			return nil, err
		}
		f.began, f.view = began, v
	}
	return f.view, nil
}
