package github

import (
	"context"
	"fmt"
	"strings"

	gh "github.com/google/go-github/v62/github"
)

// ClaimedKind is that of the remark's marker, whoever wrote it.
func (r Remark) ClaimedKind() string {
	if kind, _ := unmarked(r.Text); !r.Own && kind != "" {
		return kind
	}
	return r.Kind
}

// PushToken returns a token with which Git can push to the repo. An App's is made for this call, since Git cannot renew one.
func (c *Client) PushToken(ctx context.Context) (string, error) {
	tokens := c.with(c.Repo(), &writeContents).tokens
	tokens.refused()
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

// Labeller returns who last put a label on a pull request, or nothing if GitHub does not say.
func (c *Client) Labeller(ctx context.Context, pull int, label string) (login string, _ error) {
	for event, err := range paged(func(page gh.ListOptions) ([]*gh.IssueEvent, *gh.Response, error) {
		return c.sdk.Issues.ListIssueEvents(ctx, c.owner, c.name, pull, &page)
	}) {
		if err != nil {
			return "", fmt.Errorf("reading who labelled #%d: %w", pull, err)
		}
		if event.GetEvent() == "labeled" && strings.EqualFold(event.GetLabel().GetName(), label) {
			login = event.GetActor().GetLogin()
		}
	}
	return login, nil
}
