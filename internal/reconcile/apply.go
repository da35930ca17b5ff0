package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/release"
)

// apply is what the hosts of one Apply share.
type apply struct {
	*Reconciler
	resolved
	run      Run
	patience Patience
	log      *slog.Logger
	moves    []move

	progressMu sync.Mutex
	tipMu      sync.Mutex
	tipMoved   bool
}

// hostApply is the work on one host.
type hostApply struct {
	*apply
	*site
	report  HostReport
	running string // what runs on the host now, for a Failure

	booting bool // the machine was just started
	retyped bool // it was resized or replaced

	payload *host.Payload
	session *host.Session // holds the lock
	state   host.State
}

// Apply makes the live fleet equal to set. A host that fails is in the report, and leaves the others whole.
// The error says that nothing could be tried; or it is ErrTipMoved or ctx's, and comes with the report so far.
func (r *Reconciler) Apply(ctx context.Context, set *release.Set, run Run) (Report, error) {
	if len(set.Releases) == 0 {
		return Report{}, errors.New("the fleet has no agent to run, and an apply never retires every host at once")
	}
	secrets, err := r.resolveAll(set)
	if err != nil {
		return Report{}, err
	}
	sites, err := r.observe(ctx, secrets.set)
	if err != nil {
		return Report{}, err
	}
	a := &apply{
		Reconciler: r, resolved: secrets, run: run, patience: r.Patience.withDefaults(),
		log: cmp.Or(r.Log, slog.New(slog.DiscardHandler)), moves: findMoves(sites),
	}
	sites = slices.DeleteFunc(sites, func(s *site) bool { return s.want == nil && s.machine == nil })
	report := Report{Hosts: each(sites, func(s *site) HostReport { return a.applyHost(ctx, s) })}
	switch {
	case a.tipMoved:
		return report, ErrTipMoved
	case report.Failed():
		return report, ctx.Err()
	}
	return report, nil
}

func (a *apply) applyHost(ctx context.Context, s *site) HostReport {
	began := time.Now()
	h := &hostApply{apply: a, site: s, report: HostReport{Host: s.name, Agents: s.agents()}, running: runsAsBefore}
	if s.machine == nil {
		h.running = runsNoMachine
	}
	defer h.disconnect()
	var err error
	if s.want == nil {
		err = h.retire(ctx)
	} else {
		err = h.converge(ctx)
	}
	h.report.Took = time.Since(began)
	if err != nil {
		h.report.Failure = h.describe(err)
		if h.report.Outcome != RolledBack {
			h.report.Outcome = Failed
		}
		a.log.Warn("host failed", "host", s.name, "what", h.report.Failure.What, "detail", h.report.Failure.Detail)
	} else {
		a.log.Info("host done", "host", s.name, "outcome", h.report.Outcome, "took", h.report.Took)
	}
	h.publish(h.report)
	return h.report
}

// converge takes a wanted host through each step. Every one is safe to repeat, and does nothing if it is not needed.
func (h *hostApply) converge(ctx context.Context) error {
	h.report.Outcome = Unchanged
	for _, step := range []func(context.Context) error{
		h.check, h.ensureMachine, h.connect, h.ensureType, h.ensureVolumeSize, h.prepare, h.keepMovingAgents, h.deploy,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// changed notes that the host is no longer as the apply found it.
func (h *hostApply) changed() {
	if h.report.Outcome == Unchanged {
		h.report.Outcome = Updated
	}
}

func (h *hostApply) step(format string, args ...any) {
	progress := h.report
	progress.Outcome, progress.Step = Working, fmt.Sprintf(format, args...)
	h.log.Debug(progress.Step, "host", h.name)
	h.publish(progress)
}

func (a *apply) publish(report HostReport) {
	if a.run.Progress != nil {
		a.progressMu.Lock()
		defer a.progressMu.Unlock()
		a.run.Progress(report)
	}
}

// confirmTip fails unless the apply's commit is still the one to deploy.
func (a *apply) confirmTip(ctx context.Context) error {
	a.tipMu.Lock()
	defer a.tipMu.Unlock()
	if a.run.IsTip != nil && !a.tipMoved {
		isTip, err := a.run.IsTip(ctx)
		if err != nil {
			return &failure{what: "the branch's tip could not be read, so nothing was destroyed", next: nextRetry, cause: err}
		}
		a.tipMoved = !isTip
	}
	if a.tipMoved {
		return &failure{what: ErrTipMoved.Error(), next: "Apply the new tip."}
	}
	return nil
}

func (h *hostApply) addEdits(edits []host.Edit) {
	h.report.Edits = slices.Concat(h.report.Edits, savedEdits(edits))
}

func savedEdits(edits []host.Edit) []SavedEdit {
	var saved []SavedEdit
	for _, edit := range edits {
		saved = append(saved, SavedEdit(edit))
	}
	return saved
}
