// Package github is a repo's issues as a tracker.
//
// An open issue is in the state that its label status:<name> gives, or else in Todo; a closed one is Done or Cancelled.
// The priority is a label such as priority:high. Sub-tickets and blocking are GitHub's own, which an older Enterprise Server refuses.
// An App needs the permission Issues: write. List does not tell of a deleted or transferred issue.
// A repeated Create finds its issue among the last 1,000 that the account has opened.
//
// Webhooks come with the App's others. Of the events issues and issue_comment, the issue's number is the ID to read.
package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/tracker"
)

type board struct {
	*tracker.Accounts[github.Client]
}

// New takes the client of the repo, and the tokens of the agents that have users of their own. It makes no call.
func New(client *github.Client, agents map[string]string) (tracker.Tracker, error) {
	tokens := map[*github.Client]string{}
	accounts, err := tracker.NewAccounts(client, agents, func(token string) *github.Client {
		c := github.NewClient(client.Endpoints, client.Repo(), token, "")
		tokens[c] = token
		return c
	}, func(ctx context.Context, c *github.Client) (string, error) {
		if c == client {
			login, err := c.Login(ctx)
			return login, translated(err)
		}
		login, err := c.LoginOf(ctx, tokens[c])
		if err == nil && login == "" {
			return "", tracker.Refuse("GitHub does not take its token for a user's: give it a new one")
		}
		return login, translated(err)
	})
	if err != nil {
		return nil, err
	}
	return tracker.Checked(board{accounts}), nil
}

// translated puts an error into the tracker's words.
func translated(err error) error {
	if limit, ok := errors.AsType[*github.RateLimitError](err); ok {
		return &tracker.RateLimitError{Service: "GitHub", Until: limit.Until}
	} else if errors.Is(err, github.ErrGone) {
		return tracker.ErrNotFound
	} else if github.IsRefusal(err) {
		return tracker.Refuse("%w", err)
	}
	return err
}

func (b board) issue(ctx context.Context, ticket string) (github.Ticket, error) {
	number, err := strconv.Atoi(strings.TrimPrefix(ticket, "#"))
	if err != nil || number < 1 {
		return github.Ticket{}, tracker.ErrNotFound
	}
	return b.Shared().Ticket(ctx, number)
}

// reading asks once for each author's rights. It serves one call, so that a right that is taken away counts at once.
type reading struct {
	client  *github.Client
	users   tracker.Users
	writers map[string]bool
}

func (b board) reading(ctx context.Context) (reading, error) {
	users, err := b.Users(ctx)
	return reading{b.Shared(), users, map[string]bool{}}, err
}

// own needs the mark too: every workflow of a repo writes as one bot, and may relay anyone's words.
func (r reading) own(login, body string) bool {
	mark, _ := tracker.Unmarked(body)
	return mark != "" && r.users.Ours(login)
}

func (r reading) author(ctx context.Context, login, body string) (_ tracker.Author, err error) {
	own := r.own(login, body)
	if _, asked := r.writers[login]; !asked && !own && login != "" && !strings.HasSuffix(login, "[bot]") {
		r.writers[login], err = r.client.CanWrite(ctx, login)
	}
	return tracker.Author{Name: login, Agent: r.users[login], CanWrite: own || r.writers[login]}, err
}

func (r reading) ticket(i github.Ticket) tracker.Ticket {
	_, text := tracker.Unmarked(i.Body)
	return tracker.Ticket{
		Ref: ref(i, i.Repo), URL: i.URL, Title: i.Title, Description: text, Priority: tracker.PriorityOf(i.Labels), Labels: i.Labels, Created: i.Created,
		Split:    r.own(i.Author, i.Body),
		Assignee: r.users.Assignee(i.Labels, i.Assignees, func(login string) string { return login }),
	}
}

// ref names an issue as seen from a repo.
func ref(i github.Ticket, from string) tracker.Ref {
	r := tracker.Ref{ID: strconv.Itoa(i.Number), Key: fmt.Sprintf("#%d", i.Number), State: stateOf(i)}
	if i.Repo != from {
		r.ID, r.Key = i.Repo+r.Key, i.Repo+r.Key
	}
	return r
}

func stateOf(i github.Ticket) tracker.State {
	switch state := tracker.StateNamed(cmp.Or(tracker.StateLabel.Value(i.Labels), "Todo")); {
	case i.Closed && i.NotPlanned:
		return tracker.StateNamed("Cancelled")
	case i.Closed:
		return tracker.StateNamed("Done")
	case state.Type.Closed(): // it has been reopened, and the label is left over
		return tracker.StateNamed("Todo")
	default:
		return state
	}
}

func (b board) List(ctx context.Context, cursor string) (changes tracker.Changes, _ error) {
	r, err := b.reading(ctx)
	if err != nil {
		return changes, translated(err)
	}
	issues, now, err := b.Shared().Tickets(ctx, tracker.Since(cursor))
	changes.Whole, changes.Cursor = tracker.Since(cursor).IsZero(), tracker.CursorAt(now)
	changes.Silent = map[string]bool{}
	for _, i := range issues {
		t := r.ticket(i)
		changes.Silent[t.ID] = i.Silent
		if t.Assignee.Agent != "" && err == nil {
			t.Author, err = r.author(ctx, i.Author, i.Body)
		}
		changes.Tickets = append(changes.Tickets, t)
	}
	return changes, translated(err)
}

func (b board) Read(ctx context.Context, ticket string) (thread tracker.Thread, err error) {
	defer func() { err = translated(err) }()
	r, err := b.reading(ctx)
	if err != nil {
		return thread, err
	}
	i, err := b.issue(ctx, ticket)
	if err != nil {
		return thread, err
	}
	thread.Ticket, thread.Handles = r.ticket(i), r.users.Handles(func(login string) string { return login })
	var parent github.Ticket
	var blockers []github.Ticket
	var comments []github.TicketComment
	var group errgroup.Group
	group.Go(func() (err error) {
		thread.Author, err = r.author(ctx, i.Author, i.Body)
		return err
	})
	group.Go(func() (err error) {
		parent, err = b.Shared().ParentTicket(ctx, i.Number)
		return err
	})
	group.Go(func() (err error) {
		blockers, err = b.Shared().Blockers(ctx, i.Number)
		return err
	})
	group.Go(func() (err error) {
		comments, err = b.Shared().TicketComments(ctx, i.Number)
		return err
	})
	if err := group.Wait(); err != nil {
		return thread, err
	}
	if parent.Number != 0 {
		thread.Parent = ref(parent, i.Repo).ID
	}
	for _, blocker := range blockers {
		thread.BlockedBy = append(thread.BlockedBy, ref(blocker, i.Repo))
	}
	for _, c := range comments {
		out := tracker.Comment{ID: strconv.FormatInt(c.ID, 10), Text: tracker.Tidy(c.Body), Created: c.Created}
		if out.Author, err = r.author(ctx, c.Author, c.Body); err != nil {
			break
		}
		if _, signed := tracker.Unmarked(c.Body); r.own(c.Author, c.Body) {
			out.Claim(signed)
		}
		thread.Comments = append(thread.Comments, out)
	}
	return thread, err
}
