package gitops

import (
	"context"
	"errors"
	"slices"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/preview"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/source"
)

// Merged loads what merging a head into the base's tip would make of the fleet, as a plan does, or else says why not.
// If the result has errors, the error is a *controller.InvalidError.
func (f *Flow) Merged(ctx context.Context, gh *github.Client, number int, pull github.Pull, base, head string) (_ preview.Fleet, whyNot string, err error) {
	p := &pullPlan{Flow: f, gh: gh, pull: pull}
	p.job.Number = number
	if p.clone, err = f.Clone(gh); err != nil {
		return preview.Fleet{}, "", err
	}
	merged, whyNot, err := p.merged(ctx, base, head)
	switch {
	case errors.Is(err, errConflict) || errors.Is(err, source.ErrUnrelated):
		whyNot, err = "this pull request has a conflict with its base, which must be resolved first", nil
	case errors.Is(err, errMoved):
		whyNot, err = "this pull request or its base has changed since your comment: write the command again", nil
	}
	return merged, whyNot, err
}

func (p *pullPlan) merged(ctx context.Context, base, head string) (_ preview.Fleet, whyNot string, _ error) {
	baseTree, err := fetchTree(ctx, p.clone, base)
	if err == nil {
		_, err = fetchTree(ctx, p.clone, head)
	}
	if err != nil {
		return preview.Fleet{}, "", err
	}
	merged, err := p.clone.Merge(base, head)
	if err != nil {
		return preview.Fleet{}, "", err
	}
	gate := newGate(p.remotes(p.gh, p.pull.Repo), baseTree, func() (bool, error) {
		plan, err := p.gh.LatestCheck(ctx, PlanCheck, head)
		if tag := parseTag(plan.ExternalID); err != nil || tag.pull == p.job.Number && tag.allowed {
			return err == nil, err
		}
		return p.gh.CanWrite(ctx, p.pull.Author)
	})
	files, releases, problems := release.Load(ctx, fleet.Tree{FS: merged.Tree, Remotes: gate}, p.Controller.Identities)
	if slices.ContainsFunc(merged.Contested, files.Reads) {
		tree, err := p.testMerge(ctx, base, head)
		if err != nil {
			return preview.Fleet{}, "", err
		}
		gate.withheld.Store(false)
		files, releases, problems = release.Load(ctx, fleet.Tree{FS: tree, Remotes: gate}, p.Controller.Identities)
	}
	if gate.withheld.Load() {
		return preview.Fleet{}, "this pull request adds a remote source, and its author has no write access: allow that with `/clawup plan` first", nil
	} else if problems.Failed() {
		return preview.Fleet{}, "", &controller.InvalidError{Problems: problems}
	}
	return preview.Fleet{Files: files, Releases: releases}, "", nil
}
