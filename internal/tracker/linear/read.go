package linear

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/tracker"
)

const (
	userFields    = `{ id displayName active app } `
	authorFields  = `creator ` + userFields + `externalUserCreator { id } asksExternalUserRequester { id } botActor { type } `
	refFields     = `id identifier state { id name type } `
	labelNodes    = `nodes { id name } `
	commentNodes  = `nodes { id body createdAt user ` + userFields + `externalUser { id } botActor { type } } `
	relationNodes = `nodes { type issue { ` + refFields + `trashed } } `
	teamFields    = `id key states(first: 100) { nodes { id name type position } } `
	// Linear charges for the size that a nested list may have, so its first page is small.
	issueFields = refFields + `url title description priority createdAt updatedAt archivedAt trashed assignee ` + userFields + authorFields +
		`team { id key } labels(first: 10) { ` + labelNodes + pageInfo + ` } `

	listQuery = `query($filter: IssueFilter, $after: String) {
  issues(filter: $filter, first: 50, after: $after, includeArchived: true) { nodes { ` + issueFields + `comments(first: 1) { nodes { id } } } ` + pageInfo + ` } }`
	issueQuery = `query($id: String!) { issue(id: $id) { ` + issueFields + `home: team { ` + teamFields + `} project { id name } parent { id }
  children(first: 20) { nodes { ` + refFields + `title description trashed ` + authorFields + `} }
  comments(first: 50) { ` + commentNodes + pageInfo + ` } inverseRelations(first: 20) { ` + relationNodes + pageInfo + ` } } }`
)

type user struct {
	ID, DisplayName string
	Active, App     bool
}

type named struct{ ID, Name string }

type state struct {
	ID, Name, Type string
	Position       float64
}

type team struct {
	ID, Key string
	States  page[state]
}

type issue struct {
	ID, Identifier, URL, Title, Description string
	State                                   state
	Priority                                float64
	CreatedAt, UpdatedAt                    time.Time
	ArchivedAt                              *time.Time
	Trashed                                 bool
	Assignee, Creator                       user
	Labels                                  page[named]

	ExternalUserCreator, AsksExternalUserRequester, BotActor *struct{}

	Team, Home       team // the second is the same, with its states
	Project, Parent  named
	Children         page[issue]
	Comments         page[comment]
	InverseRelations page[relation]
}

type comment struct {
	ID, Body               string
	CreatedAt              time.Time
	User                   user
	ExternalUser, BotActor *struct{}
}

type relation struct {
	Type  string
	Issue issue
}

// filter is a tree of Linear's conditions.
type filter map[string]any

func (b *board) List(ctx context.Context, cursor string) (tracker.Changes, error) {
	changes := tracker.Changes{Whole: tracker.Since(cursor).IsZero(), Silent: map[string]bool{}}
	users, err := b.Users(ctx)
	if err != nil {
		return changes, err
	}
	changed := filter{"updatedAt": filter{"gte": cursor}}
	where := filter{"or": []filter{changed, {"archivedAt": filter{"gte": cursor}}, {"comments": filter{"some": changed}}}}
	if changes.Whole {
		// A misspelt name would look like an empty board.
		if _, _, err := b.home(ctx); err != nil {
			return changes, err
		}
		where = filter{"archivedAt": filter{"null": true}, "state": filter{"type": filter{"nin": []string{"completed", "canceled", "duplicate"}}}}
	}
	if teams, err := b.scope(ctx); err != nil {
		return changes, err
	} else if len(teams) > 0 {
		where["team"] = anyTeam(teams)
	}
	if b.project != "" {
		where["project"] = filter{"name": filter{"eqIgnoreCase": b.project}}
	}
	for vars, more := (variables{Filter: where}), true; more; {
		var data struct{ Issues page[issue] }
		now, err := ask(ctx, b.Shared(), listQuery, vars, &data)
		if err != nil {
			return changes, err
		}
		changes.Cursor = cmp.Or(changes.Cursor, tracker.CursorAt(now))
		for _, i := range data.Issues.Nodes {
			if i.gone() {
				changes.Gone = append(changes.Gone, i.ID)
				continue
			}
			if err := i.Labels.complete(ctx, b.Shared(), i.ID, "labels", labelNodes); err != nil {
				return changes, err
			}
			changes.Silent[i.ID] = len(i.Comments.Nodes) == 0
			changes.Tickets = append(changes.Tickets, b.ticket(&i, users))
		}
		vars.After, more = data.Issues.PageInfo.EndCursor, data.Issues.PageInfo.HasNextPage
	}
	return changes, nil
}

