package github

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

const maxCommentLength = 65536

// Comment is a comment on a pull request.
type Comment struct {
	ID           int64
	Author, Body string
	ByApp        bool
	Edits        int
	Reactions    []string // each as "login content"

	created, updated time.Time
}

// Comment has a person comment.
func (p *Pull) Comment(user, body string) Comment {
	defer p.repo.server.write()()
	c := p.addComment(user, body)
	p.raiseComment("created", c)
	return *c
}

// EditComment has a comment's author change it.
func (p *Pull) EditComment(id int64, body string) {
	defer p.repo.server.write()()
	c := find(p.comments, func(c *Comment) bool { return c.ID == id })
	c.Body, c.updated = body, p.repo.server.now()
	c.Edits++
	p.raiseComment("edited", c)
}

// Comments lists the comments, oldest first.
func (p *Pull) Comments() []Comment {
	defer p.repo.server.read()()
	return copies(p.comments)
}

// WaitComment waits for a comment by the App that contains text.
func (p *Pull) WaitComment(ctx context.Context, text string) (Comment, error) {
	var found Comment
	err := p.repo.server.Wait(ctx, func() bool {
		for _, c := range p.Comments() {
			if c.ByApp && strings.Contains(c.Body, text) {
				found = c
			}
		}
		return found.ID != 0
	})
	if err != nil {
		return found, fmt.Errorf("waiting for a comment with %q on pull request %d: %w", text, p.Number, err)
	}
	return found, nil
}

func (p *Pull) addComment(user, body string) *Comment {
	s := p.repo.server
	c := &Comment{ID: s.nextID(), Author: user, Body: body, ByApp: user == s.bot(), created: s.now(), updated: s.now()}
	p.comments, p.updated = append(p.comments, c), c.created
	return c
}

func (r *Repo) listComments(q *request) response {
	p := r.pullOf(q)
	if p == nil {
		return notFound
	}
	return paged(q, p.comments, p.commentJSON)
}

// withCommentBody calls use if the request has a body that GitHub takes.
func withCommentBody(q *request, use func(body string) response) response {
	var in struct {
		Body string `json:"body"`
	}
	switch {
	case !q.decode(&in):
		return badJSON
	case strings.TrimSpace(in.Body) == "":
		return invalid("Body cannot be blank")
	case utf8.RuneCountInString(in.Body) > maxCommentLength:
		return invalid("Body is too long (maximum is %d characters)", maxCommentLength)
	}
	return use(in.Body)
}

func (r *Repo) createComment(q *request) response {
	p := r.pullOf(q)
	if p == nil {
		return notFound
	}
	return withCommentBody(q, func(body string) response { return created(p.commentJSON(p.addComment(q.token.user, body))) })
}

func (r *Repo) editComment(q *request) response {
	for _, p := range r.pulls {
		c := find(p.comments, func(c *Comment) bool { return c.ID == q.number("id") })
		if c == nil {
			continue
		}
		// Whoever can write can edit anyone's comment, so GitHub does not save a client from picking the wrong one.
		if c.Author != q.token.user && !q.token.rightTo(r, "pull_requests").allows(Write) {
			return refuse(http.StatusForbidden, "")
		}
		return withCommentBody(q, func(body string) response {
			c.Body, c.updated = body, r.server.now()
			c.Edits++
			return ok(p.commentJSON(c))
		})
	}
	return notFound
}

func (r *Repo) react(q *request) response {
	var in struct {
		Content string `json:"content"`
	}
	if !q.decode(&in) {
		return badJSON
	}
	if !slices.Contains([]string{"+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"}, in.Content) {
		return invalid("Validation Failed")
	}
	for _, p := range r.pulls {
		if c := find(p.comments, func(c *Comment) bool { return c.ID == q.number("id") }); c != nil {
			reaction := q.token.user + " " + in.Content
			if slices.Contains(c.Reactions, reaction) {
				return ok(in)
			}
			c.Reactions = append(c.Reactions, reaction)
			return created(in)
		}
	}
	return notFound
}

func (c *Comment) node() node {
	n := node{
		"__typename": "IssueComment", "fullDatabaseId": fmt.Sprint(c.ID), "author": actorNode(c.Author), "body": c.Body,
		"createdAt": c.created, "lastEditedAt": nil,
	}
	if c.Edits > 0 {
		n["lastEditedAt"] = c.updated
	}
	return n
}
