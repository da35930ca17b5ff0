// Package trello is a Trello board as a tracker.
//
// A card's state is its list, and its priority a label such as priority:high. An archived card is gone.
// A checklist named "Blocked by" holds links to the cards that it waits for, and one named "Parent" a link to its parent.
// Admins and normal members of the board may write to it; observers and others who can comment may not, nor a card that came by email.
// A repeated Create finds its card among the board's last 1,000.
//
// Trello cannot list cards by their last change, so each List reads all the open ones: three calls for up to 1,000.
package trello

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/tracker"
	"github.com/clawup/clawup/internal/tracker/call"
)

// Config needs a board, the API key and at least one token.
type Config struct {
	URL    string // default: Trello's
	Board  string // its id, or the short one in its address
	Key    string
	Token  string                       // of the account that serves all; default: the first agent's
	Agents map[string]string            // the tokens of agents that have users of their own
	Lists  map[string]tracker.StateType // by name, for lists whose type tracker.StateNamed cannot tell
}

type board struct {
	*tracker.Accounts[call.Client]
	path     string
	types    map[string]tracker.StateType
	creators sync.Map // of member ids by card id, which never change
}

var idShape = regexp.MustCompile(`^[0-9A-Za-z]+$`)

// New makes no call.
func New(c Config) (tracker.Tracker, error) {
	if !idShape.MatchString(c.Board) || c.Key == "" {
		return nil, tracker.Refuse("Trello needs an API key, and the board's id as in trello.com/b/ID")
	}
	client := func(token string) *call.Client {
		key, token := strings.TrimSpace(c.Key), strings.TrimSpace(token)
		return &call.Client{
			Service: "Trello", URL: cmp.Or(c.URL, "https://api.trello.com/1"), Secrets: secret.NewRedactor(key, token), Limited: limited,
			Authorization: fmt.Sprintf("OAuth oauth_consumer_key=%q, oauth_token=%q", key, token),
		}
	}
	var shared *call.Client
	if c.Token != "" {
		shared = client(c.Token)
	}
	accounts, err := tracker.NewAccounts(shared, c.Agents, client, func(ctx context.Context, c *call.Client) (string, error) {
		var me member
		_, err := send(ctx, c, http.MethodGet, "/members/me?fields=username", nil, &me)
		return me.ID, err
	})
	if err != nil {
		return nil, err
	}
	b := &board{Accounts: accounts, path: "/boards/" + c.Board, types: map[string]tracker.StateType{}}
	for name, given := range c.Lists {
		t, ok := tracker.ParseStateType(string(given))
		if !ok {
			return nil, tracker.Refuse("the list %q needs one of the types triage, backlog, unstarted, started, completed and cancelled", name)
		}
		b.types[strings.ToLower(name)] = t
	}
	return hookable{tracker.Checked(b), b}, nil
}

// limited waits out the window in which Trello counts calls, since it names no time.
func limited(reply call.Reply) time.Duration {
	if reply.Status == http.StatusTooManyRequests {
		return 10 * time.Second
	}
	return 0
}

// fields are the body of a write. They never go in the address, which is too short for a text.
type fields map[string]string

// send returns the time of the reply.
func send(ctx context.Context, c *call.Client, method, path string, body, into any) (time.Time, error) {
	reply, err := c.Do(ctx, call.Request{Method: method, Path: path, Body: body, Reads: method == http.MethodGet})
	switch {
	case err != nil:
	case reply.Status == http.StatusNotFound || reply.Status == http.StatusBadRequest && string(reply.Body) == "invalid id":
		err = tracker.ErrNotFound
	case reply.Status != http.StatusOK:
		err = c.Failure(reply.Status, string(reply.Body))
	case into != nil:
		err = json.Unmarshal(reply.Body, into)
	}
	return reply.Time, err
}

func (b *board) get(ctx context.Context, path string, into any) error {
	_, err := send(ctx, b.Shared(), http.MethodGet, path, nil, into)
	return err
}

const pageSize = 1000

// all reads a list from its newest page back. Ids grow with time, but a page of cards may come in the order of the board.
func all[T interface{ id() string }](ctx context.Context, b *board, path string) (items []T, _ error) {
	for before := ""; ; {
		var page []T
		if err := b.get(ctx, fmt.Sprintf("%s&limit=%d%s", path, pageSize, before), &page); err != nil {
			return nil, err
		}
		if items = append(items, page...); len(page) < pageSize {
			return items, nil
		}
		before = "&before=" + slices.MinFunc(page, func(a, b T) int { return cmp.Compare(a.id(), b.id()) }).id()
	}
}

type named struct{ ID, Name string }

type member struct{ ID, Username string }

// layout is the board without its cards.
type layout struct {
	ID            string
	Lists, Labels []named // the lists are the open ones, from left to right
	Members       []member
	Memberships   []struct {
		IDMember, MemberType string
		Deactivated          bool
	}

	states []tracker.State // one for each list
	users  tracker.Users
	now    time.Time
}

func (b *board) layout(ctx context.Context) (l *layout, err error) {
	l = new(layout)
	if l.users, err = b.Users(ctx); err != nil {
		return nil, err
	}
	const query = "?fields=name&lists=open&labels=all&labels_limit=1000&members=all&member_fields=username&memberships=all"
	if l.now, err = send(ctx, b.Shared(), http.MethodGet, b.path+query, nil, l); errors.Is(err, tracker.ErrNotFound) {
		return nil, tracker.Refuse("this account sees no such board on Trello: check its id")
	}
	for _, list := range l.Lists {
		l.states = append(l.states, tracker.State{Name: list.Name, Type: cmp.Or(b.types[strings.ToLower(list.Name)], tracker.StateNamed(list.Name).Type)})
	}
	return l, err
}

func (b *board) States(ctx context.Context) ([]tracker.State, error) {
	l, err := b.layout(ctx)
	if err != nil {
		return nil, err
	}
	return l.states, nil
}

func (l *layout) username(id string) string {
	for _, m := range l.Members {
		if m.ID == id {
			return m.Username
		}
	}
	return id
}

func (l *layout) author(id string) tracker.Author {
	author := tracker.Author{Name: l.username(id), Agent: l.users[id]}
	for _, m := range l.Memberships {
		if m.IDMember == id && !m.Deactivated && (m.MemberType == "admin" || m.MemberType == "normal") {
			author.CanWrite = true
		}
	}
	return author
}
