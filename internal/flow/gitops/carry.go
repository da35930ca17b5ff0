package gitops

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/source"
)

// carryOver gives a commit that changes only task files the outcome of the last apply, and reports whether it has.
// Agents make many such commits, and each would otherwise visit every host, and try a failed deploy again.
func (b *board) carryOver(ctx context.Context, tree *source.Tree) (bool, error) {
	folder := fleet.TaskFolder(tree)
	if folder == "" || !b.known || b.resumed || b.check.ID != 0 && !(Standing{b.check}).Ended() {
		return false, nil
	}
	for commit, left := b.commit, lookBack; left > 0; left-- {
		parents, _ := b.clone.Parents(commit) // in doubt, apply
		if len(parents) == 0 {
			break
		}
		commit = parents[0]
		if earlier, _ := b.clone.Tree(commit); earlier == nil || !sameBut(folder, tree, earlier) {
			break
		}
		last, err := StandingOf(ctx, b.gh, commit)
		switch {
		case err != nil:
			return false, err
		case last.ID == 0:
			continue
		case !last.Ended() || b.check.ID != 0:
			return last.Ended(), nil
		}
		check := github.Check{Name: ApplyCheck, Commit: b.commit, Conclusion: last.Conclusion, Title: "Only tickets changed", Summary: "There is nothing to deploy."}
		if last.Failed() {
			check.ExternalID, check.Title, check.Summary = last.ExternalID, last.Title, last.Summary
		}
		return true, b.gh.PostCheck(ctx, &check)
	}
	return false, nil
}

// onlyTickets reports whether a push is known to have changed only task files, and so no plan.
// A workflow cannot go by that, since it may have taken the place of one for an earlier push.
func (f *Flow) onlyTickets(ctx context.Context, gh *github.Client, push flow.RefreshPlans) bool {
	if f.InWorkflow || strings.Trim(push.Before, "0") == "" {
		return false
	}
	clone, err := f.Clone(gh)
	if err != nil {
		return false
	}
	after, err := fetchTree(ctx, clone, push.After)
	if err != nil {
		return false
	}
	before, _ := clone.Tree(push.Before)
	folder := fleet.TaskFolder(after)
	return folder != "" && before != nil && sameBut(folder, before, after)
}

// sameBut reports whether two trees are equal outside a folder.
func sameBut(folder string, a, b *source.Tree) bool {
	for ; folder != "."; folder = path.Dir(folder) {
		if !slices.Equal(beside(folder, a), beside(folder, b)) {
			return false
		}
	}
	return true
}

// beside describes all else in a folder's parent.
func beside(folder string, tree *source.Tree) (found []string) {
	entries, _ := fs.ReadDir(tree, path.Dir(folder)) // one that is missing holds nothing
	for _, e := range entries {
		name := path.Join(path.Dir(folder), e.Name())
		if info, err := e.Info(); err != nil {
			found = append(found, err.Error())
		} else if digest, _ := tree.Digest(name); name != folder || !e.IsDir() {
			found = append(found, name, digest, info.Mode().String())
		}
	}
	return found
}
