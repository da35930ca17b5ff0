package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	gh "github.com/google/go-github/v62/github"
)

// ReviewThread is a conversation about lines of a pull request, or about a whole file.
type ReviewThread struct {
	ID   string
	Path string
	// StartLine and Line are at the head, or at Commit if the thread is Outdated. They are equal for one line, and 0 for a file.
	StartLine, Line    int
	Old                bool // the lines are those of the file before the change
	Outdated, Resolved bool
	Commit, Hunk       string // what the first comment was written on
	Comments           []ThreadComment
}

// ThreadComment is a comment in a ReviewThread.
type ThreadComment struct {
	Remark
	Hidden bool // someone has folded it away, so a reader does not see it
}

const (
	commentsFragment = `
fragment comments on PullRequestReviewCommentConnection {
  nodes { fullDatabaseId url createdAt body isMinimized diffHunk originalCommit { oid } author { __typename login } }
  pageInfo { hasNextPage endCursor }
}`
	// Few threads are long, and GitHub gives up on a query that takes ten seconds.
	threadsQuery = `query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        nodes {
          id path diffSide isOutdated isResolved line startLine originalLine originalStartLine
          comments(first: 20) { ...comments }
        }
        pageInfo { hasNextPage endCursor }
      }
    }
  }
}` + commentsFragment
	threadCommentsQuery = `query($id: ID!, $after: String) {
  node(id: $id) { ... on PullRequestReviewThread { comments(first: 100, after: $after) { ...comments } } }
}` + commentsFragment
	resolveMutation = `mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { isResolved } } }`
)

type threadNode struct {
	ID, Path, DiffSide                               string
	IsOutdated, IsResolved                           bool
	Line, StartLine, OriginalLine, OriginalStartLine int
	Comments                                         connection[commentNode]
}

type commentNode struct {
	ID                  int64 `json:"fullDatabaseId,string"`
	URL, Body, DiffHunk string
	CreatedAt           time.Time
	IsMinimized         bool
	OriginalCommit      struct{ OID string }
	Author              actor
}

// ReviewThreads lists all threads of a pull request, oldest first, each with all of its comments.
func (c *Client) ReviewThreads(ctx context.Context, pull int) ([]ReviewThread, error) {
	threads, err := c.reviewThreads(ctx, pull)
	return threads, doing(fmt.Sprintf("reading the review threads of #%d", pull), err)
}

func (c *Client) reviewThreads(ctx context.Context, pull int) (threads []ReviewThread, err error) {
	login, err := c.login(ctx)
	if err != nil {
		return nil, err
	}
	nodes, err := allNodes(func(after string) (connection[threadNode], error) {
		var data struct {
			Repository struct {
				PullRequest struct{ ReviewThreads connection[threadNode] }
			}
		}
		err := c.graph(ctx, threadsQuery, variables{Owner: c.owner, Name: c.name, Number: pull, After: after}, &data)
		return data.Repository.PullRequest.ReviewThreads, err
	})
	if err != nil {
		return nil, err
	}
	for _, n := range nodes {
		comments, err := n.Comments.rest(func(after string) (connection[commentNode], error) {
			var data struct{ Node threadNode }
			err := c.graph(ctx, threadCommentsQuery, variables{ID: n.ID, After: after}, &data)
			return data.Node.Comments, err
		})
		if err != nil {
			return nil, err
		}
		if len(comments) > 0 {
			threads = append(threads, n.with(comments, login))
		}
	}
	return threads, nil
}

func (n threadNode) with(comments []commentNode, login string) ReviewThread {
	t := ReviewThread{
		ID: n.ID, Path: n.Path, StartLine: cmp.Or(n.StartLine, n.Line), Line: n.Line, Old: n.DiffSide == "LEFT",
		Outdated: n.IsOutdated, Resolved: n.IsResolved, Commit: comments[0].OriginalCommit.OID, Hunk: comments[0].DiffHunk,
	}
	if t.Outdated {
		t.StartLine, t.Line = cmp.Or(n.OriginalStartLine, n.OriginalLine), n.OriginalLine
	}
	for _, c := range comments {
		remark := Remark{ID: c.ID, URL: c.URL, At: c.CreatedAt, Author: c.Author.login(), Text: c.Body}
		t.Comments = append(t.Comments, ThreadComment{remark.seenBy(login), c.IsMinimized})
	}
	return t
}

// Reply adds a comment, with the marker of a kind, to a thread that ReviewThreads has returned.
// After an error, read the thread again before the next try: it may have been posted all the same.
func (c *Client) Reply(ctx context.Context, pull int, t ReviewThread, kind, text string) error {
	path := fmt.Sprintf("repos/%s/pulls/%d/comments/%d/replies", c.Repo(), pull, t.Comments[0].ID)
	_, err := call(ctx, c.sdk, http.MethodPost, path, gh.PullRequestComment{Body: new(marked(kind, text))}, nil)
	if status(err) == http.StatusNotFound {
		err = ErrGone
	}
	return doing(fmt.Sprintf("replying in a review thread of #%d", pull), err)
}

// GitHub lets only a token that could push resolve a thread, so no other call gets this one.
var resolving = gh.InstallationPermissions{Metadata: new("read"), Contents: new("write"), PullRequests: new("write")}

// ResolveThread marks a thread as resolved. Doing so again changes nothing.
func (c *Client) ResolveThread(ctx context.Context, t ReviewThread) error {
	var data struct {
		ResolveReviewThread struct{ Thread threadNode }
	}
	err := c.with(c.Repo(), &resolving).graph(ctx, resolveMutation, variables{ID: t.ID}, &data)
	if err == nil && !data.ResolveReviewThread.Thread.IsResolved {
		err = errors.New("GitHub has left it open")
	}
	return doing("resolving a review thread", err)
}
