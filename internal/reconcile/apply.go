package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/release"
)

// An apply starts over this often when another controller changes the fleet under it, or connections break.
const maxRounds = 8

// apply is what the hosts of one round of an Apply share.
type apply struct {
	*Reconciler
	work string // what the hosts are locked for, unless that is an apply
	resolved
	view     *view
	run      Run
	patience Patience
	log      *slog.Logger
	canaries canaries
	formerly func() (map[string][]string, error)
	fresh    freshView
	stale    atomic.Bool
	only     cutOff // what the round before has left to this one; nil for all hosts
	left     cutOff // what this round leaves to the next

	progressMu sync.Mutex
	tipMu      sync.Mutex
	tipMoved   bool
}

func (r *Reconciler) newApply(secrets resolved, run Run) *apply {
	return &apply{Reconciler: r, resolved: secrets, run: run, patience: r.Patience.withDefaults(), log: r.logger()}
}

// hostApply is the work on one host.
type hostApply struct {
	*apply
	*site   // a copy, which follows the work
	report  HostReport
	soFar   HostReport // report, but for how it ended
	running string     // what runs on the host now, for a Failure
	began   time.Time
	err     error // the first failure, after which no step runs
	trial   *trial

	incoming, outgoing []*move

	booting bool // the machine was just started
	retyped bool // it was resized or replaced, or its agents come from another
	waited  bool // another controller held its lock
	halted  bool

	payload *host.Payload
	session *host.Session // holds the lock
	state   host.State
}

// Apply makes the live fleet equal to set. A host that fails is in the report, and leaves the others whole.
// The error says that nothing could be tried; or it is ErrTipMoved or ctx's, and comes with the report so far.
func (r *Reconciler) Apply(ctx context.Context, set *release.Set, run Run) (report Report, err error) {
	if len(set.Releases) == 0 {
		return Report{}, errors.New("the fleet has no agent to run, and an apply never retires every host at once: `clawup destroy` does")
	}
	if run.Vet != nil {
		if err := run.Vet(ctx); err != nil {
			return Report{}, err
		}
	}
	secrets, err := r.resolveAll(set)
	if err != nil {
		return Report{}, err
	}
	var again cutOff
	for round := 1; ; round++ {
		a := r.newApply(secrets, run)
		a.only = again
		hosts, err := a.round(ctx)
		report = report.FollowedBy(hosts)
		switch {
		case err != nil:
			return report, err
		case a.tipMoved:
			return report, ErrTipMoved
		case !report.Failed():
			return report, nil
		case !a.stale.Load() && a.left == nil || round == maxRounds || ctx.Err() != nil || len(run.Supplies) > 0:
			return report, ctx.Err()
		}
		if again = a.left; a.stale.Load() {
			again = nil
		}
	}
}

func (r *Reconciler) logger() *slog.Logger { return cmp.Or(r.Log, slog.New(slog.DiscardHandler)) }

func (a *apply) round(ctx context.Context) (reports []HostReport, err error) {
	if a.view, err = a.observe(ctx, a.set); err != nil {
		return nil, err
	}
	a.canaries.first = map[string]*trial{}
	a.formerly = sync.OnceValues(func() (map[string][]string, error) {
		if a.Formerly == nil {
			return nil, nil
		}
		return a.Formerly(ctx)
	})
	hosts := make([]*hostApply, len(a.view.sites))
	for i, s := range a.view.sites {
		hosts[i] = a.newHost(s)
	}
	findMoves(a.view, hosts, a.run.Supplies)
	groups := slices.DeleteFunc(groupByMoves(hosts), func(g group) bool {
		return !slices.ContainsFunc(g, (*hostApply).inScope) || !slices.ContainsFunc(g, a.only.includes)
	})
	if err := a.guard(ctx, slices.Concat(groups...)); err != nil {
		return nil, err
	}
	a.markOldCopies(ctx)
	a.only.apply(ctx, groups)
	a.noticeOthers(ctx, hosts)
	a.left = findCutOff(hosts)
	for _, h := range hosts {
		if !h.began.IsZero() {
			reports = append(reports, h.report)
		}
	}
	return reports, nil
}

func (a *apply) newHost(s *site) *hostApply {
	h := &hostApply{apply: a, site: new(*s), running: runsAsBefore}
	h.report = HostReport{Host: s.name, Agents: s.agents(), Outcome: Unchanged}
	if before, found := a.only[s.at]; found {
		h.report.Outcome, h.report.Edits, h.report.Restarted = before.soFar.Outcome, before.soFar.Edits, before.soFar.Restarted
	}
	if s.want == nil && a.view.wanted[s.name] {
		h.report.Host = s.at.String() // the plain name is its successor's
		if s.at.Stack != a.set.Stack {
			h.report.Host = s.at.Stack + "-" + h.report.Host
		}
	}
	if s.machine == nil && s.unread == nil {
		h.running = runsNoMachine
	}
	return h
}

// inScope reports whether the apply has anything to do with the host, moves aside.
func (h *hostApply) inScope() bool {
	if h.run.Only != nil {
		return h.want != nil && slices.Contains(h.run.Only, h.name)
	}
	return h.want != nil || h.machine != nil || h.volume != nil && h.volume.Node != "" || h.unread != nil && slices.Contains(h.run.Leaving, h.name)
}

// do runs steps until one fails. Every one is safe to repeat, and does nothing if it is not needed.
func (h *hostApply) do(ctx context.Context, steps ...func(context.Context) error) {
	for _, step := range steps {
		if h.err == nil {
			h.err = step(ctx)
		}
	}
}

// applyAlone is for a host that no memory comes to or leaves.
func (h *hostApply) applyAlone(ctx context.Context) {
	if h.want == nil {
		h.do(ctx, h.check, h.retire, h.leaveNetwork)
		return
	}
	h.do(ctx, h.check, h.ensureMachine, h.openPort, h.connect, h.awaitCanary, h.ensureType, h.ensureVolumeSize, h.prepare, h.joinNetwork,
		h.checkOwnership, h.deploy, h.leaveNetwork)
}

func (h *hostApply) finish() {
	h.disconnect()
	h.report.Took = time.Since(h.began)
	if h.err == nil {
		h.log.Info("host done", "host", h.report.Host, "outcome", h.report.Outcome, "took", h.report.Took)
		h.publish(h.report)
		return
	}
	h.soFar = h.report
	h.report.Failure = h.describe(h.err)
	_, h.report.Failure.Confirmable = errors.AsType[confirmable](h.err)
	if _, held := errors.AsType[heldBack](h.err); held {
		h.report.Outcome = HeldBack
	} else if h.report.Outcome != RolledBack {
		h.report.Outcome = Failed
	}
	h.log.Warn("host failed", "host", h.report.Host, "what", h.report.Failure.What, "detail", h.report.Failure.Detail)
	h.publish(h.report)
}

// changed notes that the host is no longer as the apply found it.
func (h *hostApply) changed() {
	h.report.Untouched = nil
	if h.report.Outcome == Unchanged {
		h.report.Outcome = Updated
	}
}

func (h *hostApply) step(format string, args ...any) {
	progress := h.report
	progress.Outcome, progress.Step = Working, fmt.Sprintf(format, args...)
	h.log.Debug(progress.Step, "host", h.report.Host)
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
