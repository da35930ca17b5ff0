package gitops

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/nap"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/source"
)

// OpenTip opens the fleet at the default branch's tip as an apply would, and only reads from GitHub. Close the fleet after use.
func (f *Flow) OpenTip(ctx context.Context, gh *github.Client) (*controller.Fleet, reconcile.Run, error) {
	files, run, err := f.TipTree(ctx, gh)
	if err != nil {
		return nil, run, err
	}
	uncached := f.Controller
	uncached.Identities = nil // or sweeps would keep the cache of an idle server from emptying
	opened, err := f.open(ctx, uncached, gh, files, run.Commit)
	return opened, run, err
}

// OpenAt opens the fleet of a commit. Close the fleet after use.
func (f *Flow) OpenAt(ctx context.Context, gh *github.Client, settings github.Settings, commit string) (*controller.Fleet, error) {
	files, err := f.Files(ctx, gh, settings, commit)
	if err != nil {
		return nil, err
	}
	return f.open(ctx, f.Controller, gh, files, commit)
}

// TipTree returns the default branch's files, and the run that would apply them. It needs no credential but GitHub's.
func (f *Flow) TipTree(ctx context.Context, gh *github.Client) (files fleet.Tree, run reconcile.Run, _ error) {
	settings, commit, err := readTip(ctx, gh, "")
	if err != nil {
		return files, run, err
	}
	files, err = f.Files(ctx, gh, settings, commit)
	return files, runOf(gh, settings, commit), err
}

// readTip returns the settings and the default branch's commit. named is the branch that an event took for that, or empty.
func readTip(ctx context.Context, gh *github.Client, named string) (_ github.Settings, tip string, _ error) {
	return flow.DefaultTip(ctx, gh, named, func() (github.Settings, error) { return gh.Settings(ctx) })
}

// FirstTip is for a controller that has no clone yet. It fetches the branch that is likely the default while it asks which is.
func (f *Flow) FirstTip(ctx context.Context, gh *github.Client, likely string) (github.Settings, string, error) {
	guess, drop := context.WithCancel(ctx)
	defer drop()
	var fetching sync.WaitGroup
	fetching.Go(func() {
		if clone, err := f.Clone(gh); err == nil {
			_, _ = clone.Fetch(guess, source.BranchRef(likely)) // whoever needs the commit tries again, and tells why that fails
		}
	})
	settings, tip, err := readTip(ctx, gh, likely)
	if err != nil || settings.DefaultBranch != likely {
		drop()
	}
	fetching.Wait()
	return settings, tip, err
}

func fetchTree(ctx context.Context, clone *source.Repo, commit string) (*source.Tree, error) {
	if err := clone.FetchCommit(ctx, commit); err != nil {
		return nil, err
	}
	return clone.Tree(commit)
}

// Files fetches a commit, with the remote identities that the repo may use.
func (f *Flow) Files(ctx context.Context, gh *github.Client, settings github.Settings, commit string) (fleet.Tree, error) {
	clone, err := f.Clone(gh)
	if err != nil {
		return fleet.Tree{}, err
	}
	tree, err := fetchTree(ctx, clone, commit)
	return fleet.Tree{FS: tree, Remotes: f.remotes(gh, settings), TipOf: repoKey(gh)}, err
}

// A gateway may be stopped while the tip is read, so an outage gets no more than these further tries.
const tipTries = 5

func runOf(gh *github.Client, settings github.Settings, commit string) reconcile.Run {
	return reconcile.Run{Commit: commit, IsTip: func(ctx context.Context) (bool, error) {
		for attempt := 0; ; attempt++ {
			tip, err := gh.Tip(ctx, settings.DefaultBranch)
			// An error would fail the host, and leave the commit to a person.
			wait := nap.Growing(attempt, time.Second)
			if limit, ok := errors.AsType[*github.RateLimitError](err); ok {
				wait = time.Until(limit.Until)
			} else if !github.IsOutage(err) || attempt >= tipTries {
				return tip == commit, err
			}
			if !nap.For(ctx, wait) {
				return false, ctx.Err()
			}
		}
	}}
}

func (f *Flow) open(ctx context.Context, config controller.Config, gh *github.Client, tree fleet.Tree, commit string) (*controller.Fleet, error) {
	opened, err := config.Open(ctx, tree, gh.Repo())
	if err != nil {
		return nil, err
	}
	if err := f.claim(ctx, opened.ID, gh.Repo()); err != nil {
		opened.Close()
		return nil, err
	}
	opened.History = func(path string, most int) ([]*source.Tree, error) {
		clone, err := f.Clone(gh)
		if err != nil {
			return nil, err
		}
		return clone.Versions(commit, path, most)
	}
	return opened, nil
}

func (f *Flow) claim(ctx context.Context, fleetID, repo string) error {
	if f.Claim == nil {
		return nil
	}
	ours, err := f.Claim(ctx, fleetID, repo)
	if err != nil {
		return unclaimed{err}
	} else if !ours {
		return fmt.Errorf("another repo deploys the fleet with the id %s, and the two would retire each other's agents: "+
			"give this repo its own secrets.yaml with clawup key, or take the other out of CLAWUP_REPOS", fleetID)
	}
	return nil
}

// unclaimed is the failure of the database that knows whose a fleet is.
type unclaimed struct{ error }

func (u unclaimed) Unwrap() error { return u.error }
