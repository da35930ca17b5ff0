package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	gh "github.com/google/go-github/v62/github"
)

// HasLabel ignores letter case, as GitHub does.
func (p Pull) HasLabel(name string) bool {
	return slices.ContainsFunc(p.Labels, func(label string) bool { return strings.EqualFold(label, name) })
}

// MaxLabel is the most characters that a label's name can have.
const MaxLabel = 50

// AddLabel puts a label on a pull request, and makes it if the repo has none of that name. Doing so again changes nothing.
func (c *Client) AddLabel(ctx context.Context, pull int, name string) error {
	_, _, err := c.sdk.Issues.AddLabelsToIssue(ctx, c.owner, c.name, pull, []string{name})
	return doing(fmt.Sprintf("adding the label %s to #%d", name, pull), err)
}

// RemoveLabel takes a label off a pull request, if it has it.
func (c *Client) RemoveLabel(ctx context.Context, pull int, name string) error {
	_, err := c.sdk.Issues.RemoveLabelForIssue(ctx, c.owner, c.name, pull, url.PathEscape(name))
	if status(err) == http.StatusNotFound {
		return nil
	}
	return doing(fmt.Sprintf("removing the label %s from #%d", name, pull), err)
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
