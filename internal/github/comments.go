package github

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"time"

	gh "github.com/google/go-github/v62/github"
)

// MaxText is the most bytes that a comment or a check run's summary can hold.
const MaxText = 65535

// Comment is the one comment of its kind that clawup keeps on a pull request.
type Comment struct {
	pull    int
	kind    string
	id      int64
	Text    string    // without the marker
	Written time.Time // when it last changed, on GitHub's clock
}

// Exists reports whether the comment has been posted.
func (c *Comment) Exists() bool { return c.id != 0 }

// Room is the most bytes of text that the comment can hold.
func (c *Comment) Room() int { return RoomAfter(c.kind) }

// Kind is that of the comment's marker.
func (c *Comment) Kind() string { return c.kind }

// Link is the address of a comment that has been posted.
func (c *Client) Link(comment *Comment) string {
	return fmt.Sprintf("%s/%s/pull/%d#issuecomment-%d", c.Server, c.Repo(), comment.pull, comment.id)
}

// Comment finds the comment of a kind, or prepares it if there is none.
func (c *Client) Comment(ctx context.Context, pull int, kind string) (*Comment, error) {
	for comment, err := range c.own(ctx, pull) {
		if err != nil || comment.kind == kind {
			return comment, err
		}
	}
	return Thread{pull: pull}.Comment(kind), nil
}

// Thread is all of clawup's comments on a pull request.
type Thread struct {
	pull     int
	Comments []*Comment
}

// Thread reads them.
func (c *Client) Thread(ctx context.Context, pull int) (Thread, error) {
	thread := Thread{pull: pull}
	for comment, err := range c.own(ctx, pull) {
		if err != nil {
			return thread, err
		}
		thread.Comments = append(thread.Comments, comment)
	}
	return thread, nil
}

// Comment picks the comment of a kind, or prepares it if there is none.
func (t Thread) Comment(kind string) *Comment {
	for _, comment := range t.Comments {
		if comment.kind == kind {
			return comment
		}
	}
	return &Comment{pull: t.pull, kind: kind}
}

// own yields clawup's comments, oldest first. Anyone can paste a marker, so the author must match too.
func (c *Client) own(ctx context.Context, pull int) iter.Seq2[*Comment, error] {
	return func(yield func(*Comment, error) bool) {
		for found, err := range paged(func(page gh.ListOptions) ([]*gh.IssueComment, *gh.Response, error) {
			return c.sdk.Issues.ListComments(ctx, c.owner, c.name, pull, &gh.IssueListCommentsOptions{ListOptions: page})
		}) {
			if err != nil {
				yield(nil, fmt.Errorf("reading the comments of #%d: %w", pull, err))
				return
			}
			kind, text := unmarked(found.GetBody())
			if kind == "" {
				continue
			}
			login, err := c.login(ctx)
			if err != nil {
				yield(nil, err)
				return
			}
			comment := &Comment{pull: pull, kind: kind, id: found.GetID(), Text: text, Written: found.GetUpdatedAt().Time}
			if strings.EqualFold(found.GetUser().GetLogin(), login) && !yield(comment, nil) {
				return
			}
		}
	}
}

// Acknowledge puts 👀 on someone's comment. Doing so again adds nothing.
func (c *Client) Acknowledge(ctx context.Context, comment int64) error {
	_, _, err := c.sdk.Reactions.CreateIssueCommentReaction(ctx, c.owner, c.name, comment, "eyes")
	return doing("reacting to a comment", err)
}

// Write makes the comment say text, and calls nothing if it does already.
// After an error, find the comment again before the next Write: it may have been posted all the same.
func (c *Client) Write(ctx context.Context, comment *Comment, text string) error {
	text = strings.TrimSpace(text)
	if comment.Exists() && comment.Text == text {
		return nil
	}
	body := &gh.IssueComment{Body: new(marked(comment.kind, text))}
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
	comment.id, comment.Text, comment.Written = posted.GetID(), text, posted.GetUpdatedAt().Time
	return nil
}
