package github

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"

	gh "github.com/google/go-github/v62/github"
)

// A token of its own, so that no other call can push, and an App without this permission can do all else.
var writeContents = gh.InstallationPermissions{Metadata: new("read"), Contents: new("write")}

// Why a change is not written. Their words are fit to publish.
var (
	ErrWorkflow = errors.New("it changes a file in `.github/workflows`, and clawup must not have the permission for that, " +
		"since a workflow can read the repo's secrets")
	ErrReadOnly = errors.New("clawup may not write to this repo: give the App the permission Contents: write, " +
		"or the workflow's job `contents: write`")
	ErrBranchMoved = errors.New("the branch has moved, or a rule protects it")
	ErrNoActionPR  = errors.New("this repo does not let a workflow open a pull request: in Settings > Actions > General, " +
		"tick \"Allow GitHub Actions to create and approve pull requests\"")
)

// File is one file of a Commit.
type File struct {
	Path   string
	Mode   fs.FileMode // only the owner's run bit and fs.ModeSymlink count
	Data   string
	Blob   string // in place of Data: the id of content that the repo has
	Delete bool
}

// Commit is a commit to make.
type Commit struct {
	Parent, ParentTree string // ids
	Message            string
	Files              []File
}

// NewPull is a pull request to open. Its branch is new, and its name is what a retry finds it by.
type NewPull struct {
	Commit       // its message is the title
	Branch, Base string
	Body         string
}

// Propose opens a pull request and returns its number. It does only what an earlier call for this branch left undone.
func (c *Client) Propose(ctx context.Context, p NewPull) (int, error) {
	opened, err := c.PullOfBranch(ctx, p.Branch)
	if err != nil || opened != 0 {
		return opened, err
	}
	if _, err = c.Tip(ctx, p.Branch); IsNotFound(err) {
		_, err = c.commit(ctx, p.Branch, p.Commit, func(w *Client, ref *gh.Reference) error {
			_, _, err := w.sdk.Git.CreateRef(ctx, c.owner, c.name, ref)
			return err
		})
	}
	if err != nil {
		return 0, err
	}
	return c.OpenPull(ctx, Opening{Branch: p.Branch, Base: p.Base, Title: p.Message, Body: p.Body})
}

// Push adds a commit to a branch, never with force, and returns its id.
func (c *Client) Push(ctx context.Context, branch string, commit Commit) (string, error) {
	return c.commit(ctx, branch, commit, func(w *Client, ref *gh.Reference) error {
		_, _, err := w.sdk.Git.UpdateRef(ctx, c.owner, c.name, ref, false)
		if code := status(err); code == http.StatusUnprocessableEntity || code == http.StatusConflict {
			return ErrBranchMoved
		}
		return err
	})
}

func (c *Client) commit(ctx context.Context, branch string, commit Commit, point func(*Client, *gh.Reference) error) (string, error) {
	w := c.with(c.Repo(), &writeContents)
	id, err := w.store(ctx, commit)
	if status(err) == http.StatusForbidden || IsNotFound(err) {
		return "", ErrReadOnly
	} else if err != nil {
		return "", fmt.Errorf("making a commit: %w", err)
	}
	return id, doing("writing branch "+branch, point(w, &gh.Reference{Ref: new("refs/heads/" + branch), Object: &gh.GitObject{SHA: &id}}))
}

func (c *Client) store(ctx context.Context, commit Commit) (string, error) {
	var entries []*gh.TreeEntry
	for _, f := range commit.Files {
		if strings.HasPrefix(strings.ToLower(f.Path), ".github/workflows/") {
			return "", ErrWorkflow
		}
		entry := &gh.TreeEntry{Path: &f.Path, Mode: new(gitMode(f.Mode)), Type: new("blob")}
		switch {
		case f.Delete: // the SDK sends a null id
		case f.Blob != "":
			entry.SHA = &f.Blob
		default: // JSON would mangle what is not UTF-8
			content := base64.StdEncoding.EncodeToString([]byte(f.Data))
			blob, _, err := c.sdk.Git.CreateBlob(ctx, c.owner, c.name, &gh.Blob{Content: &content, Encoding: new("base64")})
			if err != nil {
				return "", err
			}
			entry.SHA = blob.SHA
		}
		entries = append(entries, entry)
	}
	tree, _, err := c.sdk.Git.CreateTree(ctx, c.owner, c.name, commit.ParentTree, entries)
	if err != nil {
		return "", err
	}
	made, _, err := c.sdk.Git.CreateCommit(ctx, c.owner, c.name, &gh.Commit{
		Message: &commit.Message, Tree: tree, Parents: []*gh.Commit{{SHA: &commit.Parent}},
	}, nil)
	return made.GetSHA(), err
}

func gitMode(mode fs.FileMode) string {
	switch {
	case mode&fs.ModeSymlink != 0:
		return "120000"
	case mode&0o100 != 0:
		return "100755"
	}
	return "100644"
}

// PushToken returns a token with which Git can push to the repo. An App's is made for this call, since Git cannot renew one.
func (c *Client) PushToken(ctx context.Context) (string, error) {
	tokens := c.with(c.Repo(), &writeContents).tokens
	tokens.renew()
	token, err := tokens.token(ctx)
	if IsNotFound(err) {
		return "", ErrReadOnly
	}
	return token, err
}

// BranchHolds reports whether a commit is a branch's tip or comes before it. A missing branch holds none.
func (c *Client) BranchHolds(ctx context.Context, branch, commit string) (bool, error) {
	tip, err := c.Tip(ctx, branch)
	holds := tip == commit
	if err == nil && !holds {
		var comparison struct{ Status string }
		_, err = c.get(ctx, fmt.Sprintf("compare/%s...%s?per_page=1", commit, tip), &comparison)
		holds = comparison.Status == "ahead"
	}
	if IsNotFound(err) {
		return false, nil
	}
	return holds, doing("looking for a commit on branch "+branch, err)
}
