package file

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/url"
	"slices"

	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/source"
	"github.com/clawup/clawup/internal/tracker"
)

// Config needs all its fields but Agents.
type Config struct {
	Client *github.Client
	Cache  *source.Cache
	Branch string
	Folder string   // from the top of the repo; it need not exist yet
	Agents []string // their names, in lower case
}

// branch keeps the folder on GitHub. A version is a commit.
type branch struct {
	Config
	folder folder
	repo   *source.Repo
}

// New opens a folder on GitHub. It makes no call.
func New(c Config) (tracker.Tracker, error) {
	f, err := folderNamed(c.Folder)
	if err != nil {
		return nil, err
	}
	repo, err := c.Cache.Repo(c.Client.CloneURL(c.Client.Repo()), c.Client.Token)
	if err != nil {
		return nil, err
	}
	return newBoard(&branch{c, f, repo}, f, c.Agents), nil
}

func (b *branch) tip(ctx context.Context) (*snapshot, error) {
	ref := source.BranchRef(b.Branch)
	tips, err := b.repo.Fetch(ctx, ref)
	if err != nil || tips[ref] == "" {
		return nil, cmp.Or(translated(err), tracker.Refuse("%s has no branch %q", b.Client.Repo(), b.Branch))
	}
	return b.at(tips[ref])
}

func (b *branch) at(commit string) (*snapshot, error) {
	tree, err := b.repo.Tree(commit)
	if err != nil {
		return nil, err
	}
	if err := b.folder.check(tree); err != nil {
		return nil, err
	}
	entries, err := tree.ReadDir(string(b.folder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	s := &snapshot{folder: b.folder, version: commit, tree: tree}
	for _, e := range entries {
		if id, ok := idOf(e); ok {
			s.ids = append(s.ids, id)
		}
	}
	slices.Sort(s.ids)
	return s, nil
}

func (b *branch) write(ctx context.Context, s *snapshot, name, text string) error {
	file := github.File{Path: name, Data: text}
	if info, err := s.tree.Lstat(name); err == nil {
		file.Mode = info.Mode()
	}
	// No title or text goes into the message, where GitHub would obey "fixes #1" and "[skip ci]".
	commit := github.Commit{Parent: s.version, Message: "Update " + name, Files: []github.File{file}}
	commit.ParentTree, _ = s.tree.Digest(".")
	_, err := b.Client.Push(ctx, b.Branch, commit)
	return err
}

func (b *branch) blame(err error) error {
	if errors.Is(err, github.ErrBranchMoved) {
		return tracker.Refuse("a rule keeps clawup from pushing to %s: let it, or keep the tickets on another branch", b.Branch)
	}
	return translated(err)
}

func (b *branch) url(name string) string {
	return b.Client.Server + (&url.URL{Path: "/" + b.Client.Repo() + "/blob/" + b.Branch + "/" + name}).EscapedPath()
}

func translated(err error) error {
	if limit, ok := errors.AsType[*github.RateLimitError](err); ok {
		return &tracker.RateLimitError{Service: "GitHub", Until: limit.Until}
	} else if errors.Is(err, source.ErrDenied) || errors.Is(err, github.ErrReadOnly) || github.IsRefusal(err) {
		return tracker.Refuse("%w", err)
	}
	return err
}
