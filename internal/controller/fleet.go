package controller

import (
	"context"
	"errors"
	"fmt"

	"github.com/clawup/clawup/internal/cloud/hetzner"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/plan"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/secret"
)

// InvalidError says that a fleet's files have errors.
type InvalidError struct{ Problems problem.List }

func (e *InvalidError) Error() string { return e.Problems.Only(problem.Error).String() }

// Fleet is a fleet whose files are sound and whose credentials are at hand.
type Fleet struct {
	ID       string
	Files    *fleet.Fleet
	Warnings problem.List

	config     Config
	repo       string
	releases   *release.Set
	reconciler *reconcile.Reconciler
}

// Open loads a tree's fleet and calls nobody but its remote identities.
// repo is the fleet repo on GitHub as owner/name, or empty if it is not there.
func (c Config) Open(ctx context.Context, tree fleet.Tree, repo string) (*Fleet, error) {
	files, releases, problems := release.Load(ctx, tree, nil)
	if problems.Failed() {
		return nil, &InvalidError{problems}
	}
	if err := c.check(files); err != nil {
		return nil, err
	}
	provider, err := hetzner.New(hetzner.Options{Token: c.HetznerToken, Endpoint: c.HetznerEndpoint})
	if err != nil {
		return nil, err
	}
	f := &Fleet{ID: releases.FleetID, Files: files, Warnings: problems, config: c, repo: repo, releases: releases}
	f.reconciler = &reconcile.Reconciler{
		Cloud: provider, Keys: c.Key.Keyring(f.ID), Secrets: f.secret, Dial: c.Dial, Log: c.Log, Patience: c.Patience,
	}
	return f, nil
}

// check names all that is missing, at once.
func (c Config) check(files *fleet.Fleet) error {
	if !registry.Providers[files.Provider].Deployable {
		return fmt.Errorf("%s: clawup cannot deploy to the provider %s; set provider: hetzner", files.At.In("provider").Position(), files.Provider)
	}
	var faults []error
	switch {
	case files.SecretFile == nil:
		faults = append(faults, fmt.Errorf("the repo has no %s, which holds the fleet's id: run `clawup key` and commit the file", secret.FileName))
	case c.Key == nil:
		faults = append(faults, fmt.Errorf("%s is not set: set it to the key that `clawup key` printed", secret.KeyVariable))
	default:
		faults = append(faults, files.SecretFile.CheckKey(c.Key))
	}
	if c.HetznerToken == "" {
		faults = append(faults, errors.New("HCLOUD_TOKEN is not set: set it to a read and write API token of the Hetzner project"))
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
func (f *Fleet) Apply(ctx context.Context, run reconcile.Run) (reconcile.Report, error) {
	if err := f.vet(ctx); err != nil {
		return reconcile.Report{}, err
	}
	return f.reconciler.Apply(ctx, f.releases, run)
}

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
