package drift

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/reconcile"
)

const (
	// What nothing was done about is told only if this many sweeps in a row find it. A reboot or a blip is then no alert.
	sightings = 2
	// After each repair that does not last, a host is left for twice as many sweeps, up to 2 to this power.
	maxBackoff = 6

	// The fault of a host that was deployed, and of which the provider has nothing left.
	vanished reconcile.Fault = "its machine and its volume are both gone"
)

// hostState lasts until a sweep finds the host well and unedited.
type hostState struct {
	ailment
	Edited []reconcile.EditedFile `json:"edited,omitempty"`
}

type ailment struct {
	Fault   reconcile.Fault `json:"fault,omitempty"`
	Seen    int             `json:"seen,omitempty"` // sweeps in a row that found the fault
	Told    string          `json:"told,omitempty"`
	Repairs int             `json:"repairs,omitempty"`
	Rest    int             `json:"rest,omitempty"`    // sweeps to go before the next repair
	Mending bool            `json:"mending,omitempty"` // a repair has begun, and how it ended is not recorded
}

const toldDown, toldNotMended = "down", "not mended"

// Sweep records its failure, and returns it for the log. The next sweep is its retry.
func (f *Flow) Sweep(ctx context.Context, repo string) error {
	err := f.sweep(ctx, repo)
	if err == nil || errors.Is(ctx.Err(), context.Canceled) {
		return err
	}
	invalid := controller.IsInvalid(err)
	if invalid {
		f.warnOfBudgets(ctx, repo, f.Enforce(ctx, repo))
	}
	return errors.Join(err, f.update(ctx, repo, func(s *state) {
		// Of broken files, the apply's alert has said all.
		if s.FailedSweeps = min(s.FailedSweeps+1, sightings); s.FailedSweeps == sightings && (!invalid || s.Troubles[applies] == "") {
			s.fail(sweeps, "failed", bad+"The fleet cannot be checked, so nothing is repaired: "+err.Error())
		}
	}))
}

func (f *Flow) sweep(ctx context.Context, repo string) error {
	opened, run, err := f.open(ctx, repo)
	if err != nil {
		return err
	}
	defer opened.Close()
	metered := false
	err = f.update(ctx, repo, func(s *state) {
		metered = s.Metered
		s.Notify, run.Confirmed, run.Only = opened.Files.Notify, s.Deployed == run.Commit, s.awake(opened.Files)
	})
	if err != nil {
		return err
	}
	begun := map[string]bool{}
	run.Progress = func(h reconcile.HostReport) {
		if h.Outcome != reconcile.Working || begun[h.Host] {
			return
		}
		begun[h.Host] = true
		if err := f.update(ctx, repo, func(s *state) { s.host(h.Host).Mending = true }); err != nil {
			f.Log.Warn("could not note a repair", "repo", repo, "host", h.Host, "error", err)
		}
	}
	status, report, err := opened.Repair(ctx, run)
	if err != nil {
		return err
	}
	if f.Swept != nil {
		f.Swept(status, report)
	}
	if err := f.update(ctx, repo, func(s *state) { s.swept(status, report, run.Confirmed) }); err != nil {
		return err
	}
	f.warnOfBudgets(ctx, repo, f.enforce(ctx, repo, opened, status, metered))
	f.relay(ctx, repo, opened, status)
	return nil
}

func (f *Flow) warnOfBudgets(ctx context.Context, repo string, err error) {
	if err != nil && ctx.Err() == nil {
		f.Log.Warn("could not hold every agent to its budget", "repo", repo, "error", err)
	}
}

// awake lists the hosts that may be repaired now. It is never nil, which would mean all.
func (s *state) awake(files *fleet.Fleet) []string {
	names := slices.AppendSeq([]string{}, maps.Keys(s.Hosts))
	for _, h := range files.Hosts {
		names = append(names, h.Name)
	}
	return slices.DeleteFunc(names, func(name string) bool { return s.Hosts[name] != nil && s.Hosts[name].Rest > 0 })
}

func (s *state) host(name string) *hostState {
	if s.Hosts[name] == nil {
		s.Hosts[name] = &hostState{}
	}
	return s.Hosts[name]
}

