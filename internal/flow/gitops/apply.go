package gitops

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/reconcile"
)

// An apply that is being shut down has this long to say so.
const farewell = 3 * time.Second

type attempt struct {
	board   *board
	outcome *outcome
}

// apply returns an error only if running it again could help without undoing anything.
// A host's failure is not one: it is reported, and waits for a push or the re-run button.
func (f *Flow) apply(ctx context.Context, gh *github.Client, job Apply) error {
	for range maxRestarts {
		if err := f.applyTip(ctx, gh, job); !errors.Is(err, reconcile.ErrTipMoved) {
			return err
		}
	}
	return reconcile.ErrTipMoved
}

func (f *Flow) applyTip(ctx context.Context, gh *github.Client, job Apply) error {
	settings, err := gh.Settings(ctx)
	if err != nil {
		return err
	}
	clone, err := f.clone(gh)
	if err != nil {
		return err
	}
	commit, err := gh.Tip(ctx, settings.DefaultBranch)
	if err != nil {
		return err
	}
	tree, fetchErr := fetchTree(ctx, clone, commit)
	b := &board{gh: gh, clone: clone, branch: settings.DefaultBranch, commit: commit, rerunOf: job.RerunOf}
	o := newOutcome(commit, settings.Private)

	if kept, ok := f.unreported.Load(repoKey(gh)); ok {
		earlier := kept.(attempt)
		askedAnew := job.RerunOf != 0 && job.RerunOf != earlier.board.rerunOf
		if earlier.outcome.commit == commit && earlier.outcome.ended && !askedAnew {
			return f.finish(ctx, earlier.board, earlier.outcome)
		}
		o.follow(earlier.outcome)
	}
	if err := b.read(ctx); err != nil {
		f.Log.Warn("applying without the last apply's result", "repo", gh.Repo(), "error", err)
	} else if b.failedBefore() && job.RerunOf == 0 {
		return nil
	}
	if fetchErr != nil {
		o.err = fetchErr
		return f.postpone(ctx, b, o, "clawup could not fetch the commit, and will try again.", fetchErr)
	}

	live := f.watch(ctx, b, o)
	report, err := f.deploy(ctx, gh, fleet.Tree{FS: tree, Remotes: f.remotes(gh, settings)}, reconcile.Run{
		Commit:   commit,
		Progress: live.hear,
		IsTip: func(ctx context.Context) (bool, error) {
			tip, err := gh.Tip(ctx, settings.DefaultBranch)
			return tip == commit, err
		},
	})
	live.stop()
	o.record(report.Hosts...)
	switch {
	case errors.Is(err, reconcile.ErrTipMoved):
		f.unreported.Store(repoKey(gh), attempt{b, o}) // the next round closes what this one opened, and tells of its work
		return err
	case errors.Is(ctx.Err(), context.Canceled) && (err != nil || report.Failed()):
		o.forgetFailures()
		return f.postpone(ctx, b, o, "clawup was shut down. The deploy goes on when it starts again.", ctx.Err())
	}
	o.end(err)
	f.Log.Info("applied", "repo", gh.Repo(), "commit", commit, "result", o.title(), "error", err)
	return f.finish(ctx, b, o)
}

func (f *Flow) deploy(ctx context.Context, gh *github.Client, tree fleet.Tree, run reconcile.Run) (reconcile.Report, error) {
	opened, err := f.Controller.Open(ctx, tree, gh.Repo())
	if err != nil {
		return reconcile.Report{}, err
	}
	if f.Claim != nil {
		if ours, err := f.Claim(ctx, opened.ID, gh.Repo()); err != nil {
			return reconcile.Report{}, err
		} else if !ours {
			return reconcile.Report{}, fmt.Errorf("another repo deploys the fleet with the id %s, and the two would retire each other's agents: "+
				"give this repo its own secrets.yaml with clawup key, or take the other out of CLAWUP_REPOS", opened.ID)
		}
	}
	return opened.Apply(ctx, run)
}

func (f *Flow) postpone(ctx context.Context, b *board, o *outcome, why string, cause error) error {
	o.postponed = why
	err := f.finish(ctx, b, o)
	if o.acted() {
		f.unreported.Store(repoKey(b.gh), attempt{b, o})
	}
	return errors.Join(cause, err)
}

// finish shows the outcome. If GitHub does not take it, it is kept for the job's next attempt, which then deploys nothing.
func (f *Flow) finish(ctx context.Context, b *board, o *outcome) error {
	last, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(farewell, cancel) })()

	if err := b.show(last, o); err != nil {
		f.unreported.Store(repoKey(b.gh), attempt{b, o})
		return fmt.Errorf("reporting the apply of %s: %w", short(o.commit), err)
	}
	f.unreported.Delete(repoKey(b.gh))
	return nil
}
