package github

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v62/github"
)

// Ticket is an issue, with all that a task system needs of it.
type Ticket struct {
	ID                 int64
	Number             int
	Repo               string // owner/name
	URL, Title, Body   string
	Author             string
	Labels, Assignees  []string
	Closed, NotPlanned bool
	Silent             bool // it is known to have no comment
	Created            time.Time
}

// TicketComment is anyone's comment on an issue.
type TicketComment struct {
	ID           int64
	Author, Body string
	Created      time.Time
}

func ticketOf(i *gh.Issue) Ticket {
	_, repo, _ := strings.Cut(i.GetRepositoryURL(), "/repos/")
	t := Ticket{
		ID: i.GetID(), Number: i.GetNumber(), Repo: repo, URL: i.GetHTMLURL(), Title: i.GetTitle(), Body: i.GetBody(), Author: i.GetUser().GetLogin(),
		Closed: i.GetState() == "closed", NotPlanned: i.GetStateReason() == "not_planned" || i.GetStateReason() == "duplicate", Created: i.GetCreatedAt().Time,
		Silent: i.Comments != nil && *i.Comments == 0,
	}
	for _, label := range i.Labels {
		t.Labels = append(t.Labels, label.GetName())
	}
	for _, user := range i.Assignees {
		t.Assignees = append(t.Assignees, user.GetLogin())
	}
	return t
}

// onIssues makes a call under the repo's /issues.
func (c *Client) onIssues(ctx context.Context, method, path string, body, into any) (*gh.Response, error) {
	return call(ctx, c.with(c.Repo(), &writeIssues).sdk, method, "repos/"+c.Repo()+"/issues"+path, body, into)
}

// issueList yields a list whose path ends in ? or &. If now is not nil, it gets the time of the first reply on GitHub's clock.
func issueList[T any](ctx context.Context, c *Client, path string, now *time.Time) iter.Seq2[T, error] {
	return paged(func(page gh.ListOptions) (items []T, _ *gh.Response, _ error) {
		resp, err := c.onIssues(ctx, http.MethodGet, fmt.Sprintf("%sper_page=%d&page=%d", path, page.PerPage, page.Page), nil, &items)
		if err == nil && now != nil && now.IsZero() {
			told, _ := http.ParseTime(resp.Header.Get("Date"))
			*now = cmp.Or(told, time.Now())
		}
		return items, resp, err
	})
}

func (c *Client) tickets(ctx context.Context, path string, most int) (tickets []Ticket, now time.Time, _ error) {
	for issue, err := range issueList[*gh.Issue](ctx, c, path, &now) {
		if err != nil {
			return nil, now, err
		}
		if !issue.IsPullRequest() {
			tickets = append(tickets, ticketOf(issue))
		}
		if most--; most == 0 {
			break
		}
	}
	return tickets, now, nil
}

// Tickets returns the issues that have changed since a time, or for the zero time the open ones, and the time now on GitHub's clock.
// They are in the order of their creation, so that an edit meanwhile pushes none off its page.
func (c *Client) Tickets(ctx context.Context, since time.Time) ([]Ticket, time.Time, error) {
	path := "?sort=created&direction=asc&"
	if !since.IsZero() {
		path += "state=all&since=" + since.UTC().Format(time.RFC3339) + "&"
	}
	return c.tickets(ctx, path, -1)
}

// TicketsBy returns the last issues that a user has opened. The search API would be quicker, but lags behind.
func (c *Client) TicketsBy(ctx context.Context, login string, most int) ([]Ticket, error) {
	tickets, _, err := c.tickets(ctx, "?state=all&creator="+url.QueryEscape(login)+"&", most)
	return tickets, err
}

// Ticket returns ErrGone also for a pull request, and for an issue that has been deleted or transferred.
func (c *Client) Ticket(ctx context.Context, number int) (Ticket, error) {
	var issue gh.Issue
	_, err := c.onIssues(ctx, http.MethodGet, fmt.Sprintf("/%d", number), nil, &issue)
	if code := status(err); code == http.StatusNotFound || code == http.StatusGone || err == nil && (issue.IsPullRequest() || issue.GetNumber() != number) {
		return Ticket{}, ErrGone
	}
	return ticketOf(&issue), err
}

// ParentTicket returns the issue of which this is a sub-issue, or the zero Ticket.
func (c *Client) ParentTicket(ctx context.Context, number int) (Ticket, error) {
	var issue gh.Issue
	_, err := c.onIssues(ctx, http.MethodGet, fmt.Sprintf("/%d/parent", number), nil, &issue)
	if status(err) == http.StatusNotFound {
		return Ticket{}, nil
	}
	return ticketOf(&issue), err
}

