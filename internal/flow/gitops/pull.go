package gitops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/source"
)

const (
	testMergeWait = 30 * time.Second
	// A plan that took longer reads the pull request again before it writes, since turns cannot see other processes.
	freshFor    = 2 * time.Second
	maxRestarts = 5
)

var (
	errMoved    = errors.New("the pull request or its base keeps moving")
	errConflict = errors.New("the merge has a conflict")
)

// pullPlan is one attempt to plan a pull request.
type pullPlan struct {
	*Flow
	gh     *github.Client
	job    flow.PlanPull
	answer *flow.Answer // nil unless a command asked for the plan

	pull     github.Pull
	comment  *github.Comment
	previous github.Check // the plan check on the head
	clone    *source.Repo
	refs     map[string]string
	fetchErr error
}

func (f *Flow) planPull(jobCtx context.Context, gh *github.Client, job flow.PlanPull) error {
	// What a writer allowed is on record only once their plan is posted, so that one is never cut short.
	ctx, end := f.turns.take(jobCtx, pullKey{repoKey(gh), job.Number}, job.AskedFor == "")
	defer end()
	err := errMoved
	for try := 0; errors.Is(err, errMoved) && try < maxRestarts; try++ {
		// A write that was cancelled could still land after the next plan's, so only the job's own end stops one.
		err = (&pullPlan{Flow: f, gh: gh, job: job}).run(ctx, jobCtx)
	}
	if errors.Is(context.Cause(ctx), errOvertaken) {
		return nil
	}
	return err
}

