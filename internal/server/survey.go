package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/flow/gitops"
	"github.com/clawup/clawup/internal/github"
)

// surveyed is a repo during one round.
type surveyed struct {
	*catcher
	gh     *github.Client
	origin github.Origin
	tip    string
}

// survey looks at the repo itself for what GitHub never sent or has forgotten, and for what a lost job left open.
func (c *catcher) survey(ctx context.Context, repo string) error {
	// Asked first: an apply that ends from here on has posted its result by the time that is read.
	applying, err := c.store.Pending(ctx, fleetKey(repo), flow.Apply{}.Kind())
	if err != nil {
		return err
	}
	r := surveyed{catcher: c}
	if r.gh, err = c.app.ClientFor(ctx, repo); err != nil {
		return err
	}
	if r.origin, r.tip, err = r.gh.Survey(ctx); err != nil || r.tip == "" {
		return err
	}
	if !applying {
		err = r.surveyTip(ctx)
	}
	return errors.Join(err, r.surveyPlans(ctx), r.surveyPulls(ctx, "plan", r.surveyHead), r.surveyWork(ctx))
}

// today is part of a note for work that is asked for once a day, so that a job which can never succeed does not pile up.
func today() string { return time.Now().UTC().Format(time.DateOnly) }

func (r surveyed) surveyTip(ctx context.Context) error {
	deployment, err := r.gh.LatestDeployment(ctx)
	if err != nil {
		return err
	}
	check, err := r.gh.LatestCheck(ctx, gitops.ApplyCheck, r.tip)
	if err != nil {
		return err
	}
	switch {
	case check.Conclusion == github.Failure: // also one that waits for a confirmation
		return r.closeDeployment(ctx, deployment)
	case deployment.Unfinished():
	case check.Conclusion == github.Success:
		return nil
	case check.ID != 0:
	case r.Controller.Key == nil:
		// An apply would fail, and the tip would then wait for a person even once the App has its key.
		return nil
	case deployment.ID == 0:
		if isFleet, err := r.hasManifest(ctx); err != nil || !isFleet {
			return err
		}
	}
	asked, err := r.once(ctx, fmt.Sprintf("%s apply %s %d %d %s", r.origin.Repo, r.tip, check.ID, deployment.ID, today()), flow.Apply{Origin: r.origin})
	if asked {
		r.Log.Info("found a tip whose apply has not ended", "repo", r.origin.Repo, "commit", r.tip)
	}
	return err
}

// refreshedFor is the note that the open pull requests are planned against a commit.
func refreshedFor(repo, commit string) string { return fmt.Sprintf("%s refresh %s", repo, commit) }

// surveyPlans cannot go by the tip's check run: the apply of an earlier push may have deployed a commit that no webhook told of.
func (r surveyed) surveyPlans(ctx context.Context) error {
	_, err := r.once(ctx, refreshedFor(r.origin.Repo, r.tip), flow.RefreshPlans{Origin: r.origin})
	return err
}

// closeDeployment ends what is left open behind a failed tip, where another apply would try the hosts again.
func (r surveyed) closeDeployment(ctx context.Context, d github.Deployment) error {
	if !d.Unfinished() {
		return nil
	}
	const title = "The apply ended without a report"
	check, err := r.gh.LatestCheck(ctx, gitops.ApplyCheck, d.Commit)
	if err == nil && check.ID != 0 && check.Conclusion == github.InProgress && d.Commit != r.tip {
		check.Conclusion, check.Title, check.Summary = github.Neutral, title, "The branch has moved on. See the check on "+r.tip+"."
		err = r.gh.PostCheck(ctx, &check)
	}
	if err != nil {
		return err
	}
	if d.Commit == r.tip {
		return r.gh.PostDeployment(ctx, &d, github.Failed, check.Title)
	}
	return r.gh.PostDeployment(ctx, &d, github.Superseded, title)
}

func (r surveyed) hasManifest(ctx context.Context) (bool, error) {
	clone, err := r.cache.Repo(r.gh.CloneURL(r.gh.Repo()), r.gh.Token)
	if err == nil {
		err = clone.FetchCommit(ctx, r.tip)
	}
	if err != nil {
		return false, err
	}
	tree, err := clone.Tree(r.tip)
	if err != nil {
		return false, err
	}
	files, err := fs.ReadDir(tree, ".")
	return slices.ContainsFunc(files, func(file fs.DirEntry) bool { return fleet.IsManifest(file.Name()) }), err
}

// surveyPulls reads the page of those last updated, where a lost push shows, and one of the other pages in turn.
func (r surveyed) surveyPulls(ctx context.Context, purpose string, look func(context.Context, github.Head) error) error {
	turn := key(purpose, r.origin.Repo, "")
	heads, next, err := r.gh.OpenHeads(ctx, 1)
	if err == nil && next != 0 {
		var older []github.Head
		older, r.nextPage[turn], err = r.gh.OpenHeads(ctx, max(next, r.nextPage[turn]))
		heads = append(heads, older...)
	}
	for _, head := range heads {
		if err := look(ctx, head); err != nil {
			return err
		}
	}
	return err
}

func (r surveyed) surveyHead(ctx context.Context, head github.Head) error {
	planned := fmt.Sprintf("%s plan %d %s", r.origin.Repo, head.Number, head.Commit)
	asked := planned + " " + today()
	if noted, err := r.noted(ctx, planned, asked); err != nil || noted {
		return err
	}
	check, err := r.gh.LatestCheck(ctx, gitops.PlanCheck, head.Commit)
	switch {
	case err != nil:
	case check.ID != 0:
		_, err = r.once(ctx, planned)
	default:
		_, err = r.once(ctx, asked, flow.PlanPull{Origin: r.origin, Number: head.Number, Refresh: true})
	}
	return err
}
