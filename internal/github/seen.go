package github

import (
	"context"
	"net/url"
	"time"
)

// HeadSince returns a pull request's head if GitHub's own clock shows that it was the head at a time already, and otherwise "".
// A commit's dates show nothing, since its author sets them.
func (c *Client) HeadSince(ctx context.Context, number int, at time.Time) (string, error) {
	p, err := c.readPull(ctx, number)
	if err != nil {
		return "", err
	}
	head := p.GetHead()
	if p.UpdatedAt != nil && !p.UpdatedAt.After(at) {
		return head.GetSHA(), nil
	}
	// Something has happened since, which need not have been a push.
	holder := head.GetRepo().GetFullName()
	if !IsRepoName(holder) {
		return "", nil
	}
	var moves []struct {
		After     string
		Timestamp time.Time
	}
	_, err = newClient(c.Endpoints, holder, c.tokens).get(ctx, "activity?per_page=1&ref="+url.QueryEscape("refs/heads/"+head.GetRef()), &moves)
	if err != nil && !IsRefusal(err) { // a private fork is out of reach
		return "", doing("reading the pushes to "+holder, err)
	}
	if len(moves) > 0 && moves[0].After == head.GetSHA() && moves[0].Timestamp.Before(at) {
		return head.GetSHA(), nil
	}
	return "", nil
}
