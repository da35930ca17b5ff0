package linear

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/tracker"
)

// newID has the form of a version 4 UUID, which Linear demands. Its end is a checksum, by which isOwnID knows it.
func newID(w tracker.Write, scope ...string) string {
	m := w.Mark(scope...)
	return sealed(m[:8] + "-" + m[8:12] + "-4" + m[12:15] + "-8" + m[15:18] + "-" + m[18:22])
}

func sealed(start string) string {
	return fmt.Sprintf("%s%.4x", start, sha256.Sum256([]byte("clawup "+start)))
}

func isOwnID(id string) bool { return len(id) == 36 && sealed(id[:28]) == id }

// labelIDs finds each label in the team or the workspace, or makes it in the team.
func (b *board) labelIDs(ctx context.Context, team string, names []string) (ids []string, _ error) {
	for _, name := range names {
		var data struct{ IssueLabels page[named] }
		where := filter{"name": filter{"eqIgnoreCase": name}, "or": []filter{{"team": filter{"null": true}}, {"team": filter{"id": filter{"eq": team}}}}}
		query := `query($filter: IssueLabelFilter) { issueLabels(first: 1, filter: $filter) { ` + labelNodes + `} }`
		var id string
		err := tracker.Settle(func() ([]tracker.Step, error) {
			if _, err := ask(ctx, b.Shared(), query, variables{Filter: where}, &data); err != nil || len(data.IssueLabels.Nodes) == 0 {
				return []tracker.Step{func() error {
					var made struct{ IssueLabelCreate struct{ IssueLabel named } }
					_, err := ask(ctx, b.Shared(), `mutation($input: IssueLabelCreateInput!) { issueLabelCreate(input: $input) { issueLabel { id } } }`,
						variables{Input: map[string]string{"name": name, "teamId": team}}, &made)
					id = made.IssueLabelCreate.IssueLabel.ID
					return err
				}}, err
			}
			id = data.IssueLabels.Nodes[0].ID
			return nil, nil
		})
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}

func (b *board) Create(ctx context.Context, w tracker.Write, d tracker.Draft) (string, error) {
	in := struct {
		ID          string   `json:"id"`
		Title       string   `json:"title"`
		Description string   `json:"description"`
		Priority    int      `json:"priority"`
		Team        string   `json:"teamId"`
		State       string   `json:"stateId"`
		Project     string   `json:"projectId,omitempty"`
		Parent      string   `json:"parentId,omitempty"`
		Labels      []string `json:"labelIds,omitempty"`
	}{Title: d.Title, Description: d.Description, Priority: int(d.Priority)}
	t, project, err := b.home(ctx)
	if err != nil {
		return "", err
	}
	// All workspaces share one space of ids.
	in.ID = newID(w, "create", cmp.Or(project, t.ID))
	if d.Parent != "" {
		parent, err := b.issue(ctx, d.Parent)
		if err != nil {
			return "", err
		}
		t, project, in.Parent = parent.Home, parent.Project.ID, parent.ID
	}
	in.Team, in.Project = t.ID, project
	if in.State, err = t.stateID(d.State); err != nil {
		return "", err
	}
	if in.Labels, err = b.labelIDs(ctx, t.ID, d.PlainLabels()); err != nil {
		return "", err
	}
	return in.ID, insert(ctx, b.For(w), "Issue", in)
}

func (b *board) Comment(ctx context.Context, w tracker.Write, ticket, text string) error {
	i, err := b.issue(ctx, ticket)
	if err != nil {
		return err
	}
	return insert(ctx, b.For(w), "Comment", map[string]string{"id": newID(w, "comment", i.ID), "issueId": i.ID, "body": w.Signed(text)})
}

func (b *board) Block(ctx context.Context, w tracker.Write, ticket, by string) error {
	i, err := b.issue(ctx, ticket)
	if err != nil {
		return err
	}
	blocker, err := b.issue(ctx, by)
	switch {
	case err != nil:
		return err
	case blocker.ID == i.ID:
		return tracker.ErrBlocksItself
	case slices.ContainsFunc(i.blockers(), func(r tracker.Ref) bool { return r.ID == blocker.ID }):
		return nil
	}
	return insert(ctx, b.For(w), "IssueRelation",
		map[string]string{"id": newID(w, "block", i.ID, blocker.ID), "type": "blocks", "issueId": blocker.ID, "relatedIssueId": i.ID})
}

// change holds only the fields to set.
type change struct {
	Title       string            `json:"title,omitempty"`
	Priority    *tracker.Priority `json:"priority,omitempty"`
	Description *string           `json:"description,omitempty"`
	State       string            `json:"stateId,omitempty"`
	Assignee    **string          `json:"assigneeId,omitempty"` // null takes the assignee off
	Added       []string          `json:"addedLabelIds,omitempty"`
	Removed     []string          `json:"removedLabelIds,omitempty"`
}

// update makes the change that plan returns, unless that is nil.
func (b *board) update(ctx context.Context, w tracker.Write, ticket string, plan func(*issue) (*change, error)) error {
	return tracker.Settle(func() ([]tracker.Step, error) {
		i, err := b.issue(ctx, ticket)
		if err != nil {
			return nil, err
		}
		c, err := plan(i)
		return tracker.Unless(c == nil, func() error {
			return mutate(ctx, b.For(w), `mutation($id: String!, $input: IssueUpdateInput!) { done: issueUpdate(id: $id, input: $input) { success } }`,
				variables{ID: i.ID, Input: c})
		}), err
	})
}

func (b *board) Describe(ctx context.Context, w tracker.Write, ticket, text string) error {
	return b.update(ctx, w, ticket, func(i *issue) (*change, error) {
		if tracker.Tidy(i.Description) == text {
			return nil, nil
		}
		return &change{Description: &text}, nil
	})
}

func (b *board) Move(ctx context.Context, w tracker.Write, ticket, state string) error {
	return b.update(ctx, w, ticket, func(i *issue) (*change, error) {
		id, err := i.Home.stateID(state)
		if err != nil || id == i.State.ID {
			return nil, err
		}
		return &change{State: id}, nil
	})
}

func (b *board) Assign(ctx context.Context, w tracker.Write, ticket string, to tracker.Assignee) error {
	users, err := b.Users(ctx)
	if err == nil && to.Person != "" {
		to.Person, err = b.person(ctx, to.Person)
	}
	if err != nil {
		return err
	}
	return b.update(ctx, w, ticket, func(i *issue) (c *change, err error) {
		if agent := strings.ToLower(to.Agent); !i.Team.among(b.limits[agent]) {
			return nil, tracker.Refuse("%s takes no tickets of the team %s: choose another agent, or add the team to its teamIds", agent, i.Team.Key)
		}
		labels, assigned := users.Reassign(to, i.labels(), i.assigned())
		switch c = new(change); {
		case len(assigned.Add) > 0:
			c.Assignee = new(&assigned.Add[0])
		case len(assigned.Drop) > 0:
			c.Assignee = new(*string)
		case len(labels.Add)+len(labels.Drop) == 0:
			return nil, nil
		}
		return c, b.relabel(ctx, i, labels, c)
	})
}

func (b *board) Amend(ctx context.Context, w tracker.Write, ticket string, a tracker.Amendment) error {
	return b.update(ctx, w, ticket, func(i *issue) (*change, error) {
		labels := a.Left(i.labels())
		if !a.Retitles(i.Title) && (a.Priority == nil || *a.Priority == tracker.Priority(i.Priority)) && len(labels.Add)+len(labels.Drop) == 0 {
			return nil, nil
		}
		c := &change{Title: a.Title, Priority: a.Priority}
		return c, b.relabel(ctx, i, labels, c)
	})
}

// relabel puts an edit of the issue's labels into a change.
func (b *board) relabel(ctx context.Context, i *issue, labels tracker.Edit, c *change) (err error) {
	for _, label := range i.Labels.Nodes {
		if tracker.Has(labels.Drop, label.Name) {
			c.Removed = append(c.Removed, label.ID)
		}
	}
	c.Added, err = b.labelIDs(ctx, i.Team.ID, labels.Add)
	return err
}

func (b *board) person(ctx context.Context, name string) (string, error) {
	var data struct{ Users page[user] }
	is := filter{"eqIgnoreCase": name}
	_, err := ask(ctx, b.Shared(), `query($filter: UserFilter) { users(first: 2, filter: $filter) { nodes { id } } }`,
		variables{Filter: filter{"or": []filter{{"displayName": is}, {"name": is}, {"email": is}}}}, &data)
	if err != nil || len(data.Users.Nodes) != 1 {
		return "", cmp.Or(err, tracker.Refuse("%q is not the name of exactly one user on Linear: give the email address", name))
	}
	return data.Users.Nodes[0].ID, nil
}
