package gitops

import (
	"maps"
	"slices"
	"time"

	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/reconcile"
)

// outcome is how far the apply of one commit has come.
type outcome struct {
	audience
	commit  string
	began   time.Time
	hosts   map[string]reconcile.HostReport
	earlier map[string]reconcile.HostReport // work of rounds that were cut short, which this one will find done

	postponed string // why it will go on later
	ended     bool
	took      time.Duration
	err       error // what stopped the apply as a whole
}

func newOutcome(commit string, to audience) *outcome {
	return &outcome{
		commit: commit, audience: to, began: time.Now(),
		hosts: map[string]reconcile.HostReport{}, earlier: map[string]reconcile.HostReport{},
	}
}

// follow takes over the finished work of an apply that never got to report it.
func (o *outcome) follow(before *outcome) {
	for name, host := range before.hosts {
		if host.Failure == nil && host.Outcome != reconcile.Working && host.Outcome != reconcile.Unchanged {
			o.earlier[name], o.hosts[name] = host, host
		}
	}
}

func (o *outcome) record(hosts ...reconcile.HostReport) {
	for _, host := range hosts {
		if done, ok := o.earlier[host.Host]; ok && host.Outcome == reconcile.Unchanged {
			host = done
		} else if ok {
			host = host.After(done)
			host.Edits = slices.Concat(done.Edits, host.Edits)
		}
		o.hosts[host.Host] = host
	}
}

// foundDone is the outcome of a host that an apply changed before it was cut short. What it did there is not known.
const foundDone reconcile.Outcome = "done by an earlier attempt"

// outcomes is in the order in which a reader needs them.
var outcomes = slices.Insert(slices.Clone(reconcile.Outcomes), slices.Index(reconcile.Outcomes, reconcile.Unchanged), foundDone)

// credit finds the work of these commits' applies, whose reports were lost with their process.
func (o *outcome) credit(commits []string) {
	for name, host := range o.hosts {
		if host.Outcome == reconcile.Unchanged && slices.Contains(commits, host.Found) {
			host.Outcome = foundDone
			o.hosts[name] = host
		}
	}
}

// forgetFailures is for a shutdown, which fails every host that was under way.
func (o *outcome) forgetFailures() {
	for name, host := range o.hosts {
		if host.Failure != nil {
			host.Outcome, host.Failure = reconcile.Working, nil
			o.hosts[name] = host
		}
	}
}

func (o *outcome) end(err error) { o.ended, o.err, o.took = true, err, time.Since(o.began) }

func (o *outcome) sorted() []reconcile.HostReport {
	var hosts []reconcile.HostReport
	for _, name := range slices.Sorted(maps.Keys(o.hosts)) {
		hosts = append(hosts, o.hosts[name].ByAgent()...)
	}
	return hosts
}

// acted reports whether there is or was anything to do on a host.
func (o *outcome) acted() bool { return o.hasOtherThan(reconcile.Unchanged) }

// changed leaves out hosts that are under way, which may only be waiting for another controller.
func (o *outcome) changed() bool { return o.hasOtherThan(reconcile.Unchanged, reconcile.Working) }

func (o *outcome) hasOtherThan(kinds ...reconcile.Outcome) bool {
	for _, host := range o.hosts {
		if !slices.Contains(kinds, host.Outcome) || len(host.Edits) > 0 {
			return true
		}
	}
	return false
}

func (o *outcome) failed() bool {
	return o.ended && (o.err != nil || reconcile.Report{Hosts: o.sorted()}.Failed())
}

// waiting reports whether a confirmed apply would go further.
func (o *outcome) waiting() bool {
	return o.ended && reconcile.AwaitsConfirmation(reconcile.Report{Hosts: o.sorted()}, o.err)
}

func (o *outcome) states() (github.Conclusion, github.DeploymentState) {
	switch {
	case o.postponed != "":
		return github.Cancelled, github.Queued
	case !o.ended:
		return github.InProgress, github.Deploying
	case o.failed():
		return github.Failure, github.Failed
	}
	return github.Success, github.Deployed
}
