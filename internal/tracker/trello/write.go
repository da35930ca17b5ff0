package trello

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/tracker"
)

// step is a write as a Step. into may be nil.
func (b *board) step(ctx context.Context, w tracker.Write, method, path string, body, into any) tracker.Step {
	return func() error {
		_, err := send(ctx, b.For(w), method, path, body, into)
		return err
	}
}

// edit takes the steps that plan finds left to do on a card.
func (b *board) edit(ctx context.Context, ticket string, plan func(*layout, card) ([]tracker.Step, error)) error {
	return tracker.Settle(func() ([]tracker.Step, error) {
		l, err := b.layout(ctx)
		if err != nil {
			return nil, err
		}
		c, err := b.card(ctx, l, ticket)
		if err != nil {
			return nil, err
		}
		return plan(l, c)
	})
}

func idOf(among []named, name string) string {
	for _, n := range among {
		if strings.EqualFold(n.Name, name) {
			return n.ID
		}
	}
	return ""
}

// labelID makes the label if the board lacks it.
func (b *board) labelID(ctx context.Context, w tracker.Write, l *layout, name string) (string, error) {
	label := named{ID: idOf(l.Labels, name)}
	if label.ID != "" {
		return label.ID, nil
	}
	err := tracker.Settle(func() ([]tracker.Step, error) {
		l, err := b.layout(ctx)
		if err != nil {
			return nil, err
		}
		label.ID = idOf(l.Labels, name)
		return tracker.Unless(label.ID != "", b.step(ctx, w, http.MethodPost, "/labels", fields{"idBoard": l.ID, "name": name, "color": "sky"}, &label)), nil
	})
	return label.ID, err
}

func (b *board) Create(ctx context.Context, w tracker.Write, d tracker.Draft) (string, error) {
	l, err := b.layout(ctx)
	if err != nil {
		return "", err
	}
	list, err := tracker.FindState(l.states, d.State)
	var made, parent card
	if err == nil && d.Parent != "" {
		parent, err = b.card(ctx, l, d.Parent)
	}
	if err != nil {
		return "", err
	}
	var labels []string
	for _, name := range d.LabelsWithPriority() {
		id, err := b.labelID(ctx, w, l, name)
		if err != nil {
			return "", err
		}
		labels = append(labels, id)
	}
	mark := w.Mark("create")
	body := fields{"idList": l.Lists[list].ID, "name": d.Title, "desc": tracker.Marked(mark, d.Description), "idLabels": strings.Join(labels, ","), "pos": "bottom"}
	err = tracker.Settle(func() ([]tracker.Step, error) {
		var cards []card
		err := b.get(ctx, fmt.Sprintf("%s/cards/all?fields=desc&sort=-id&limit=%d", b.path, pageSize), &cards)
		for _, c := range slices.Backward(cards) { // a copy of the card has its mark too, and is newer
			if found, _ := tracker.Unmarked(c.Desc); found != mark {
				continue
			}
			if creator, err := b.creator(ctx, c); err != nil || l.users.Ours(creator) {
				made = c
				return nil, err
			}
		}
		return []tracker.Step{b.step(ctx, w, http.MethodPost, "/cards", body, &made)}, err
	})
	if err == nil && parent.ID != "" {
		err = b.link(ctx, w, made.ID, parentList, parent)
	}
	return made.ID, err
}

// link puts a link to another card on a ticket's checklist of this name.
func (b *board) link(ctx context.Context, w tracker.Write, ticket, name string, to card) error {
	return tracker.Settle(func() ([]tracker.Step, error) {
		c, err := b.anyCard(ctx, ticket)
		links, id := c.links(name)
		if err != nil || slices.Contains(links, to.ShortLink) {
			return nil, err
		}
		list := named{ID: id}
		return append(tracker.Unless(id != "", b.step(ctx, w, http.MethodPost, "/checklists", fields{"idCard": c.ID, "name": name}, &list)), func() error {
			return b.step(ctx, w, http.MethodPost, "/checklists/"+list.ID+"/checkItems", fields{"name": cardPage + to.ShortLink}, nil)()
		}), nil
	})
}

