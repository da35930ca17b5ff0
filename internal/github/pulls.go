package github

import (
	"context"
	"fmt"

	gh "github.com/google/go-github/v62/github"
)

// Pull is a pull request as it is now. Its texts are as their authors wrote them.
type Pull struct {
	Number           int
	URL, Title, Body string
	Open, Draft      bool
	Author           string // a bot's ends in [bot]
	Labels           []string
	Commits          int

	Head, HeadBranch string
	Fork             bool // HeadBranch is not in this repo
	BaseBranch       string
	BaseTip          string // at the last push to the head, and not the merge base
	Repo             Settings

	// Mergeable is nil until GitHub has tried the merge. Reading the pull request makes it try.
	Mergeable *bool
	// MergedAs is the last commit that the merge put on the base. It is empty until then.
	MergedAs string
}

// Pull reads a pull request.
func (c *Client) Pull(ctx context.Context, number int) (Pull, error) {
	p, err := c.readPull(ctx, number)
	if err != nil {
		return Pull{}, err
	}
	head, base := p.GetHead(), p.GetBase()
	pull := Pull{
		Number: number, URL: p.GetHTMLURL(), Title: p.GetTitle(), Body: p.GetBody(),
		Open: p.GetState() == "open", Draft: p.GetDraft(), Author: p.GetUser().GetLogin(), Commits: p.GetCommits(),
		Head: head.GetSHA(), HeadBranch: head.GetRef(),
		// A repo's own fork flag says only that it was once forked from another.
		Fork:       head.GetRepo().GetID() != base.GetRepo().GetID(),
		BaseBranch: base.GetRef(), BaseTip: base.GetSHA(), Repo: settingsOf(base.GetRepo()), Mergeable: p.Mergeable,
	}
	for _, label := range p.Labels {
		pull.Labels = append(pull.Labels, label.GetName())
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

// PullCommits lists the ids of a pull request's commits, oldest first. GitHub lists only the first 250.
func (c *Client) PullCommits(ctx context.Context, pull int) (ids []string, _ error) {
	for commit, err := range paged(func(page gh.ListOptions) ([]*gh.RepositoryCommit, *gh.Response, error) {
		return c.sdk.PullRequests.ListCommits(ctx, c.owner, c.name, pull, &page)
	}) {
		if err != nil {
			return nil, fmt.Errorf("listing the commits of #%d: %w", pull, err)
		}
		ids = append(ids, commit.GetSHA())
	}
	return ids, nil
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
