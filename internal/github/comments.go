package github

import (
	"context"
	"fmt"
	"strings"

	gh "github.com/google/go-github/v62/github"
)

// MaxText is the most bytes that a comment or a check run's summary can hold.
const MaxText = 65535

// Comment is the one comment of its kind that clawup keeps on a pull request.
type Comment struct {
	pull   int
	marker string
	id     int64
	Text   string // without the marker
}

// Exists reports whether the comment has been posted.
func (c *Comment) Exists() bool { return c.id != 0 }

// Room is the most bytes of text that the comment can hold.
func (c *Comment) Room() int { return MaxText - len(c.marker) - len("\n") }

// Comment finds the comment of a kind, or prepares it if there is none. Anyone can paste the marker, so the author must match too.
func (c *Client) Comment(ctx context.Context, pull int, kind string) (*Comment, error) {
	comment := &Comment{pull: pull, marker: marker(kind)}
	for found, err := range paged(func(page gh.ListOptions) ([]*gh.IssueComment, *gh.Response, error) {
		return c.sdk.Issues.ListComments(ctx, c.owner, c.name, pull, &gh.IssueListCommentsOptions{ListOptions: page})
	}) {
		if err != nil {
			return nil, fmt.Errorf("reading the comments of #%d: %w", pull, err)
		}
		text, marked := strings.CutPrefix(found.GetBody(), comment.marker)
		if !marked {
			continue
		}
		login, err := c.login(ctx)
		if err != nil {
			return nil, err
		}
		if strings.EqualFold(found.GetUser().GetLogin(), login) {
			comment.id, comment.Text = found.GetID(), strings.TrimSpace(text)
			break
		}
	}
	return comment, nil
}

// Write makes the comment say text, and calls nothing if it does already.
// After an error, find the comment again before the next Write: it may have been posted all the same.
func (c *Client) Write(ctx context.Context, comment *Comment, text string) error {
	text = strings.TrimSpace(text)
	if comment.Exists() && comment.Text == text {
		return nil
	}
	body := &gh.IssueComment{Body: new(comment.marker + "\n" + text)}
	var posted *gh.IssueComment
	var err error
	if comment.Exists() {
		posted, _, err = c.sdk.Issues.EditComment(ctx, c.owner, c.name, comment.id, body)
	}
	if !comment.Exists() || IsNotFound(err) {
		posted, _, err = c.sdk.Issues.CreateComment(ctx, c.owner, c.name, comment.pull, body)
	}
	if err != nil {
		return fmt.Errorf("commenting on #%d: %w", comment.pull, err)
	}
	comment.id, comment.Text = posted.GetID(), text
	return nil
}
