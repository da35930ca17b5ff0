package github

import (
	"context"
	"net/http"
	"strings"

	gh "github.com/google/go-github/v62/github"
)

// Opening is a pull request to open, from a branch that is pushed.
type Opening struct {
	Branch, Base string
	Title, Body  string
	Draft        bool
}

// PullOfBranch returns the number of a branch's newest pull request, open or not, or else zero.
func (c *Client) PullOfBranch(ctx context.Context, branch string) (int, error) {
	numbers, err := pullNumbers(func(page gh.ListOptions) ([]*gh.PullRequest, *gh.Response, error) {
		return c.sdk.PullRequests.List(ctx, c.owner, c.name, &gh.PullRequestListOptions{State: "all", Head: c.owner + ":" + branch, ListOptions: page})
	}, func(*gh.PullRequest) bool { return true })
	if len(numbers) == 0 {
		return 0, err
	}
	return numbers[0], nil
}

// OpenPull opens a pull request and returns its number. Ask PullOfBranch first, in case an earlier try got through.
func (c *Client) OpenPull(ctx context.Context, o Opening) (int, error) {
	pull, _, err := c.sdk.PullRequests.Create(ctx, c.owner, c.name, &gh.NewPullRequest{
		Title: new(clip(o.Title, 200)), Body: &o.Body, Head: &o.Branch, Base: &o.Base, Draft: &o.Draft,
	})
	if status(err) == http.StatusForbidden && strings.Contains(err.Error(), "GitHub Actions is not permitted") {
		return 0, ErrNoActionPR
	}
	return pull.GetNumber(), doing("opening a pull request", err)
}