func (b *board) Block(ctx context.Context, w tracker.Write, ticket, by string) error {
	return b.edit(ctx, ticket, func(l *layout, c card) ([]tracker.Step, error) {
		blocker, err := b.card(ctx, l, by)
		if blocker.ID == c.ID {
			return nil, tracker.ErrBlocksItself
		}
		return []tracker.Step{func() error { return b.link(ctx, w, c.ID, blockedBy, blocker) }}, err
	})
}

func (b *board) Describe(ctx context.Context, w tracker.Write, ticket, text string) error {
	return b.edit(ctx, ticket, func(_ *layout, c card) ([]tracker.Step, error) {
		mark, old := tracker.Unmarked(c.Desc)
		return tracker.Unless(old == text, b.step(ctx, w, http.MethodPut, "/cards/"+c.ID, fields{"desc": tracker.Marked(mark, text)}, nil)), nil
	})
}

func (b *board) Comment(ctx context.Context, w tracker.Write, ticket, text string) error {
	return b.edit(ctx, ticket, func(l *layout, c card) ([]tracker.Step, error) {
		mark := w.Mark("comment", c.ID)
		comments, err := b.comments(ctx, c)
		posted := slices.ContainsFunc(comments, func(a action) bool {
			found, _ := tracker.Unmarked(a.Data.Text)
			return found == mark && l.users.Ours(a.IDMemberCreator)
		})
		body := fields{"text": tracker.Marked(mark, w.Signed(text))}
		return tracker.Unless(posted, b.step(ctx, w, http.MethodPost, "/cards/"+c.ID+"/actions/comments", body, nil)), err
	})
}

func (b *board) Move(ctx context.Context, w tracker.Write, ticket, state string) error {
	return b.edit(ctx, ticket, func(l *layout, c card) ([]tracker.Step, error) {
		i, err := tracker.FindState(l.states, state)
		if err != nil {
			return nil, err
		}
		return tracker.Unless(c.IDList == l.Lists[i].ID, b.step(ctx, w, http.MethodPut, "/cards/"+c.ID, fields{"idList": l.Lists[i].ID}, nil)), nil
	})
}

func (b *board) Assign(ctx context.Context, w tracker.Write, ticket string, to tracker.Assignee) error {
	return b.edit(ctx, ticket, func(l *layout, c card) ([]tracker.Step, error) {
		wanted := to
		if to.Person != "" {
			i := slices.IndexFunc(l.Members, func(m member) bool { return strings.EqualFold(m.Username, to.Person) })
			if i < 0 {
				return nil, tracker.Refuse("the board has no member with the user name %q", to.Person)
			}
			wanted.Person = l.Members[i].ID
		}
		labels, members := l.users.Reassign(wanted, c.labels(), c.IDMembers)
		add, drop := b.set(ctx, w, c, "/idMembers")
		return tracker.Handover(b.relabel(ctx, w, l, c, labels), members.Steps(add, drop), labels), nil
	})
}

func (b *board) Amend(ctx context.Context, w tracker.Write, ticket string, a tracker.Amendment) error {
	return b.edit(ctx, ticket, func(l *layout, c card) ([]tracker.Step, error) {
		title := tracker.Unless(!a.Retitles(c.Name), b.step(ctx, w, http.MethodPut, "/cards/"+c.ID, fields{"name": a.Title}, nil))
		return append(title, b.relabel(ctx, w, l, c, a.LeftWithPriority(c.labels()))...), nil
	})
}

// set returns the calls that change one of a card's sets of ids.
func (b *board) set(ctx context.Context, w tracker.Write, c card, name string) (add, drop func(id string) error) {
	path := "/cards/" + c.ID + name
	return func(id string) error { return b.step(ctx, w, http.MethodPost, path, fields{"value": id}, nil)() },
		func(id string) error { return b.step(ctx, w, http.MethodDelete, path+"/"+id, nil, nil)() }
}

func (b *board) relabel(ctx context.Context, w tracker.Write, l *layout, c card, labels tracker.Edit) []tracker.Step {
	add, drop := b.set(ctx, w, c, "/idLabels")
	return labels.Steps(func(name string) error {
		id, err := b.labelID(ctx, w, l, name)
		if err != nil {
			return err
		}
		return add(id)
	}, func(name string) error { return drop(idOf(c.Labels, name)) })
}