// swept takes in a sweep. deployed says that every host of the manifest has been there.
func (s *state) swept(status reconcile.Status, report reconcile.Report, deployed bool) {
	s.FailedSweeps = 0
	s.succeed(sweeps, good+"The fleet is being checked again.")
	repairs := map[string]*reconcile.HostReport{}
	for i, h := range report.Hosts {
		repairs[h.Host] = &report.Hosts[i]
	}
	remembered := map[string]bool{}
	for _, h := range status.Hosts {
		if h.Volume != nil {
			for _, agent := range h.Volume.Agents {
				remembered[agent] = true
			}
		}
	}
	found := map[string]reconcile.HostStatus{}
	for _, h := range status.Hosts {
		if h.State == reconcile.StateMissing && h.Volume == nil && deployed && !slices.ContainsFunc(h.Agents, func(a string) bool { return remembered[a] }) {
			h.Fault = vanished
		}
		// A host that has moved is in two places. The one with a fault counts, or else the one that runs.
		if other := found[h.Host]; h.Fault != "" || h.Machine != nil && other.Fault == "" {
			found[h.Host] = h
		}
	}
	var heard news
	for _, name := range slices.Sorted(maps.Keys(found)) {
		s.host(name).observe(found[name], repairs[name], &heard)
		s.host(name).noteEdits(found[name], &heard)
	}
	maps.DeleteFunc(s.Hosts, func(name string, h *hostState) bool {
		_, there := found[name]
		return !there || h.ailment == ailment{} && len(h.Edited) == 0
	})
	s.Outbox = append(s.Outbox, heard.lines()...)
}

func (h *hostState) observe(now reconcile.HostStatus, repair *reconcile.HostReport, heard *news) {
	unrecorded := h.Mending
	h.Fault, h.Mending = now.Fault, false
	switch {
	case now.Fault == "" || repair != nil && repair.Outcome == reconcile.Unchanged: // it was only slow
		if (h.Told != "" || unrecorded) && (now.Healthy || repair != nil) {
			heard.add(good, now.Host, "was down, and is running again.")
		}
		h.ailment = ailment{}
		return
	case repair == nil:
		h.Rest = max(h.Rest-1, 0)
		if h.Seen = min(h.Seen+1, sightings); h.Seen == sightings && h.Told == "" {
			h.Told = toldDown
			heard.add(bad, now.Host, fmt.Sprintf("%s. `clawup drift` says more.", now.Fault))
		}
		return
	case repair.Failure == nil:
		h.Fault, h.Told, h.Seen = "", "", 0
		heard.add(good, now.Host, mended[now.Fault])
	case h.Told != toldNotMended:
		h.Told = toldNotMended
		heard.add(bad, now.Host, fmt.Sprintf("%s, and the repair failed: %s. %s", now.Fault, repair.Failure.What, repair.Failure.Next))
	}
	h.Rest = 1<<h.Repairs - 1
	h.Repairs = min(h.Repairs+1, maxBackoff)
}

var mended = map[reconcile.Fault]string{
	reconcile.MachineGone: "its machine was gone. It is running again on a new one, with its memory.",
	reconcile.MachineOff:  "its machine was off. It was started, and is running again.",
	reconcile.NoRelease:   "its machine had no release. It is running again, with its memory.",
	reconcile.GatewayDown: "its gateway was down. It was started, and is running again.",
}

func (h *hostState) noteEdits(now reconcile.HostStatus, heard *news) {
	// An edit is forgotten only by a host that could be read.
	edited := slices.Clone(h.Edited)
	if now.Healthy && now.Problem == "" {
		edited = slices.DeleteFunc(edited, func(e reconcile.EditedFile) bool { return !slices.Contains(now.Edited, e) })
	}
	for _, e := range now.Edited {
		if !slices.Contains(edited, e) {
			edited = append(edited, e)
			heard.add(note, e.Agent+"/"+e.Path, "edited by the agent, and left as it is. `clawup adopt AGENT` brings the edit into the repo.")
		}
	}
	h.Edited = edited
}
