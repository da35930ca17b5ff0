package file

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/tracker"
)

const maxTries, marksKept = 5, 20

// commit writes the page that plan returns, unless that is nil, and starts again if the folder has changed.
// It may have changed by this very write, whose reply was lost: plan then finds its mark.
func (b *board) commit(ctx context.Context, plan func(*snapshot) (string, *page, error)) error {
	b.writing.Lock()
	defer b.writing.Unlock()
	var failure error
	for try, base := 0, ""; ; try++ {
		s, err := b.tip(ctx)
		if err != nil {
			return err
		}
		id, p, err := plan(s)
		if err != nil || p == nil {
			return err
		} else if s.version == base {
			return b.blame(failure)
		} else if try == maxTries {
			return failure
		}
		if base, failure = s.version, b.save(ctx, s, id, p); failure == nil || errors.Is(failure, tracker.ErrRefused) {
			return failure
		}
	}
}

func (b *board) save(ctx context.Context, s *snapshot, id string, p *page) error {
	for dir := string(b.folder) + "/."; dir != "."; {
		dir = path.Dir(dir)
		for _, manifest := range []string{"identity.yaml", "identity.yml", "identity.json"} {
			if _, err := s.tree.Lstat(path.Join(dir, manifest)); err == nil {
				return tracker.Refuse("%s is part of an identity, so a ticket would be deployed: give the tickets another folder", b.folder)
			}
		}
	}
	var problems problem.List
	if parse(b.path(id), []byte(p.String()), &problems) == nil {
		return tracker.Refuse("the file would not be readable after the edit: %w", problems.Err())
	}
	return b.write(ctx, s, b.path(id), p.String())
}

// edit makes a change together with its mark, unless the ticket has that mark or change alters nothing.
func (b *board) edit(ctx context.Context, mark, ticket string, change func(s *snapshot, id string, p *page) error) error {
	return b.commit(ctx, func(s *snapshot) (string, *page, error) {
		id, p, err := s.find(ticket)
		if err != nil || slices.Contains(p.fields.Written, mark) {
			return "", nil, err
		}
		if notByLines.MatchString(p.front) {
			return "", nil, tracker.Refuse("%s cannot be edited: start each key of its front matter on a line of its own, with no indent", b.path(id))
		}
		before := p.String()
		if err := change(s, id, p); err != nil || p.String() == before {
			return "", nil, err
		}
		marks := append(slices.Clone(p.fields.Written), mark)
		p.set("clawup", marks[max(0, len(marks)-marksKept):])
		return id, p, nil
	})
}

// Create names the file after the write's mark, which is how a repeat finds it.
func (b *board) Create(ctx context.Context, w tracker.Write, d tracker.Draft) (string, error) {
	id := "t-" + w.Mark("create")[:10]
	state, err := tracker.FindState(tracker.UsualStates, d.State)
	if err != nil {
		return "", err
	}
	return id, b.commit(ctx, func(s *snapshot) (string, *page, error) {
		if _, exists := s.tree.Digest(b.path(id)); exists {
			return "", nil, nil
		}
		p := &page{front: "---\n"}
		p.set("title", d.Title)
		p.set("state", tracker.UsualStates[state].Name)
		p.set("priority", d.Priority.String())
		p.set("labels", append([]string{}, d.PlainLabels()...))
		p.set("author", w.Name())
		p.set("created", time.Now().UTC().Format(time.RFC3339))
		if d.Parent != "" {
			parent, _, err := s.find(d.Parent)
			if err != nil {
				return "", nil, err
			}
			p.set("parent", parent)
		}
		p.describe(d.Description)
		return id, p, nil
	})
}

func (b *board) Describe(ctx context.Context, w tracker.Write, ticket, text string) error {
	return b.edit(ctx, w.Mark("describe"), ticket, func(_ *snapshot, _ string, p *page) error {
		if shown(p.description) != text {
			p.describe(text)
		}
		return nil
	})
}

func (b *board) Amend(ctx context.Context, w tracker.Write, ticket string, a tracker.Amendment) error {
	return b.edit(ctx, w.Mark("amend"), ticket, func(_ *snapshot, id string, p *page) error {
		was := p.ticket(id, "")
		if a.Retitles(was.Title) {
			p.set("title", a.Title)
		}
		if a.Priority != nil && *a.Priority != was.Priority {
			p.set("priority", a.Priority.String())
		}
		if labels := a.Left(was.Labels); len(labels.Add)+len(labels.Drop) > 0 {
			p.set("labels", append([]string{}, labels.Apply(was.Labels)...))
		}
		return nil
	})
}

func (b *board) Comment(ctx context.Context, w tracker.Write, ticket, text string) error {
	return b.edit(ctx, w.Mark("comment"), ticket, func(_ *snapshot, id string, p *page) error {
		if mark := w.Mark("comment", id); !slices.ContainsFunc(p.thread(), func(c tracker.Comment) bool { return c.ID == mark }) {
			p.comment(w.Name(), mark, text)
		}
		return nil
	})
}

func (b *board) Assign(ctx context.Context, w tracker.Write, ticket string, to tracker.Assignee) error {
	return b.edit(ctx, w.Mark("assign"), ticket, func(_ *snapshot, _ string, p *page) error {
		if agent := b.agentIn(p); agent != "" && strings.EqualFold(agent, to.Agent) {
			return nil
		} else if agent != "" {
			p.set("assignee", "")
		}
		if labels, _ := (tracker.Users{}).Reassign(to, p.fields.Labels, nil); len(labels.Add)+len(labels.Drop) > 0 {
			p.set("labels", labels.Apply(p.fields.Labels))
		}
		if to.Person != "" && to.Person != p.fields.Assignee {
			p.set("assignee", to.Person)
		}
		return nil
	})
}

func (b *board) Move(ctx context.Context, w tracker.Write, ticket, state string) error {
	return b.edit(ctx, w.Mark("move"), ticket, func(_ *snapshot, _ string, p *page) error {
		i, err := tracker.FindState(tracker.UsualStates, state)
		if name := tracker.UsualStates[i].Name; err == nil && name != p.fields.State {
			p.set("state", name)
		}
		return err
	})
}

func (b *board) Block(ctx context.Context, w tracker.Write, ticket, by string) error {
	return b.edit(ctx, w.Mark("block", by), ticket, func(s *snapshot, id string, p *page) error {
		blocker, _, err := s.find(by)
		if blocker == id {
			return tracker.ErrBlocksItself
		} else if err == nil && !tracker.Has(p.fields.BlockedBy, blocker) {
			p.set("blockedBy", append(p.fields.BlockedBy, blocker))
		}
		return err
	})
}
