// Package run gives one task to one agent: a working copy, checks, turns with a structured result, a commit and its push.
// A run's state is on its host's volume, so any controller can repeat any step and gets what the first one got.
// docs/runs.md describes the whole.
package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/nap"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/release"
)

// Runner starts and watches the runs of one fleet. It is safe for concurrent use. Close it after its runs.
type Runner struct {
	Fleet      *fleet.Fleet
	Releases   *release.Set
	Reconciler *reconcile.Reconciler

	// The rest is optional.
	// BackgroundWait is how long a command may go on in the background once its agent has given a result: a minute.
	BackgroundWait time.Duration
	Now            func() time.Time // says what day it is for budgets

	mu        sync.Mutex
	directory *reconcile.Directory
	idle      idle
}

// Close ends the connections that the runner has kept.
func (r *Runner) Close() { r.idle.close() }

// Why a step was not taken.
var (
	ErrCancelled = host.ErrCancelled
	// ErrFinished is for a step that a run had not taken by the time of Finish.
	ErrFinished = host.ErrFinished
	ErrBusy     = errors.New("the agent has no free place")
	// ErrGone means that the machine lost the run's working copy after the agent had begun. Start another run.
	ErrGone = errors.New("the run's working copy is gone")
	// ErrLocal is for checks on the provider local.
	ErrLocal = errors.New("the provider local has no separate user for checks, so a repo's code could read the agent's secrets and your files: " +
		"put the agent on another provider")
)

// HostError is a fault of the host or of the way to it, and says nothing of the work. The step can be tried again.
type HostError struct {
	// Reason is fit to publish. The error's text is not: it may hold addresses.
	Reason string
	cause  error
}

func (e *HostError) Error() string { return e.Reason + ": " + e.cause.Error() }
func (e *HostError) Unwrap() error { return e.cause }

// blame makes a HostError of all but the errors that have a meaning of their own.
func blame(ctx context.Context, reason string, err error) error {
	if _, blamed := errors.AsType[*HostError](err); err == nil || blamed || errors.Is(err, ErrCancelled) || errors.Is(err, ErrFinished) || errors.Is(err, ErrStale) {
		return err
	} else if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if step, ok := errors.AsType[*host.StepError](err); ok {
		reason = cmp.Or(step.Reason, reason)
	}
	return &HostError{reason, err}
}

func (r *Runner) agent(name string) (*fleet.Agent, *release.Release, error) {
	for _, h := range r.Fleet.Hosts {
		a := slices.IndexFunc(h.Agents, func(a *fleet.Agent) bool { return a.Name == name })
		if a < 0 {
			continue
		}
		for _, rel := range r.Releases.Releases {
			if rel.Host == h.Name {
				return h.Agents[a], rel, nil
			}
		}
	}
	return nil, nil, fmt.Errorf("the fleet has no agent %q", name)
}

// enter takes a kept session or logs in. Without reuse, it takes none that is kept only for a teammate.
func (r *Runner) enter(ctx context.Context, agent string, reuse bool) (*entry, error) {
	if e := r.idle.take(r.idle.machineOf(agent)); e != nil {
		return e, nil
	}
	directory, err := r.listMachines(ctx)
	if err != nil {
		return nil, blame(ctx, "the fleet's machines could not be listed", err)
	}
	machine := directory.MachineOf(agent)
	if reuse {
		if e := r.idle.take(machine); e != nil {
			return e, nil
		}
	}
	session, name, err := directory.Enter(ctx, agent)
	if err != nil {
		r.forgetDirectory()
	}
	if errors.Is(err, reconcile.ErrNotDeployed) {
		return nil, &HostError{agent + " is not deployed", err}
	} else if err != nil {
		return nil, blame(ctx, "the host of "+agent+" cannot be reached", err)
	}
	return &entry{session: session, host: name, machine: machine}, nil
}

// listMachines asks the clouds only once for all calls, until a host cannot be entered.
func (r *Runner) listMachines(ctx context.Context) (*reconcile.Directory, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.directory == nil {
		directory, err := r.Reconciler.Directory(ctx, r.Releases)
		if err != nil {
			return nil, err
		}
		r.directory = directory
	}
	return r.directory, nil
}

func (r *Runner) forgetDirectory() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.directory = nil
}

// pause spaces out polls: closely at first, then one a second.
func pause(ctx context.Context, attempt int) error {
	if !nap.For(ctx, nap.Growing(attempt, time.Second)) {
		return context.Cause(ctx)
	}
	return nil
}
