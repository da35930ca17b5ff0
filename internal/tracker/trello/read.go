package trello

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/tracker"
)

const (
	cardFields = "fields=name,desc,closed,idBoard,idList,idMembers,labels,shortLink,dateLastActivity"
	cardPage   = "https://trello.com/c/"

	blockedBy, parentList = "Blocked by", "Parent"
)

type card struct {
	ID, Name, Desc, ShortLink, IDBoard, IDList string
	Closed                                     bool
	IDMembers                                  []string
	Labels                                     []named
	DateLastActivity                           time.Time
	Checklists                                 []struct {
		ID, Name   string
		CheckItems []named
	}
}

type action struct {
	ID, IDMemberCreator string
	MemberCreator       member
	Data                struct {
		Text string
		Card named
	}
}

func (c card) id() string   { return c.ID }
func (a action) id() string { return a.ID }

func (c card) labels() (names []string) {
	for _, label := range c.Labels {
		if label.Name != "" {
			names = append(names, label.Name)
		}
	}
	return names
}

var cardLink = regexp.MustCompile(regexp.QuoteMeta(cardPage) + `([0-9A-Za-z]+)`)

// links returns the cards that a checklist of this name links to, and that checklist's id.
func (c card) links(name string) (cards []string, checklist string) {
	for _, list := range c.Checklists {
		if !strings.EqualFold(list.Name, name) {
			continue
		}
		checklist = list.ID
		for _, item := range list.CheckItems {
			if found := cardLink.FindStringSubmatch(item.Name); found != nil {
				cards = append(cards, found[1])
			}
		}
	}
	return cards, checklist
}

// state is false for a card that is archived, in an archived list or on another board.
func (l *layout) state(c card) (tracker.State, bool) {
	i := slices.IndexFunc(l.Lists, func(list named) bool { return list.ID == c.IDList })
	if i < 0 || c.Closed {
		return tracker.State{}, false
	}
	return l.states[i], true
}

// madeAt reads the time with which an id starts.
func madeAt(id string) time.Time {
	seconds, _ := strconv.ParseInt(id[:min(8, len(id))], 16, 64)
	return time.Unix(seconds, 0).UTC()
}

func (l *layout) ticket(c card) tracker.Ticket {
	state, _ := l.state(c)
	mark, text := tracker.Unmarked(c.Desc)
	return tracker.Ticket{
		Ref: tracker.Ref{ID: c.ID, Key: c.ShortLink, State: state}, URL: cardPage + c.ShortLink, Title: c.Name, Description: text,
		Priority: tracker.PriorityOf(c.labels()), Labels: c.labels(), Created: madeAt(c.ID), Split: mark != "",
		Assignee: l.users.Assignee(c.labels(), c.IDMembers, l.username),
	}
}

func (b *board) anyCard(ctx context.Context, ticket string) (c card, err error) {
	if !idShape.MatchString(ticket) {
		return c, tracker.ErrNotFound
	}
	err = b.get(ctx, "/cards/"+ticket+"?checklists=all&"+cardFields, &c)
	return c, err
}

// card finds only those of this board, though a token reaches others.
func (b *board) card(ctx context.Context, l *layout, ticket string) (card, error) {
	c, err := b.anyCard(ctx, ticket)
	if _, here := l.state(c); err == nil && !here {
		err = tracker.ErrNotFound
	}
	return c, err
}

// creator is "" for a card that came by email: Trello puts that down to a member, whoever sent it.
func (b *board) creator(ctx context.Context, c card) (string, error) {
	if id, ok := b.creators.Load(c.ID); ok {
		return id.(string), nil
	}
	var actions []action
	if err := b.get(ctx, "/cards/"+c.ID+"/actions?filter=createCard,copyCard,convertToCardFromCheckItem,moveCardToBoard", &actions); err != nil || len(actions) == 0 {
		return "", err
	}
	b.creators.Store(c.ID, actions[0].IDMemberCreator)
	return actions[0].IDMemberCreator, nil
}