func (p *pullPlan) run(ctx, writeCtx context.Context) error {
	began := time.Now()
	if err := p.read(ctx); err != nil || p.answer.Given() {
		return err
	} else if !p.pull.Open {
		return p.answer.Give(writeCtx, "This pull request is closed, so there is nothing to plan.")
	}
	tag, last := tag{pull: p.job.Number}, parseTag(p.previous.ExternalID)
	tag.allowed = p.allowedNow() || (last.pull == tag.pull && last.allowed)

	var v verdict
	var planErr error
	if p.pull.BaseBranch != p.pull.Repo.DefaultBranch {
		v = otherBranch(p.pull.BaseBranch, p.pull.Repo.DefaultBranch)
		// Check runs belong to a commit: a pass here would cover the real plan of another pull request with this head.
		if p.previous.ID != 0 && last.pull != tag.pull {
			return p.answer.Give(writeCtx, v.text)
		}
	} else if v, planErr = p.plan(ctx, tag.allowed); errors.Is(planErr, errMoved) {
		return planErr
	} else if planErr != nil {
		v = couldNotPlan(planErr, p.audience(p.pull.Repo))
	}

	if time.Since(began) > freshFor {
		planned := p.pull
		if err := p.readAPI(ctx); err != nil {
			return err
		}
		if p.pull.Head != planned.Head || p.pull.BaseBranch != planned.BaseBranch {
			return errMoved
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	p.tell(v)
	var commentErr error
	if planErr == nil && (v.notable || p.comment.Exists()) {
		commentErr = p.gh.Write(writeCtx, p.comment, v.text)
	}
	commentErr = errors.Join(commentErr, p.keepWhole(writeCtx, p.gh.Repo(), p.pull.Head, v))
	check := v.check(p.pull.Head, tag)
	if p.job.AskedFor == "" && check.ExternalID == p.previous.ExternalID {
		return errors.Join(planErr, commentErr)
	}
	// An update would add to the old annotations, so each result is a new check run.
	err := errors.Join(planErr, commentErr, p.gh.PostCheck(writeCtx, &check))
	return errors.Join(err, p.showAnswer(writeCtx, v, err))
}

// read asks Git and the API side by side. Git takes two calls in a row, so the comment can be the third.
func (p *pullPlan) read(ctx context.Context) (err error) {
	if p.clone, err = p.Clone(p.gh); err != nil {
		return err
	}
	var group errgroup.Group
	group.Go(func() error { return p.readAPI(ctx) })
	p.fetch(ctx, p.job.DefaultBranch)
	return group.Wait()
}

func (p *pullPlan) fetch(ctx context.Context, base string) {
	// A fork's branch is not in this repo, but the pull request's own ref is.
	p.refs, p.fetchErr = p.clone.Fetch(ctx, source.BranchRef(base), source.PullHeadRef(p.job.Number))
}

func (p *pullPlan) readAPI(ctx context.Context) error {
	var group errgroup.Group
	group.Go(func() error {
		thread, err := p.gh.Thread(ctx, p.job.Number)
		if p.comment = thread.Comment(planComment); p.job.Answers.Comment != 0 {
			p.answer = flow.AnswerIn(thread, p.gh, p.job.Answers)
		}
		return err
	})
	group.Go(func() (err error) {
		if p.pull, err = p.gh.Pull(ctx, p.job.Number); err == nil && p.pull.Open {
			p.previous, err = p.gh.LatestCheck(ctx, PlanCheck, p.pull.Head)
		}
		return err
	})
	return group.Wait()
}

// plan compares the base branch's tip with what merging would make of it.
func (p *pullPlan) plan(ctx context.Context, allowed bool) (verdict, error) {
	if p.pull.BaseBranch != p.job.DefaultBranch {
		p.fetch(ctx, p.pull.BaseBranch)
	}
	base, head := p.refs[source.BranchRef(p.pull.BaseBranch)], p.pull.Head
	switch {
	case p.fetchErr != nil:
		return verdict{}, p.fetchErr
	case base == "":
		return verdict{}, fmt.Errorf("branch %s does not exist", p.pull.BaseBranch)
	case p.refs[source.PullHeadRef(p.job.Number)] != head: // the ref can lag behind the API
		if err := p.clone.FetchCommit(ctx, head); err != nil {
			return verdict{}, err
		}
	}
	baseTree, err := p.clone.Tree(base)
	if err != nil {
		return verdict{}, err
	}
	headTree, err := p.clone.Tree(head)
	if err != nil {
		return verdict{}, err
	}
	merged, err := p.clone.Merge(base, head)
	if errors.Is(err, source.ErrUnrelated) {
		return unmergeable(head, p.pull.BaseBranch, nil), nil
	} else if err != nil {
		return verdict{}, err
	}

	c := comparison{planner: &p.planner, outlook: p.outlook, remotes: p.remotes(p.gh, p.pull.Repo), base: baseTree, head: headTree, commit: head}
	c.whole = p.planAddress(p.gh.Repo(), head)
	if !allowed {
		c.untrusted = p.pull.Author
	}
	v, contested, err := c.with(ctx, merged.Tree, merged.Contested)
	if len(contested) == 0 {
		return v, err
	}
	tree, err := p.testMerge(ctx, base, head)
	if errors.Is(err, errConflict) {
		return unmergeable(head, p.pull.BaseBranch, contested), nil
	} else if err != nil {
		return verdict{}, err
	}
	v, _, err = c.with(ctx, tree, nil)
	return v, err
}

// testMerge waits for GitHub's own merge of head into base. Its ref goes stale without notice, so the parents are checked.
func (p *pullPlan) testMerge(ctx context.Context, base, head string) (*source.Tree, error) {
	baseRef, mergeRef := source.BranchRef(p.pull.BaseBranch), source.PullMergeRef(p.job.Number)
	giveUp := time.After(testMergeWait)
	for pull, pause := p.pull, 100*time.Millisecond; ; pause = min(2*pause, 3*time.Second) {
		if pull.Head != head || !pull.Open {
			return nil, errMoved
		}
		if pull.Mergeable != nil {
			if !*pull.Mergeable {
				return nil, errConflict
			}
			refs, err := p.clone.Fetch(ctx, baseRef, mergeRef)
			if err != nil {
				return nil, err
			}
			if refs[baseRef] != base {
				return nil, errMoved
			}
			if parents, err := p.clone.Parents(refs[mergeRef]); err == nil && slices.Equal(parents, []string{base, head}) {
				return p.clone.Tree(refs[mergeRef])
			}
		}
		select {
		case <-time.After(pause):
		case <-giveUp:
			return nil, errors.New("GitHub has not made its test merge yet")
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		var err error
		if pull, err = p.gh.Pull(ctx, p.job.Number); err != nil {
			return nil, err
		}
	}
}
