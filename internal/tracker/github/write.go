package github

import (
	"context"
	"slices"
	"strconv"

	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/tracker"
)

const lookBack = 1000

// edit takes the steps that plan finds left to do on an issue.
func (b board) edit(ctx context.Context, w tracker.Write, ticket string, plan func(github.Ticket, github.TicketEditor, tracker.Users) ([]tracker.Step, error)) error {
	users, err := b.Users(ctx)
	if err != nil {
		return translated(err)
	}
	return translated(tracker.Settle(func() ([]tracker.Step, error) {
		i, err := b.issue(ctx, ticket)
		if err != nil {
			return nil, err
		}
		return plan(i, b.For(w).EditTicket(ctx, i.Number), users)
	}))
}

func hasMark(body, mark string) bool {
	found, _ := tracker.Unmarked(body)
	return found == mark
}

// usual returns the state that Move means, and the value of its label, which Todo and the closed states do without.
func usual(wanted string) (state tracker.State, label string, _ error) {
	i, err := tracker.FindState(tracker.UsualStates, wanted)
	if state = tracker.UsualStates[i]; state.Type != tracker.Unstarted && !state.Type.Closed() {
		label = state.Name
	}
	return state, label, err
}

func (b board) Create(ctx context.Context, w tracker.Write, d tracker.Draft) (_ string, err error) {
	defer func() { err = translated(err) }()
	state, label, err := usual(d.State)
	if err != nil {
		return "", err
	}
	login, err := b.User(ctx, w)
	var made, parent github.Ticket
	if err == nil && d.Parent != "" {
		parent, err = b.issue(ctx, d.Parent)
	}
	if err != nil {
		return "", err
	}
	mark := w.Mark("create")
	err = tracker.Settle(func() ([]tracker.Step, error) {
		earlier, err := b.Shared().TicketsBy(ctx, login, lookBack)
		if i := slices.IndexFunc(earlier, func(i github.Ticket) bool { return i.Author == login && hasMark(i.Body, mark) }); i >= 0 {
			made = earlier[i]
			return nil, nil
		}
		return []tracker.Step{func() (err error) {
			made, err = b.For(w).OpenTicket(ctx, d.Title, tracker.Marked(mark, d.Description), tracker.StateLabel.Set(nil, label).Apply(d.LabelsWithPriority()))
			return err
		}}, err
	})
	if err == nil && parent.Number != 0 {
		err = tracker.Settle(func() ([]tracker.Step, error) {
			has, err := b.Shared().ParentTicket(ctx, made.Number)
			return tracker.Unless(has.Number != 0, func() error { return b.For(w).EditTicket(ctx, parent.Number).AddChild(made) }), err
		})
	}
	if err == nil && state.Type.Closed() {
		err = b.Move(ctx, w, strconv.Itoa(made.Number), state.Name)
	}
	return strconv.Itoa(made.Number), err
}

func (b board) Describe(ctx context.Context, w tracker.Write, ticket, text string) error {
	return b.edit(ctx, w, ticket, func(i github.Ticket, e github.TicketEditor, _ tracker.Users) ([]tracker.Step, error) {
		mark, old := tracker.Unmarked(i.Body)
		return tracker.Unless(old == text, func() error { return e.SetBody(tracker.Marked(mark, text)) }), nil
	})
}

func (b board) Amend(ctx context.Context, w tracker.Write, ticket string, a tracker.Amendment) error {
	return b.edit(ctx, w, ticket, func(i github.Ticket, e github.TicketEditor, _ tracker.Users) ([]tracker.Step, error) {
		title := tracker.Unless(!a.Retitles(i.Title), func() error { return e.SetTitle(a.Title) })
		return append(title, a.LeftWithPriority(i.Labels).Steps(e.AddLabel, e.DropLabel)...), nil
	})
}

func (b board) Comment(ctx context.Context, w tracker.Write, ticket, text string) error {
	return b.edit(ctx, w, ticket, func(i github.Ticket, e github.TicketEditor, users tracker.Users) ([]tracker.Step, error) {
		mark := w.Mark("comment", strconv.Itoa(i.Number))
		comments, err := b.Shared().TicketComments(ctx, i.Number)
		posted := slices.ContainsFunc(comments, func(c github.TicketComment) bool { return users.Ours(c.Author) && hasMark(c.Body, mark) })
		return tracker.Unless(posted, func() error { return e.Comment(tracker.Marked(mark, w.Signed(text))) }), err
	})
}

func (b board) Assign(ctx context.Context, w tracker.Write, ticket string, to tracker.Assignee) error {
	return b.edit(ctx, w, ticket, func(i github.Ticket, e github.TicketEditor, users tracker.Users) ([]tracker.Step, error) {
		labels, assigned := users.Reassign(to, i.Labels, i.Assignees)
		return tracker.Handover(labels.Steps(e.AddLabel, e.DropLabel), assigned.Steps(func(login string) error {
			taken, err := e.AddAssignee(login)
			if err == nil && !taken {
				return tracker.Refuse("GitHub does not assign %q: give that user access to the repo", login)
			}
			return err
		}, e.DropAssignee), labels), nil
	})
}

func (b board) Move(ctx context.Context, w tracker.Write, ticket, wanted string) error {
	state, label, err := usual(wanted)
	if err != nil {
		return err
	}
	return b.edit(ctx, w, ticket, func(i github.Ticket, e github.TicketEditor, _ tracker.Users) ([]tracker.Step, error) {
		closed, cancelled := state.Type.Closed(), state.Type == tracker.Cancelled
		labels := tracker.StateLabel.Set(i.Labels, label).Steps(e.AddLabel, e.DropLabel)
		turn := tracker.Unless(i.Closed == closed && (!closed || i.NotPlanned == cancelled), func() error { return e.SetClosed(closed, cancelled) })
		// Labels change while the issue is closed, so that it never passes through Todo.
		if closed {
			return append(turn, labels...), nil
		}
		return append(labels, turn...), nil
	})
}

func (b board) Block(ctx context.Context, w tracker.Write, ticket, by string) error {
	blocker, err := b.issue(ctx, by)
	if err != nil {
		return translated(err)
	}
	return b.edit(ctx, w, ticket, func(i github.Ticket, e github.TicketEditor, _ tracker.Users) ([]tracker.Step, error) {
		if i.ID == blocker.ID {
			return nil, tracker.ErrBlocksItself
		}
		blockers, err := b.Shared().Blockers(ctx, i.Number)
		known := slices.ContainsFunc(blockers, func(t github.Ticket) bool { return t.ID == blocker.ID })
		return tracker.Unless(known, func() error { return e.AddBlocker(blocker) }), err
	})
}
