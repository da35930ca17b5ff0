package controller

import (
	"context"
	"errors"
	"fmt"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/plan"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/run"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/source"
)

// InvalidError says that a fleet's files have errors.
type InvalidError struct{ Problems problem.List }

func (e *InvalidError) Error() string { return e.Problems.Only(problem.Error).String() }

// IsInvalid reports whether err holds an InvalidError.
func IsInvalid(err error) bool { return errors.As(err, new(*InvalidError)) }

// Fleet is a fleet whose files are sound and whose credentials are at hand.
type Fleet struct {
	ID       string
	Files    *fleet.Fleet
	Warnings problem.List
	// History, if set, returns the repo at each earlier version of a file, newest first.
	History func(path string, most int) ([]*source.Tree, error)

	config     Config
	repo       string
	releases   *release.Set
	reconciler *reconcile.Reconciler
	runs       *run.Runner
	tree       fleet.Tree
	closers    []func()
}

// Open loads a tree's fleet and calls nobody but its remote identities. Close the fleet after use.
// repo is the fleet repo on GitHub as owner/name, or empty if it is not there.
func (c Config) Open(ctx context.Context, tree fleet.Tree, repo string) (*Fleet, error) {
	files, releases, problems := release.Load(ctx, tree, c.Identities)
	if problems.Failed() {
		return nil, &InvalidError{problems}
	}
	if err := c.check(files); err != nil {
		return nil, err
	}
	c.Key, _ = files.SecretFile.Unlock(c.Key) // check has done so
	f := &Fleet{ID: releases.FleetID, Files: files, Warnings: problems, config: c, repo: repo, releases: releases, tree: tree}
	f.reconciler = &reconcile.Reconciler{
		Keys: c.Key.Keyring(f.ID), Secrets: f.secret, Dial: c.Dial, Log: c.Log, Patience: c.Patience,
		Formerly: f.formerProviders,
	}
	f.runs = &run.Runner{Fleet: files, Releases: releases, Reconciler: f.reconciler}
	f.closers = append(f.closers, f.runs.Close)
	if err := errors.Join(f.openProviders(ctx), f.openTailnet()); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// check names all that is missing, at once.
func (c Config) check(files *fleet.Fleet) error {
	var faults []error
	switch {
	case files.SecretFile == nil:
		faults = append(faults, fmt.Errorf("the repo has no %s, which holds the fleet's id: run `clawup key` and commit the file", secret.FileName))
	case c.Key == nil:
		faults = append(faults, fmt.Errorf("%s is not set: set it to the key that `clawup key` printed", secret.KeyVariable))
	default:
		faults = append(faults, files.SecretFile.CheckKey(c.Key))
	}
	if c.HetznerToken == "" && uses(files, "hetzner") {
		faults = append(faults, errors.New("HCLOUD_TOKEN is not set: set it to a read and write API token of the Hetzner project"))
	}
	if c.Local == nil && uses(files, "local") {
		faults = append(faults, errors.New("the provider local runs an agent on the controller's own computer, so only the command line may deploy to it: "+
			"run `clawup apply` there, or choose another provider"))
	}
	return errors.Join(faults...)
}

func (f *Fleet) secret(name string) (string, bool, error) {
	value, ok, err := f.Files.SecretFile.Get(name, f.config.Key)
	if ok || err != nil || f.config.Fallback == nil {
		return value, ok, err
	}
	value, err = f.config.Fallback(name)
	return value, value != "", err
}

// Apply makes the live fleet equal to the files.
func (f *Fleet) Apply(ctx context.Context, run reconcile.Run) (report reconcile.Report, err error) {
	if run.Leaving, err = f.recallMachines(ctx); err != nil {
		return report, err
	}
	run.Vet = f.vet
	return f.reconciler.Apply(ctx, f.releases, run)
}

// Rekey leaves each machine with only the fleet's newest key.
func (f *Fleet) Rekey(ctx context.Context, run reconcile.Run) (reconcile.Report, error) {
	if _, err := f.recallMachines(ctx); err != nil {
		return reconcile.Report{}, err
	}
	return f.reconciler.Rekey(ctx, f.releases, run)
}

// Destroy retires every host, and keeps all memory.
func (f *Fleet) Destroy(ctx context.Context, run reconcile.Run) (report reconcile.Report, err error) {
	if run.Leaving, err = f.recallMachines(ctx); err != nil {
		return report, err
	}
	return f.reconciler.Destroy(ctx, f.releases, run)
}

// Repo is the fleet repo that Open was told of.
func (f *Fleet) Repo() string { return f.repo }

// Stack is the name that the fleet's machines and volumes start with.
func (f *Fleet) Stack() string { return f.releases.Stack }

// Status reads the live fleet.
func (f *Fleet) Status(ctx context.Context) (reconcile.Status, error) {
	return f.reconciler.Status(ctx, f.releases)
}

// Plan compares the files with the live fleet.
func (f *Fleet) Plan(ctx context.Context) (*plan.Plan, error) {
	live, wanted, err := f.reconciler.Live(ctx, f.releases)
	if err != nil {
		return nil, err
	}
	return plan.Build(live, wanted, f.Warnings), nil
}

// Close ends the connections that the fleet has kept.
func (f *Fleet) Close() {
	for _, closer := range f.closers {
		closer()
	}
}

// Repair reads the live fleet, and mends what has stopped or is gone.
func (f *Fleet) Repair(ctx context.Context, run reconcile.Run) (reconcile.Status, reconcile.Report, error) {
	run.Vet = f.vet
	return f.reconciler.Repair(ctx, f.releases, run)
}

// Lend returns the same fleet for one more user, whose Close only calls returned.
func (f *Fleet) Lend(returned func()) *Fleet {
	lent := *f
	lent.closers = []func(){returned}
	return &lent
}
