package github

import (
	"context"
	"fmt"

	gh "github.com/google/go-github/v62/github"
)

// Pull is a pull request as it is now.
type Pull struct {
	Open   bool
	Author string
	Head   string // commit
	Base   string // branch
	Repo   Settings
	// Mergeable is nil until GitHub has tried the merge. Reading the pull request makes it try.
	Mergeable *bool

	Title  string
	Branch string // that holds Head; empty if it is in a fork
	// MergedAs is the last commit that the merge put on the base. It is empty until then.
	MergedAs string
	Commits  int
}

// Pull reads a pull request.
func (c *Client) Pull(ctx context.Context, number int) (Pull, error) {
	p, err := c.readPull(ctx, number)
	if err != nil {
		return Pull{}, err
	}
	pull := Pull{
		Open: p.GetState() == "open", Author: p.GetUser().GetLogin(), Head: p.GetHead().GetSHA(),
		Base: p.GetBase().GetRef(), Repo: settingsOf(p.GetBase().GetRepo()), Mergeable: p.Mergeable,
		Title: p.GetTitle(), Commits: p.GetCommits(),
	}
	if p.GetHead().GetRepo().GetID() == p.GetBase().GetRepo().GetID() {
		pull.Branch = p.GetHead().GetRef()
	}
	if p.MergedAt != nil { // before that, it names a test merge
		pull.MergedAs = p.GetMergeCommitSHA()
	}
	return pull, nil
}

func (c *Client) readPull(ctx context.Context, number int) (*gh.PullRequest, error) {
	p, _, err := c.sdk.PullRequests.Get(ctx, c.owner, c.name, number)
	return p, doing(fmt.Sprintf("reading pull request #%d", number), err)
}

// OpenPulls returns the numbers of the open pull requests to a branch.
func (c *Client) OpenPulls(ctx context.Context, base string) ([]int, error) {
	return pullNumbers(func(page gh.ListOptions) ([]*gh.PullRequest, *gh.Response, error) {
		return c.sdk.PullRequests.List(ctx, c.owner, c.name, &gh.PullRequestListOptions{State: "open", Base: base, ListOptions: page})
	}, func(*gh.PullRequest) bool { return true })
}

// MergedPulls returns the numbers of the pull requests that brought a commit to a branch.
func (c *Client) MergedPulls(ctx context.Context, commit, base string) ([]int, error) {
	return pullNumbers(func(page gh.ListOptions) ([]*gh.PullRequest, *gh.Response, error) {
		return c.sdk.PullRequests.ListPullRequestsWithCommit(ctx, c.owner, c.name, commit, &page)
	}, func(p *gh.PullRequest) bool { return p.MergedAt != nil && p.GetBase().GetRef() == base })
}

func pullNumbers(list func(gh.ListOptions) ([]*gh.PullRequest, *gh.Response, error), keep func(*gh.PullRequest) bool) ([]int, error) {
	var numbers []int
	for p, err := range paged(list) {
		if err != nil {
			return nil, doing("listing pull requests", err)
		}
		if keep(p) {
			numbers = append(numbers, p.GetNumber())
		}
	}
	return numbers, nil
}
