package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clawup/clawup/internal/nap"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/registry"
)

const (
	settle  = 500 * time.Millisecond // for which the files must be still before an edit counts
	checkUp = 3 * time.Second        // between two looks at the gateways
	examine = 5 * time.Minute        // between two looks at gateways that answer, which may still fail every turn
	retake  = 30 * time.Second       // between two looks at files that were not taken in
)

// tend takes in edits and starts dead gateways, never both at once.
func (p *Poller) tend(ctx context.Context) {
	// Nothing has been taken at first, since the files may have changed after `clawup start` read them.
	var seen, taken string
	var refused error   // how the apply of what was taken has failed; only a new edit tries again
	var again time.Time // zero while the files are what runs
	watched, failures, due := p.site(), 0, time.Now().Add(checkUp)
	examined := time.Now()
	load := func() {
		site, run, err := p.Open(ctx)
		if err == nil {
			watched = site
			err = p.take(ctx, site, run, &refused)
		}
		if again = (time.Time{}); err != nil {
			again = time.Now().Add(retake)
		}
		if ctx.Err() == nil {
			p.note(&p.state.Edit, "taking in the fleet's files", err)
		}
	}
	for pause := settle; nap.For(ctx, pause); {
		began := time.Now()
		now := fingerprint(watched)
		// Watching a large fleet should take a twentieth of a core at most, as long as the gateways get their looks.
		pause = max(settle, min(20*time.Since(began), checkUp))
		if now != seen {
			seen, pause = now, settle
		} else if now != taken {
			taken, refused = now, nil
			load()
		} else if !again.IsZero() && time.Now().After(again) {
			load() // they may have been applied by hand, or have lacked a file that is not watched
		} else if time.Now().After(due) {
			all := time.Since(examined) > examine
			if all {
				examined = time.Now()
			}
			err := p.revive(ctx, all)
			if failures++; err == nil {
				failures = 0
			}
			if due = time.Now().Add(min(checkUp<<min(failures, 10), longestPause)); ctx.Err() == nil {
				p.note(&p.state.Gateway, "keeping the gateways up", err)
			}
		}
		pause = min(pause, max(settle, time.Until(due)))
	}
}

// take makes the files the fleet that runs, or closes them and says why not.
func (p *Poller) take(ctx context.Context, site Site, run reconcile.Run, refused *error) error {
	err := p.deploy(ctx, site, run, refused)
	if err != nil {
		site.Close()
		return errors.New(site.Redactor()(err.Error()))
	}
	for _, warning := range site.Warnings {
		if !slices.Contains(p.site().Warnings, warning) {
			p.log.Warn(warning.String())
		}
	}
	p.adopt(site)
	p.jobs.wake()
	return nil
}

// deploy applies only what stays on this computer, and confirms and approves nothing.
func (p *Poller) deploy(ctx context.Context, site Site, run reconcile.Run, refused *error) error {
	if site.ID != p.site().ID || site.Dir != p.site().Dir {
		return errors.New("the folder no longer holds this fleet")
	} else if err := p.site().strayed(); err != nil {
		return err
	} else if len(localHosts(site)) < len(site.Files.Hosts) {
		return nil
	}
	status, err := site.Status(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(status.Hosts, func(h reconcile.HostStatus) bool { return h.Provider != registry.LocalProvider && h.Machine != nil }) ||
		len(localHosts(p.site())) < len(p.site().Files.Hosts) && !isApplied(status) {
		return errors.New("this would change machines that are not this computer")
	} else if isApplied(status) {
		return nil
	} else if *refused != nil {
		return *refused
	}
	run.Confirmed, run.ApproveHook, run.Progress = false, nil, p.progress
	*refused = failureOf(site.Apply(ctx, run))
	return *refused
}

// strayed says why the working tree's files are not an edit of this site's.
func (s Site) strayed() error {
	switch {
	case s.Git == nil:
	case s.Git.Unfinished():
		return errors.New("a merge or a rebase is under way: finish it, or abort it")
	case s.Git.Left(s.CheckedOut):
		return fmt.Errorf("the fleet runs from %s, and %s is checked out: go back, or run `clawup start` to switch", s.CheckedOut, s.Git.CheckedOut())
	}
	return nil
}

func isApplied(status reconcile.Status) bool {
	return !slices.ContainsFunc(status.Hosts, func(h reconcile.HostStatus) bool {
		return h.State != reconcile.StateCurrent && h.State != reconcile.StateRetired && h.State != reconcile.StateMoved
	})
}

func localHosts(site Site) (names []string) {
	for _, h := range site.Files.Hosts {
		if h.Local() {
			names = append(names, h.Name)
		}
	}
	return names
}

// revive leaves alone every host that is not on this computer. It looks at a gateway that answers only with all.
func (p *Poller) revive(ctx context.Context, all bool) error {
	site := p.site()
	down := slices.DeleteFunc(localHosts(site), func(host string) bool { return !all && p.Ready(ctx, site.Files.StackName, host) == nil })
	if len(down) == 0 {
		return nil
	}
	_, report, err := site.Repair(ctx, reconcile.Run{WorkingTree: true, Only: down, Progress: p.progress})
	return failureOf(report, err)
}

func (p *Poller) progress(h reconcile.HostReport) {
	if h.Outcome != reconcile.Unchanged {
		p.log.Info(cmp.Or(h.Step, string(h.Outcome)), "host", h.Host)
	}
}

func failureOf(report reconcile.Report, err error) error {
	for _, h := range report.Hosts {
		if h.Failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %s", h.Host, h.Failure.What))
		}
	}
	return err
}