// Blockers returns the issues that block one. An Enterprise Server that does not know of blocking has none.
func (c *Client) Blockers(ctx context.Context, number int) ([]Ticket, error) {
	tickets, _, err := c.tickets(ctx, fmt.Sprintf("/%d/dependencies/blocked_by?", number), -1)
	if status(err) == http.StatusNotFound {
		return nil, nil
	}
	return tickets, err
}

// TicketComments returns an issue's comments, oldest first.
func (c *Client) TicketComments(ctx context.Context, number int) (comments []TicketComment, _ error) {
	for comment, err := range issueList[*gh.IssueComment](ctx, c, fmt.Sprintf("/%d/comments?", number), nil) {
		if err != nil {
			return nil, err
		}
		comments = append(comments, TicketComment{comment.GetID(), comment.GetUser().GetLogin(), comment.GetBody(), comment.GetCreatedAt().Time})
	}
	return comments, nil
}

// OpenTicket opens an issue. GitHub makes the labels that the repo lacks.
func (c *Client) OpenTicket(ctx context.Context, title, body string, labels []string) (Ticket, error) {
	var issue gh.Issue
	_, err := c.onIssues(ctx, http.MethodPost, "", gh.IssueRequest{Title: &title, Body: &body, Labels: new(append([]string{}, labels...))}, &issue)
	return ticketOf(&issue), err
}

// TicketEditor changes one issue, with one call for each method.
type TicketEditor struct {
	send func(method, path string, body, into any) error
}

// EditTicket makes no call yet.
func (c *Client) EditTicket(ctx context.Context, number int) TicketEditor {
	return TicketEditor{func(method, path string, body, into any) error {
		_, err := c.onIssues(ctx, method, fmt.Sprintf("/%d%s", number, path), body, into)
		return err
	}}
}

// SetTitle replaces the title.
func (e TicketEditor) SetTitle(title string) error {
	return e.send(http.MethodPatch, "", gh.IssueRequest{Title: &title}, nil)
}

// SetBody replaces the description.
func (e TicketEditor) SetBody(body string) error {
	return e.send(http.MethodPatch, "", gh.IssueRequest{Body: &body}, nil)
}

// SetClosed closes or reopens the issue.
func (e TicketEditor) SetClosed(closed, notPlanned bool) error {
	state, reason := "open", "reopened"
	if closed && notPlanned {
		state, reason = "closed", "not_planned"
	} else if closed {
		state, reason = "closed", "completed"
	}
	return e.send(http.MethodPatch, "", gh.IssueRequest{State: &state, StateReason: &reason}, nil)
}

// Comment adds a comment.
func (e TicketEditor) Comment(body string) error {
	return e.send(http.MethodPost, "/comments", gh.IssueComment{Body: &body}, nil)
}

// AddLabel keeps the other labels.
func (e TicketEditor) AddLabel(name string) error {
	return e.send(http.MethodPost, "/labels", gh.IssueRequest{Labels: &[]string{name}}, nil)
}

// DropLabel keeps the other labels.
func (e TicketEditor) DropLabel(name string) error {
	return e.send(http.MethodDelete, "/labels/"+url.PathEscape(name), nil, nil)
}

// AddAssignee reports whether the user is assigned now: GitHub passes over one who cannot be, and says nothing.
func (e TicketEditor) AddAssignee(login string) (bool, error) {
	var issue gh.Issue
	err := e.send(http.MethodPost, "/assignees", gh.IssueRequest{Assignees: &[]string{login}}, &issue)
	return slices.ContainsFunc(issue.Assignees, func(u *gh.User) bool { return strings.EqualFold(u.GetLogin(), login) }), err
}

// DropAssignee keeps the other assignees.
func (e TicketEditor) DropAssignee(login string) error {
	return e.send(http.MethodDelete, "/assignees", gh.IssueRequest{Assignees: &[]string{login}}, nil)
}

// AddChild makes another issue a sub-issue of this one.
func (e TicketEditor) AddChild(child Ticket) error {
	return e.send(http.MethodPost, "/sub_issues", map[string]int64{"sub_issue_id": child.ID}, nil)
}

// AddBlocker has this issue wait for another.
func (e TicketEditor) AddBlocker(blocker Ticket) error {
	return e.send(http.MethodPost, "/dependencies/blocked_by", map[string]int64{"issue_id": blocker.ID}, nil)
}