// issue finds only those of this board, though a token reaches the whole workspace.
func (b *board) issue(ctx context.Context, ticket string) (*issue, error) {
	if ticket == "" {
		return nil, tracker.ErrNotFound
	}
	teams, err := b.scope(ctx)
	if err != nil {
		return nil, err
	}
	var data struct{ Issue issue }
	if _, err := ask(ctx, b.Shared(), issueQuery, variables{ID: ticket}, &data); err != nil {
		return nil, err
	}
	i := &data.Issue
	if i.gone() || !i.Team.among(teams) || b.project != "" && !strings.EqualFold(b.project, i.Project.Name) {
		return nil, tracker.ErrNotFound
	}
	return i, cmp.Or(i.Labels.complete(ctx, b.Shared(), i.ID, "labels", labelNodes),
		i.InverseRelations.complete(ctx, b.Shared(), i.ID, "inverseRelations", relationNodes))
}

func (b *board) Read(ctx context.Context, ticket string) (thread tracker.Thread, _ error) {
	users, err := b.Users(ctx)
	if err != nil {
		return thread, err
	}
	i, err := b.issue(ctx, ticket)
	if err != nil {
		return thread, err
	}
	if err := i.Comments.complete(ctx, b.Shared(), i.ID, "comments", commentNodes); err != nil {
		return thread, err
	}
	thread = tracker.Thread{Ticket: b.ticket(i, users), Parent: i.Parent.ID, BlockedBy: i.blockers(), States: i.Home.states(), Handles: users.Handles(b.nameOf)}
	for _, child := range i.Children.Nodes {
		if !child.Trashed {
			thread.Children = append(thread.Children, b.ticket(&child, users))
		}
	}
	slices.SortStableFunc(i.Comments.Nodes, func(a, b comment) int { return a.CreatedAt.Compare(b.CreatedAt) })
	for _, c := range i.Comments.Nodes {
		out := tracker.Comment{ID: c.ID, Text: tracker.Tidy(c.Body), Created: c.CreatedAt, Author: c.User.author(users, c.ID, cmp.Or(c.ExternalUser, c.BotActor) != nil)}
		if users.Ours(c.User.ID) && isOwnID(c.ID) {
			out.Claim(out.Text)
		}
		thread.Comments = append(thread.Comments, out)
	}
	return thread, nil
}

// author is the user as the author of the thing with this id. What an integration relayed may be anyone's words.
func (u user) author(users tracker.Users, id string, relayed bool) tracker.Author {
	own := users.Ours(u.ID) && isOwnID(id)
	return tracker.Author{Name: u.DisplayName, Agent: users[u.ID], CanWrite: own || u.Active && !u.App && !relayed}
}

func (i *issue) gone() bool { return i.Trashed || i.ArchivedAt != nil }

func (i *issue) ref() tracker.Ref {
	return tracker.Ref{ID: i.ID, Key: i.Identifier, State: i.State.state()}
}

func (s state) state() tracker.State {
	t, _ := tracker.ParseStateType(s.Type)
	return tracker.State{Name: s.Name, Type: cmp.Or(t, tracker.Triage)}
}

func (i *issue) blockers() (refs []tracker.Ref) {
	for _, r := range i.InverseRelations.Nodes {
		if r.Type == "blocks" && !r.Issue.Trashed {
			refs = append(refs, r.Issue.ref())
		}
	}
	return refs
}

func (i *issue) labels() (names []string) {
	for _, label := range i.Labels.Nodes {
		names = append(names, label.Name)
	}
	return names
}

func (i *issue) assigned() []string { return strings.Fields(i.Assignee.ID) }

func (b *board) ticket(i *issue, users tracker.Users) tracker.Ticket {
	to := users.Assignee(i.labels(), i.assigned(), func(string) string { return i.Assignee.DisplayName })
	if !i.Team.among(b.limits[to.Agent]) {
		to = tracker.Assignee{Person: cmp.Or(to.Person, to.Agent)} // it is not the agent's, and not free for another either
	}
	return tracker.Ticket{
		Ref: i.ref(), URL: i.URL, Title: i.Title, Description: tracker.Tidy(i.Description), Priority: tracker.Priority(i.Priority),
		Labels: i.labels(), Created: i.CreatedAt, Updated: i.UpdatedAt, Team: []string{i.Team.Key, i.Team.ID},
		Assignee: to,
		Author:   i.Creator.author(users, i.ID, cmp.Or(i.ExternalUserCreator, i.AsksExternalUserRequester, i.BotActor) != nil),
	}
}