func (b *board) comments(ctx context.Context, c card) ([]action, error) {
	return all[action](ctx, b, "/cards/"+c.ID+"/actions?filter=commentCard")
}

// List cannot go by the board's actions alone, which leave out changes of labels.
func (b *board) List(ctx context.Context, cursor string) (changes tracker.Changes, _ error) {
	l, err := b.layout(ctx)
	if err != nil {
		return changes, err
	}
	since := tracker.Since(cursor)
	changes.Whole, changes.Cursor = since.IsZero(), tracker.CursorAt(l.now)
	cards, err := all[card](ctx, b, b.path+"/cards/open?sort=-id&"+cardFields)
	if err != nil {
		return changes, err
	}
	seen := map[string]bool{}
	for _, c := range cards {
		state, here := l.state(c)
		if seen[c.ID] = here; !here || c.DateLastActivity.Before(since) || changes.Whole && state.Type.Closed() {
			continue
		}
		t := l.ticket(c)
		if t.Assignee.Agent != "" {
			creator, err := b.creator(ctx, c)
			if err != nil {
				return changes, err
			}
			t.Author = l.author(creator)
		}
		changes.Tickets = append(changes.Tickets, t)
	}
	if changes.Whole {
		return changes, nil
	}
	left, err := all[action](ctx, b, b.path+"/actions?filter=updateCard:closed,deleteCard,moveCardFromBoard&since="+since.UTC().Format(time.RFC3339))
	for _, a := range left {
		if id := a.Data.Card.ID; !seen[id] {
			changes.Gone, seen[id] = append(changes.Gone, id), true
		}
	}
	return changes, err
}

func (b *board) Read(ctx context.Context, ticket string) (thread tracker.Thread, _ error) {
	l, err := b.layout(ctx)
	if err != nil {
		return thread, err
	}
	c, err := b.card(ctx, l, ticket)
	if err != nil {
		return thread, err
	}
	creator, err := b.creator(ctx, c)
	if err != nil {
		return thread, err
	}
	thread.Ticket, thread.States, thread.Handles = l.ticket(c), l.states, l.users.Handles(l.username)
	thread.Author = l.author(creator)
	if thread.BlockedBy, err = b.linked(ctx, l, c, blockedBy); err != nil {
		return thread, err
	}
	parents, err := b.linked(ctx, l, c, parentList)
	if err != nil {
		return thread, err
	} else if len(parents) > 0 {
		thread.Parent = parents[0].ID
	}
	comments, err := b.comments(ctx, c)
	for _, a := range slices.Backward(comments) {
		out := tracker.Comment{ID: a.ID, Text: tracker.Tidy(a.Data.Text), Created: madeAt(a.ID), Author: l.author(a.IDMemberCreator)}
		out.Author.Name = cmp.Or(a.MemberCreator.Username, out.Author.Name)
		if mark, signed := tracker.Unmarked(a.Data.Text); mark != "" && l.users.Ours(a.IDMemberCreator) {
			out.Claim(signed)
		}
		thread.Comments = append(thread.Comments, out)
	}
	return thread, err
}

// linked leaves out deleted cards. An archived one counts as completed, and one whose list is not known as open.
func (b *board) linked(ctx context.Context, l *layout, c card, checklist string) (refs []tracker.Ref, _ error) {
	links, _ := c.links(checklist)
	for _, link := range links {
		other, err := b.anyCard(ctx, link)
		if errors.Is(err, tracker.ErrNotFound) {
			continue
		} else if err != nil && !errors.Is(err, tracker.ErrRefused) {
			return nil, err
		}
		state, here := l.state(other)
		if other.Closed || !here && other.IDBoard == l.ID {
			state = tracker.State{Name: "Archived", Type: tracker.Completed}
		} else if !here {
			state = tracker.StateNamed("On another board")
		}
		refs = append(refs, tracker.Ref{ID: cmp.Or(other.ID, link), Key: link, State: state})
	}
	return refs, nil
}
