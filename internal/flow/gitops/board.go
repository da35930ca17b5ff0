package gitops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/source"
)

// How many commits an apply looks back for the one before it, and how many in all while it finds unfinished ones. Each costs a call.
const lookBack, furthestBack = 30, 500

// board is where the apply of one commit is shown: its check run, its deployment and the merged pull requests.
// It finds what earlier attempts posted, so that a restart adds nothing twice and leaves nothing open.
type board struct {
	gh             *github.Client
	clone          *source.Repo
	branch, commit string
	request        int64        // if set, a person asked, and is owed a new check run
	answer         *flow.Answer // nil unless they asked with a command
	note           string

	known      bool // check and deployment are as on GitHub
	check      github.Check
	deployment github.Deployment // the newest, of whatever commit
	started    bool              // this apply has posted to the check run
	deploying  bool              // the deployment is this apply's
	resumed    bool              // an unfinished apply may have left a comment that says so
	commented  bool              // this apply may have left a comment unfinished
	unfetched  bool              // the commit is not in the clone, so nothing earlier has been closed
	commits    []string          // those that this apply is the first to cover, newest first
	cutShort   []string          // the commits whose applies began and never ended, newest first
	reported   string            // the commit of the deployment that this apply found, if that had ended
	orphan     string            // the commit of an unfinished deployment that this apply closed
	comments   []*github.Comment
}

