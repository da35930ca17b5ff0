package reconcile

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/release"
)

// Log is the end of a gateway's output. It may hold secrets, addresses and what an agent wrote.
type Log struct {
	Agents []string // all that the gateway runs
	Lines  []string
}

// Logs reads the last lines of the gateway that runs an agent. It changes nothing.
func (r *Reconciler) Logs(ctx context.Context, set *release.Set, agent string, lines int) (Log, error) {
	_, s, err := r.visitAgent(ctx, set, agent)
	if err != nil {
		return Log{}, err
	}
	var log Log
	err = r.look(ctx, s, func(session *host.Session, state host.State) (err error) {
		if session == nil {
			return notLive(agent)
		}
		log.Agents = state.Agents()
		log.Lines, err = session.Journal(ctx, lines)
		return err
	})
	if err != nil {
		return Log{}, fmt.Errorf("reading the host %s: %w", s.name, err)
	}
	return log, nil
}

// A restart that was killed holds the lock until its gateway has stopped, and the next attempt must outwait that.
const longestStop = 6 * time.Minute

// Restart lets runs finish, stops the gateway of an agent, starts it on the release that it has, and waits until it answers.
// The report names all of its agents. If since is not zero, a gateway that has started since then is only waited for.
func (r *Reconciler) Restart(ctx context.Context, set *release.Set, agent string, since time.Time) (HostReport, error) {
	a, s, err := r.visitAgent(ctx, set, agent)
	if err != nil {
		return HostReport{}, err
	}
	a.work, a.patience.Lock = "a restart", min(a.patience.Lock, longestStop)
	h := a.newHost(s)
	h.began = time.Now()
	h.do(ctx, h.enterAsItIs, func(ctx context.Context) error { return h.restart(ctx, agent, since) })
	h.finish()
	return h.report, ctx.Err()
}

func (h *hostApply) restart(ctx context.Context, agent string, since time.Time) error {
	if h.waited { // the other controller may have moved the agent away
		now, err := h.observe(ctx, h.set)
		if err != nil {
			return cloudFailure("reading the labels again", err)
		}
		h.view = now
	}
	if !h.state.Serves(agent) || !h.view.holdsNewest(h.site, h.state.Agents()) {
		return &failure{what: "an apply or a move of memory is unfinished on its host", next: nextRetry}
	}
	h.report.Agents = h.state.Agents()
	unit, err := h.session.Unit(ctx)
	if err != nil {
		return hostFailure("reading the gateway's state", err)
	}
	if unit.Running && (since.IsZero() || unit.Age >= time.Since(since)) {
		if h.checkGateway(ctx, h.session, h.name) == nil { // or else no run can finish
			if err := h.awaitRuns(ctx); err != nil {
				return err
			}
		}
		h.step("stopping the gateway")
		if err = h.session.Stop(ctx); err != nil {
			err = hostFailure("stopping the gateway", err)
		}
	}
	if err == nil {
		err = h.startHeldRelease(ctx)
	}
	if errors.Is(err, host.ErrLost) || err != nil && ctx.Err() != nil { // it must not stay stopped
		err = errors.Join(err, h.tidy(ctx, func(ctx context.Context) error { return h.session.Start(ctx) }))
	}
	return err
}
