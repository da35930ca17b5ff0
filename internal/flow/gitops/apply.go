package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/source"
)

// An apply that is being shut down has this long to say so.
const farewell = 3 * time.Second

type attempt struct {
	board   *board
	outcome *outcome
}

// apply returns an error only if running it again could help without undoing anything.
// A host's failure is not one: it is reported, and waits for a push or a request.
func (f *Flow) apply(ctx context.Context, gh *github.Client, job flow.Apply) error {
	answer, err := flow.FindAnswer(ctx, gh, job.Answers)
	if err != nil || answer.Given() {
		return err
	}
	for range maxRestarts {
		if err := f.applyTip(ctx, gh, job, answer); !errors.Is(err, reconcile.ErrTipMoved) {
			return err
		}
	}
	return reconcile.ErrTipMoved
}

// applyTip deploys the tip, unless an earlier apply has settled it or has only its report left to make.
func (f *Flow) applyTip(ctx context.Context, gh *github.Client, job flow.Apply, answer *flow.Answer) error {
	settings, commit, err := readTip(ctx, gh, job.DefaultBranch)
	if err != nil {
		return err
	}
	clone, err := f.Clone(gh)
	if err != nil {
		return err
	}
	b := &board{gh: gh, clone: clone, branch: settings.DefaultBranch, commit: commit, request: job.Request(), answer: answer, note: job.Note}
	o := newOutcome(commit, f.audience(settings))

	if kept, ok := f.unreported.Load(repoKey(gh)); ok {
		earlier := kept.(attempt)
		askedAnew := b.request != 0 && b.request != earlier.board.request
		if earlier.outcome.commit == commit && earlier.outcome.ended && !askedAnew {
			return f.finish(ctx, earlier.board, earlier.outcome)
		}
		o.follow(earlier.outcome)
	}
	var reading errgroup.Group
	reading.Go(func() error { return b.read(ctx) })
	tree, fetchErr := fetchTree(ctx, clone, commit)
	if err := reading.Wait(); err != nil {
		f.Log.Warn("applying without the last apply's result", "repo", gh.Repo(), "error", err)
	} else if b.leftToAPerson() && b.request == 0 {
		return nil
	}
	if fetchErr != nil {
		o.err = fetchErr
		return f.postpone(ctx, b, o, "clawup could not fetch the commit"+o.retrying(), fetchErr)
	}
	if _, owed := f.unreported.Load(repoKey(gh)); !owed && b.request == 0 && job.Confirms == "" {
		if carried, err := b.carryOver(ctx, tree); carried || err != nil {
			return err
		}
	}
	run := runOf(gh, settings, commit)
	run.Confirmed = job.Confirms == commit
	return f.rollOut(ctx, b, o, tree, f.remotes(gh, settings), run)
}

// rollOut deploys a commit, and shows how that goes and how it ends.
func (f *Flow) rollOut(ctx context.Context, b *board, o *outcome, tree *source.Tree, remotes *remotes, run reconcile.Run) error {
	gh, commit := b.gh, b.commit
	live := f.watch(ctx, b, o)
	run.Progress = live.hear
	endLive := f.showLive(gh.Repo(), &run)
	files := fleet.Tree{FS: tree, Remotes: remotes, TipOf: repoKey(b.gh)}
	var report reconcile.Report
	opened, err := f.open(ctx, f.Controller, gh, files, commit)
	if err == nil {
		report, err = deploy(ctx, opened, run)
		opened.Close()
	} else {
		err = cmp.Or(remotes.cutOff(tree), err)
	}
	endLive(controller.Applied{Commit: commit, Report: report, Err: err})
	live.stop()
	o.record(report.Hosts...)
	o.credit(b.untold())
	switch {
	case errors.Is(err, reconcile.ErrTipMoved):
		f.unreported.Store(repoKey(gh), attempt{b, o}) // the next round closes what this one opened, and tells of its work
		return err
	case errors.Is(ctx.Err(), context.Canceled) && (err != nil || report.Failed()):
		o.forgetFailures()
		why := "clawup was shut down. The deploy goes on when it starts again."
		if o.workflow {
			why = "The job was cancelled. Re-run it, and the deploy goes on."
		}
		return f.postpone(ctx, b, o, why, ctx.Err())
	case mayPass(err):
		o.err = err
		return f.postpone(ctx, b, o, "A service that the deploy needs did not answer. clawup has stopped"+o.retrying(), err)
	}
	o.end(err)
	f.Log.Info("applied", "repo", gh.Repo(), "commit", commit, "result", o.title(), "error", err)
	if f.Applied != nil {
		f.Applied(context.WithoutCancel(ctx), gh.Repo(), controller.Applied{
			Commit: commit, Title: o.title(), Report: report, Err: err, Notify: f.notifyOf(ctx, opened, files),
			Link: gh.Server + "/" + gh.Repo() + "/commit/" + commit + "/checks",
		})
	}
	return f.finish(ctx, b, o)
}

// deploy tells of an agent that moves only where it goes to. A machine that all have left is then a host with no agents.
func deploy(ctx context.Context, opened *controller.Fleet, run reconcile.Run) (reconcile.Report, error) {
	home := map[string]string{}
	for _, h := range opened.Files.Hosts {
		for _, agent := range h.Agents {
			home[agent.Name], home[agent.RenamedFrom] = h.Name, h.Name
		}
	}
	once := func(h reconcile.HostReport) reconcile.HostReport {
		h.Agents = slices.DeleteFunc(slices.Clone(h.Agents), func(agent string) bool { return home[agent] != "" && home[agent] != h.Host })
		return h
	}
	hear := run.Progress
	run.Progress = func(h reconcile.HostReport) { hear(once(h)) }
	report, err := opened.Apply(ctx, run)
	for i, h := range report.Hosts {
		report.Hosts[i] = once(h)
	}
	return report, err
}

// notifyOf also finds where alerts go for a fleet that could not be opened, unless its files have errors.
func (f *Flow) notifyOf(ctx context.Context, opened *controller.Fleet, tree fleet.Tree) *fleet.Notify {
	if opened != nil {
		return &opened.Files.Notify
	}
	if files, problems := fleet.Load(ctx, tree, &f.planner.Cache); !problems.Failed() {
		return &files.Notify
	}
	return nil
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

	err := b.show(last, o)
	if err == nil { // the answer is last, since a job that finds it given does nothing
		err = b.showAnswer(last, o)
	}
	if err != nil {
		f.unreported.Store(repoKey(b.gh), attempt{b, o})
		return fmt.Errorf("reporting the apply of %s: %w", short(o.commit), err)
	}
	f.unreported.Delete(repoKey(b.gh))
	return nil
}