func (b *board) read(ctx context.Context) error {
	if b.known {
		return nil
	}
	var group errgroup.Group
	group.Go(func() (err error) {
		b.check, err = b.gh.LatestCheck(ctx, ApplyCheck, b.commit)
		return err
	})
	group.Go(func() (err error) {
		b.deployment, err = b.gh.LatestDeployment(ctx)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	b.known = true
	b.deploying = b.deployment.Commit == b.commit && (b.deploying || b.deployment.Unfinished())
	b.resumed = b.resumed || b.deployment.Unfinished()
	if state := b.deployment.State; !b.started && (state == github.Deployed || state == github.Failed) {
		b.reported = b.deployment.Commit
	}
	if !b.started && b.check.ID != 0 && !(Standing{b.check}).Ended() {
		b.cutShort = append(b.cutShort, b.commit)
	}
	return nil
}

// untold returns the commits whose applies may have changed hosts and not said so. A deployment ends after the comments have.
func (b *board) untold() []string {
	if i := slices.Index(b.cutShort, b.reported); i >= 0 {
		return b.cutShort[:i]
	}
	return b.cutShort
}

// failedBefore reports whether the last thing tried on the hosts was this commit, and it failed.
func (b *board) failedBefore() bool {
	return b.check.Conclusion == github.Failure && b.deployment.Commit == b.commit && b.deployment.State == github.Failed
}

// leftToAPerson reports whether only a request should lead to another apply of this commit.
func (b *board) leftToAPerson() bool { return b.failedBefore() || waits(b.check) }

// show brings GitHub up to date with the outcome.
func (b *board) show(ctx context.Context, o *outcome) error {
	if err := b.read(ctx); err != nil {
		return err
	}
	// A doubled event finds nothing to do, and must not replace the account of what was done.
	if b.check.Conclusion == github.Success && !b.started && b.request == 0 && !b.resumed && !o.changed() && !o.failed() {
		return nil
	}
	// The check run opens first and ends last. Until it has ended, it leads each later apply to what this one has left unfinished.
	parts := []func(context.Context, *outcome) error{b.showComments, b.showDeployment, b.showCheck}
	if o.running() {
		slices.Reverse(parts)
	}
	err := b.closeEarlier(ctx)
	o.credit(b.untold())
	for _, part := range parts {
		if !github.IsOutage(err) { // what GitHub refuses holds up nothing else
			err = errors.Join(err, part(ctx, o))
		}
	}
	if err != nil {
		b.known, b.comments = false, nil // a call that failed may have had its effect
	}
	return err
}

// closeEarlier finds the commits since the last apply that ended, and closes what the others left open.
func (b *board) closeEarlier(ctx context.Context) error {
	if b.commits != nil {
		return nil
	}
	superseded := fmt.Sprintf("Superseded by %s", short(b.commit))
	// supersede returns a commit's check run, after closing it if its apply never ended.
	supersede := func(commit string) (github.Check, error) {
		check, err := b.gh.LatestCheck(ctx, ApplyCheck, commit)
		if err != nil || check.ID == 0 || (check.Conclusion != github.InProgress && check.Conclusion != github.Cancelled) {
			return check, err
		}
		check.Conclusion, check.Title = github.Neutral, superseded
		check.Summary = fmt.Sprintf("The branch moved on before this commit was fully deployed. See the check on %s.", b.commit)
		return check, b.gh.PostCheck(ctx, &check)
	}
	commits, covered := []string{b.commit}, 1
	for len(commits) <= furthestBack && (len(commits)-covered < lookBack || b.resumed || slices.Contains(b.cutShort, b.commit)) {
		parents, err := b.clone.Parents(commits[len(commits)-1])
		if b.unfetched = errors.Is(err, source.ErrUnknownRevision); b.unfetched {
			return nil // the next attempt looks again
		} else if err != nil {
			return err
		} else if len(parents) == 0 {
			break
		}
		check, err := supersede(parents[0])
		if err != nil {
			return err
		}
		if check.Conclusion == github.Success || check.Conclusion == github.Failure {
			covered = len(commits)
			break
		}
		if commits = append(commits, parents[0]); check.ID != 0 {
			covered, b.cutShort = len(commits), append(b.cutShort, parents[0])
		}
	}
	// This comes last, since a next attempt looks further back for as long as the deployment is open.
	if b.deployment.Unfinished() && b.deployment.Commit != b.commit {
		// After a force-push, that commit is no ancestor of this one.
		if _, err := supersede(b.deployment.Commit); err != nil {
			return err
		}
		b.orphan = b.deployment.Commit
		if err := b.gh.PostDeployment(ctx, &b.deployment, github.Superseded, superseded); err != nil {
			return err
		}
	}
	b.commits = commits[:covered] // what lies further back was merged before clawup came
	return nil
}

func (b *board) showComments(ctx context.Context, o *outcome) error {
	news := o.acted() || o.failed()
	mends := b.resumed || (o.ended && (b.commented || len(b.cutShort) > 0 || b.check.ExternalID == retryOfFailure || waits(b.check)))
	if !news && !mends {
		return nil
	}
	b.commented = true        // a host that has only waited, or was cut off, is no news by the end
	if len(b.comments) == 0 { // also if none was found before: GitHub links a commit to its pull request a moment after the push
		if err := b.findComments(ctx, o.acted()); err != nil {
			return err
		}
	}
	var errs []error
	for _, comment := range b.comments {
		owed := comment.Exists() || b.resumed && o.ended
		if news || owed && !strings.HasPrefix(comment.Text, heading+succeeded) {
			errs = append(errs, b.gh.Write(ctx, comment, o.markdown(comment.Room())))
		}
	}
	return errors.Join(errs...)
}

// findComments picks the merged pull requests that touched the fleet, as a comment of clawup's on them shows.
// If hosts changed and there is no such one, the plan was too late or the cause lies elsewhere, so it picks them all.
func (b *board) findComments(ctx context.Context, acted bool) error {
	commits := b.commits
	if b.orphan != "" {
		commits = append([]string{b.orphan}, commits...)
	}
	var numbers []int
	for _, commit := range commits {
		merged, err := b.gh.MergedPulls(ctx, commit, b.branch)
		if err != nil {
			return err
		}
		numbers = append(numbers, merged...)
	}
	slices.Sort(numbers)
	var all, concerned []*github.Comment
	for _, number := range slices.Compact(numbers) {
		thread, err := b.gh.Thread(ctx, number)
		if err != nil {
			return err
		}
		comment, planned := thread.Comment(applyComment), thread.Comment(planComment)
		if all = append(all, comment); comment.Exists() || planned.Exists() {
			concerned = append(concerned, comment)
		}
	}
	if b.comments = concerned; len(concerned) == 0 && acted {
		b.comments = all
	}
	return nil
}

func (b *board) showDeployment(ctx context.Context, o *outcome) error {
	if !b.deploying {
		if !o.acted() || b.unfetched && b.deployment.Unfinished() { // a new one would hide it from the attempt that can close it
			return nil
		}
		b.deployment, b.deploying = github.Deployment{Commit: b.commit}, true
	}
	_, state := o.states()
	return b.gh.PostDeployment(ctx, &b.deployment, state, o.title())
}

// retryOfFailure tags the check run of an apply whose commit has a failure on show, which success must take down.
const retryOfFailure = "retry"

// awaitsConfirmation tags a check run whose re-run confirms the apply. It counts as failed, for which GitHub offers that button.
const awaitsConfirmation = "confirm"

func waits(check github.Check) bool {
	return check.Conclusion == github.Failure && check.ExternalID == awaitsConfirmation
}

func (b *board) showCheck(ctx context.Context, o *outcome) error {
	conclusion, _ := o.states()
	title, summary := o.title(), o.markdown(github.MaxText)
	if b.started && b.check.Conclusion == conclusion && b.check.Summary == summary {
		return nil
	}
	if b.check.Conclusion == github.Failure {
		b.check.ExternalID = retryOfFailure
	}
	if o.waiting() {
		b.check.ExternalID = awaitsConfirmation
	}
	if b.check.Conclusion != github.InProgress {
		b.check.ID = 0 // one that has ended stays as history
	}
	b.started, b.check.Conclusion, b.check.Title, b.check.Summary = true, conclusion, title, summary
	return b.gh.PostCheck(ctx, &b.check)
}
