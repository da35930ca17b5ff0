package github

import (
	"context"
	"fmt"
	"net/http"

	gh "github.com/google/go-github/v62/github"
)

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
