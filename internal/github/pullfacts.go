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

// PullFacts is all that a review needs to know of a pull request, as it is now. Its texts are as their authors wrote them.
type PullFacts struct {
	Number           int
	URL, Title, Body string
	Open, Draft      bool
	Author           string // a bot's ends in [bot]
	Labels           []string
	Head, HeadBranch string
	Fork             bool   // HeadBranch is not in this repo
	Base, BaseBranch string // Base is the branch's tip at the last push to the head, and not the merge base
	Repo             Settings
}

// PullFacts reads a pull request.
func (c *Client) PullFacts(ctx context.Context, number int) (PullFacts, error) {
	p, err := c.readPull(ctx, number)
	if err != nil {
		return PullFacts{}, err
	}
	head, base := p.GetHead(), p.GetBase()
	facts := PullFacts{
		Number: number, URL: p.GetHTMLURL(), Title: p.GetTitle(), Body: p.GetBody(),
		Open: p.GetState() == "open", Draft: p.GetDraft(), Author: p.GetUser().GetLogin(),
		Head: head.GetSHA(), HeadBranch: head.GetRef(),
		// A repo's own fork flag says only that it was once forked from another.
		Fork: head.GetRepo().GetID() != base.GetRepo().GetID(),
		Base: base.GetSHA(), BaseBranch: base.GetRef(), Repo: settingsOf(base.GetRepo()),
	}
	for _, label := range p.Labels {
		facts.Labels = append(facts.Labels, label.GetName())
	}
	return facts, nil
}

// HasLabel ignores letter case, as GitHub does.
func (p PullFacts) HasLabel(name string) bool {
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

// ClosedIssue is an issue that a pull request closes when it is merged. Its author may have no access to the repo.
type ClosedIssue struct {
	Number                   int
	URL, Author, Title, Body string
}

var readIssues = gh.InstallationPermissions{Metadata: new("read"), PullRequests: new("read"), Issues: new("read")}

const closedIssuesQuery = `query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    id
    pullRequest(number: $number) {
      closingIssuesReferences(first: 100, after: $after) {
        nodes { number url title body author { __typename login } repository { id } }
        pageInfo { hasNextPage endCursor }
      }
    }
  }
}`

// ClosedIssues lists the issues of this repo that a pull request closes.
// Those of other repos are left out: whoever reads the review may have no right to read them.
func (c *Client) ClosedIssues(ctx context.Context, pull int) (issues []ClosedIssue, err error) {
	type issue struct {
		Number           int
		URL, Title, Body string
		Author           actor
		Repository       struct{ ID string }
	}
	c = c.with(c.Repo(), &readIssues)
	var repo string
	nodes, err := allNodes(func(after string) (connection[issue], error) {
		var data struct {
			Repository struct {
				ID          string
				PullRequest struct{ ClosingIssuesReferences connection[issue] }
			}
		}
		err := c.graph(ctx, closedIssuesQuery, variables{Owner: c.owner, Name: c.name, Number: pull, After: after}, &data)
		repo = data.Repository.ID
		return data.Repository.PullRequest.ClosingIssuesReferences, err
	})
	for _, n := range nodes {
		if n.Repository.ID == repo {
			issues = append(issues, ClosedIssue{n.Number, n.URL, n.Author.login(), n.Title, n.Body})
		}
	}
	return issues, doing(fmt.Sprintf("reading the issues that #%d closes", pull), err)
}

// Issue reads an issue of this repo. The error is ErrGone if there is none of this number, or if it is a pull request.
func (c *Client) Issue(ctx context.Context, number int) (ClosedIssue, error) {
	i, _, err := c.with(c.Repo(), &readIssues).sdk.Issues.Get(ctx, c.owner, c.name, number)
	if code := status(err); code == http.StatusNotFound || code == http.StatusGone || err == nil && i.IsPullRequest() {
		err = ErrGone
	}
	return ClosedIssue{number, i.GetHTMLURL(), i.GetUser().GetLogin(), i.GetTitle(), i.GetBody()}, doing(fmt.Sprintf("reading issue #%d", number), err)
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
