package command

import (
	"context"
	"fmt"
	"slices"

	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/source"
)

const revertByHand = "To do it by hand, use `git revert`, or the Revert button of this pull request."

var rollback = command{
	name:    "rollback",
	summary: "Opens a pull request that reverts this merged one.",
	doing:   "Working out the revert.",
	run:     rollBack,
}

func rollBack(ctx context.Context, c *call) (reply, error) {
	branch := c.pull.Repo.DefaultBranch
	if c.pull.MergedAs == "" || c.pull.BaseBranch != branch {
		return say("This pull request is not merged into %s, so there is nothing to roll back. Comment on the one that made the change.", markdown.Code(branch))
	}
	tip, err := c.gh.Tip(ctx, branch)
	if err != nil {
		return reply{}, later(err)
	}
	var r revert
	if r.now, err = c.tree(ctx, tip); err != nil {
		return reply{}, err
	}
	if r.after, err = c.tree(ctx, c.pull.MergedAs); err != nil {
		return reply{}, err
	}
	if r.before, err = c.beforeMerge(ctx); err != nil {
		return reply{}, err
	} else if r.before == nil {
		return say("❌ This pull request was merged outside GitHub, and clawup cannot tell which commits it brought. %s", revertByHand)
	}
	files, conflicts, err := r.files()
	switch {
	case err != nil:
		return reply{}, err
	case len(conflicts) > 0:
		return say("❌ Nothing was opened, because the revert does not apply cleanly to %s. Roll back what changed there later first. %s",
			names(conflicts), revertByHand)
	case len(files) == 0:
		return say("%s no longer has what this pull request changed, so there is nothing to roll back.", markdown.Code(branch))
	}
	return c.propose(ctx, change{
		parent: tip, files: files, byHand: revertByHand, title: fmt.Sprintf("Revert #%d", c.job.Number),
		body: fmt.Sprintf("It reverts #%d (%s), and keeps all that was merged later. No agent's memory is rewound.",
			c.job.Number, markdown.Text(markdown.Cut(c.pull.Title, 200))),
	})
}

// beforeMerge returns the base as it was just before the merge, or nil if that cannot be told.
func (c *call) beforeMerge(ctx context.Context) (*source.Tree, error) {
	clone, err := c.Repos.Clone(c.gh)
	if err != nil {
		return nil, err
	}
	for commit, count := c.pull.MergedAs, 1; ; count++ {
		parents, err := clone.Parents(commit)
		merge := len(parents) > 1
		// A merge of anything but this head also brought the commits of others, which must stay.
		if err != nil || len(parents) == 0 || merge && (count > 1 || !slices.Equal(parents[1:], []string{c.pull.Head})) {
			return nil, err
		}
		if commit = parents[0]; merge || count >= c.pull.Commits {
			return clone.Tree(commit)
		}
		// A rebase leaves several commits and a squash one. Only GitHub knows whose the next is.
		pulls, err := c.gh.MergedPulls(ctx, commit, c.pull.BaseBranch)
		if err != nil {
			return nil, later(err)
		}
		if !slices.Contains(pulls, c.job.Number) {
			return clone.Tree(commit)
		}
	}
}
