package tracker

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"
)

var agentName = regexp.MustCompile(`^[\w.-]*$`)

// Checked gives a system what all have in common: it refuses bad input, tidies text, and has each error name what was being done.
func Checked(system Tracker) Board { return checked{system} }

type checked struct{ system Tracker }

func (c checked) States(ctx context.Context) ([]State, error) {
	if own, has := c.system.(Board); has {
		return own.States(ctx)
	}
	return UsualStates, nil
}

func (c checked) List(ctx context.Context, cursor string) (Changes, error) {
	changes, err := c.system.List(ctx, cursor)
	if err != nil {
		return Changes{}, fmt.Errorf("listing tickets: %w", err)
	}
	return changes, nil
}

func (c checked) Read(ctx context.Context, ticket string) (Thread, error) {
	thread, err := c.system.Read(ctx, ticket)
	if err != nil {
		return Thread{}, fmt.Errorf("reading ticket %q: %w", ticket, err)
	}
	return thread, nil
}

func (c checked) Lockouts(ctx context.Context, anew bool) (map[string]error, error) {
	return c.system.Lockouts(ctx, anew)
}

func oneLine(title string) string { return strings.Join(strings.Fields(Tidy(title)), " ") }

func (c checked) Create(ctx context.Context, w Write, d Draft) (id string, err error) {
	d.Title, d.Description = oneLine(d.Title), Tidy(d.Description)
	d.State = cmp.Or(d.State, string(Unstarted))
	err = write(w, "creating", d.Title, func() (err error) {
		if d.Title == "" {
			return Refuse("it needs a title")
		}
		id, err = c.system.Create(ctx, w, d)
		return err
	})
	return id, err
}

func (c checked) Describe(ctx context.Context, w Write, ticket, text string) error {
	return write(w, "describing", ticket, func() error { return c.system.Describe(ctx, w, ticket, Tidy(text)) })
}

func (c checked) Amend(ctx context.Context, w Write, ticket string, a Amendment) error {
	a.Title = oneLine(a.Title)
	return write(w, "amending", ticket, func() error { return c.system.Amend(ctx, w, ticket, a) })
}

func (c checked) Comment(ctx context.Context, w Write, ticket, text string) error {
	return write(w, "commenting on", ticket, func() error {
		if Tidy(text) == "" {
			return Refuse("the comment is empty")
		}
		return c.system.Comment(ctx, w, ticket, Tidy(text))
	})
}

func (c checked) Assign(ctx context.Context, w Write, ticket string, to Assignee) error {
	return write(w, "assigning", ticket, func() error {
		if !agentName.MatchString(to.Agent) || to.Agent != "" && to.Person != "" {
			return Refuse("name one agent or one person")
		}
		return c.system.Assign(ctx, w, ticket, to)
	})
}

func (c checked) Move(ctx context.Context, w Write, ticket, state string) error {
	return write(w, "moving", ticket, func() error { return c.system.Move(ctx, w, ticket, state) })
}

func (c checked) Block(ctx context.Context, w Write, ticket, by string) error {
	return write(w, "blocking", ticket, func() error { return c.system.Block(ctx, w, ticket, by) })
}

// ErrBlocksItself is Block's refusal of one ticket, by whatever two names.
var ErrBlocksItself = Refuse("a ticket cannot wait for itself")

func write(w Write, activity, ticket string, act func() error) (err error) {
	switch {
	case w.Key == "":
		err = Refuse("the write has no key")
	case !agentName.MatchString(w.Agent):
		err = Refuse("%q is not the name of an agent", w.Agent)
	default:
		err = act()
	}
	if err != nil {
		return fmt.Errorf("%s ticket %q: %w", activity, ticket, err)
	}
	return nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "")

// Tidy returns text as it is stored. The first line keeps its indent, which can make it code.
func Tidy(text string) string {
	return strings.TrimLeft(strings.TrimRight(lineEnds.Replace(strings.ToValidUTF8(text, "\uFFFD")), " \t\n"), "\n")
}
