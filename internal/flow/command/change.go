package command

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/source"
)

// change is what a command wants in Git.
type change struct {
	parent string // the commit that it builds on
	files  []github.File
	title  string // plain text
	body   string // Markdown
	byHand string // what to do if clawup cannot write it
}

// tree fetches a commit's files.
func (c *call) tree(ctx context.Context, commit string) (*source.Tree, error) {
	clone, err := c.Repos.Clone(c.gh)
	if err != nil {
		return nil, err
	}
	if err := clone.FetchCommit(ctx, commit); err != nil {
		return nil, later(err)
	}
	return clone.Tree(commit)
}

// commitOf gives a file that comes with no mode the one that it has now.
func (c *call) commitOf(ctx context.Context, ch change) (github.Commit, error) {
	tree, err := c.tree(ctx, ch.parent)
	if err != nil {
		return github.Commit{}, err
	}
	commit := github.Commit{Parent: ch.parent, Message: ch.title}
	commit.ParentTree, _ = tree.Digest(".")
	for _, file := range ch.files {
		if info, err := tree.Lstat(file.Path); err == nil && file.Mode == 0 {
			file.Mode = info.Mode().Perm()
		}
		commit.Files = append(commit.Files, file)
	}
	return commit, nil
}

// propose opens a pull request to the default branch, on a branch that is named after the comment.
func (c *call) propose(ctx context.Context, ch change) (reply, error) {
	commit, err := c.commitOf(ctx, ch)
	if err != nil {
		return reply{}, err
	}
	number, err := c.gh.Propose(ctx, github.NewPull{
		Commit: commit, Base: c.pull.Repo.DefaultBranch, Branch: fmt.Sprintf("clawup/%s-%d", strings.Fields(c.job.Words)[0], c.job.Comment),
		Body: fmt.Sprintf("%s\n\nAsked for by %s in #%d.", ch.body, markdown.Text(c.job.By), c.job.Number),
	})
	if err != nil {
		return notWritten(ch, err)
	}
	return say("✅ Opened #%d. Nothing changes until it is merged.\n\n%s", number, ch.body)
}

// cannotPush says why this pull request's branch is not to be written, if that is so.
func (c *call) cannotPush() string {
	switch {
	case c.pull.Fork:
		return "This pull request comes from a fork, to which clawup cannot write."
	case c.pull.HeadBranch == c.pull.Repo.DefaultBranch:
		return "This pull request comes from the default branch, to which clawup never writes."
	}
	return ""
}

// push adds a commit to the branch of this pull request, whose head must be the change's parent. Ask cannotPush first.
func (c *call) push(ctx context.Context, ch change) (reply, error) {
	commit, err := c.commitOf(ctx, ch)
	if err != nil {
		return reply{}, err
	}
	id, err := c.gh.Push(ctx, c.pull.HeadBranch, commit)
	if err != nil {
		return notWritten(ch, err)
	}
	return say("✅ Added commit %s to this pull request.\n\n%s", id, ch.body)
}

func notWritten(ch change, err error) (reply, error) {
	for _, known := range []error{github.ErrWorkflow, github.ErrReadOnly, github.ErrBranchMoved, github.ErrNoActionPR} {
		if errors.Is(err, known) {
			return say("❌ The change was not made, because %s.\n\n%s", known, ch.byHand)
		}
	}
	return reply{}, later(err)
}

// bullets lists plain text, and says how much it left out.
func bullets(lines []string) string {
	var text strings.Builder
	for _, line := range lines[:min(len(lines), maxNames)] {
		text.WriteString("- " + markdown.Text(markdown.Cut(line, 250)) + "\n")
	}
	if left := len(lines) - maxNames; left > 0 {
		fmt.Fprintf(&text, "- …and %d more\n", left)
	}
	return text.String()
}
