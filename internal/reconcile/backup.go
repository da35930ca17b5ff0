package reconcile

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/release"
)

// Keep stores one host's memory, by calling write once.
type Keep func(host string, agents []string, write func(archive io.Writer) (host.Cargo, error)) error

// Backup hands over the memory of each host that has a machine, or of those with one of the agents in run.Only.
// It goes one host at a time, because OpenClaw's databases are whole only while their gateway is stopped.
func (r *Reconciler) Backup(ctx context.Context, set *release.Set, run Run, keep Keep) (report Report, err error) {
	a, err := r.visit(ctx, set, run)
	if err != nil {
		return report, err
	}
	for _, s := range a.view.sites {
		// An old copy must not pass for an agent whose newest memory is out of sight.
		agents := slices.DeleteFunc(a.view.owned(s), func(agent string) bool { return !a.view.holds(agent) })
		if s.unread != nil {
			agents = s.agents()
		}
		asked := run.Only == nil || slices.ContainsFunc(agents, func(agent string) bool { return slices.Contains(run.Only, agent) })
		if !asked || s.unread == nil && (agents == nil || s.machine == nil && s.want == nil) {
			continue
		}
		h := a.newHost(s)
		h.began, h.report.Agents, h.report.Outcome = time.Now(), agents, BackedUp
		h.do(ctx, h.enterAsItIs, h.awaitRuns, func(ctx context.Context) error { return h.backUp(ctx, keep) })
		h.finish()
		report.Hosts = append(report.Hosts, h.report)
	}
	return report, ctx.Err()
}

func (h *hostApply) backUp(ctx context.Context, keep Keep) error {
	unit, err := h.session.Unit(ctx)
	if unit.Running {
		h.step("stopping the gateway")
		err = h.session.Stop(ctx)
	}
	if err == nil {
		h.step("copying memory")
		err = keep(h.name, h.report.Agents, func(archive io.Writer) (host.Cargo, error) {
			cargo, err := h.session.Pack(ctx, h.state, h.report.Agents, host.WholeHome, archive)
			if err == nil {
				// A copy of files that changed would not match its digest, which only a restore would find out.
				err = h.session.CheckHome(ctx, cargo)
			}
			return cargo, err
		})
	}
	if unit.Running {
		startErr := h.tidy(ctx, func(ctx context.Context) error { return h.session.Start(ctx) })
		if err = errors.Join(err, startErr); startErr != nil {
			h.running = "Its gateway was stopped for the backup, and may still be down. An apply starts it."
		}
	}
	if err != nil {
		return hostFailure("the backup", err)
	}
	return nil
}
