package github

import (
	"context"
	"strings"

	gh "github.com/google/go-github/v62/github"
)

// AddToIssue comments on clawup's open issue of a kind, or opens one with this title. Anyone can paste the marker, so the author must match too.
func (c *Client) AddToIssue(ctx context.Context, kind, title, text string) error {
	c = c.with(c.Repo(), &writeIssues)
	login, err := c.login(ctx)
	if err != nil {
		return err
	}
	for issue, err := range paged(func(page gh.ListOptions) ([]*gh.Issue, *gh.Response, error) {
		return c.sdk.Issues.ListByRepo(ctx, c.owner, c.name, &gh.IssueListByRepoOptions{State: "open", Creator: login, ListOptions: page})
	}) {
		if err != nil {
			return doing("listing the open issues", err)
		}
		if its, _ := unmarked(issue.GetBody()); its == kind && strings.EqualFold(issue.GetUser().GetLogin(), login) {
			_, _, err := c.sdk.Issues.CreateComment(ctx, c.owner, c.name, issue.GetNumber(), &gh.IssueComment{Body: &text})
			return doing("commenting on the issue", err)
		}
	}
	_, _, err = c.sdk.Issues.Create(ctx, c.owner, c.name, &gh.IssueRequest{Title: &title, Body: new(marked(kind, text))})
	return doing("opening an issue", err)
}
