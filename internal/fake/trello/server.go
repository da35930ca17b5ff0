// Package trello is a stateful stand-in for Trello's REST API, with one board. Its Go methods play the people.
package trello

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"
)

// Board is the board's short id.
const Board = "b0ard1d0"

// Key is the API key.
const Key = "trello-test-key"

// Server is one Trello. Its API is at URL.
type Server struct {
	*httptest.Server

	mu            sync.Mutex
	addresses     []string
	drop          int
	limited       bool
	lastID        int
	boardID       string
	members       []*member
	lists, labels []named
	cards         []*card
	actions       []*action
	hooks         []hook
}

type named struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

type member struct {
	ID          string `json:"id"`
	Username    string `json:"username"`
	kind, token string
}

type card struct {
	named
	Desc       string       `json:"desc"`
	Closed     bool         `json:"closed"`
	ShortLink  string       `json:"shortLink"`
	Board      string       `json:"idBoard"`
	List       string       `json:"idList"`
	Members    []string     `json:"idMembers"`
	Labels     []named      `json:"labels"`
	Active     time.Time    `json:"dateLastActivity"`
	Checklists []*checklist `json:"checklists"`
}

type checklist struct {
	named
	Items []named `json:"checkItems"`
}

type action struct {
	ID      string    `json:"id"`
	Date    time.Time `json:"date"`
	By      string    `json:"idMemberCreator"`
	Creator *member   `json:"memberCreator"`
	Data    struct {
		Text string `json:"text,omitempty"`
		Card named  `json:"card"`
	} `json:"data"`
	kind string // as a filter names it
}

// Start serves a board with these lists on a loopback port.
func Start(lists ...string) *Server {
	s := &Server{}
	s.boardID = s.newID()
	for _, name := range lists {
		s.lists = append(s.lists, named{s.newID(), name})
	}
	s.Server = httptest.NewServer(s.routes())
	return s
}

func (s *Server) newID() string {
	s.lastID++
	return fmt.Sprintf("%08x%016x", time.Now().Unix(), s.lastID)
}

func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

func find[T any](among []*T, matches func(*T) bool) *T {
	if i := slices.IndexFunc(among, matches); i >= 0 {
		return among[i]
	}
	return nil
}

func (s *Server) member(name string) *member {
	return find(s.members, func(m *member) bool { return m.Username == name })
}

func (s *Server) card(id string) *card {
	return find(s.cards, func(c *card) bool { return c.ID == id || c.ShortLink == id })
}

// AddMember adds an admin, a normal member or an observer, and returns a token.
func (s *Server) AddMember(name, kind string) string {
	defer s.lock()()
	s.members = append(s.members, &member{s.newID(), name, kind, "ATTA" + rand.Text()})
	return s.member(name).token
}

// Open has a member add a card to a list, and returns its id. One who is no member sends it to the first member's address for the board.
func (s *Server) Open(list, author, title string, labels ...string) string {
	defer s.lock()()
	c := s.addCard(s.lists[slices.IndexFunc(s.lists, func(l named) bool { return l.Name == list })].ID, title)
	for _, name := range labels {
		if !slices.ContainsFunc(s.labels, func(l named) bool { return l.Name == name }) {
			s.labels = append(s.labels, named{s.newID(), name})
		}
		c.Labels = append(c.Labels, s.labels[slices.IndexFunc(s.labels, func(l named) bool { return l.Name == name })])
	}
	if m := s.member(author); m != nil {
		s.record("createCard", m, c)
	} else {
		s.record("emailCard", s.members[0], c)
	}
	return c.ID
}

// Comment has a member comment.
func (s *Server) Comment(card, author, text string) {
	defer s.lock()()
	s.record("commentCard", s.member(author), s.card(card)).Data.Text = text
}

// Archive has the first member archive a card.
func (s *Server) Archive(card string) {
	defer s.lock()()
	s.card(card).Closed = true
	s.record("updateCard:closed", s.members[0], s.card(card))
}

// Age makes all that has happened an hour old.
func (s *Server) Age() {
	defer s.lock()()
	for _, c := range s.cards {
		c.Active = c.Active.Add(-time.Hour)
	}
	for _, a := range s.actions {
		a.Date = a.Date.Add(-time.Hour)
	}
}

// DropReplies has the next n writes act, and then close the connection with no reply.
func (s *Server) DropReplies(n int) {
	defer s.lock()()
	s.drop = n
}

// Limit refuses all calls from now on.
func (s *Server) Limit() {
	defer s.lock()()
	s.limited = true
}

// Calls lists the method and address of each call so far.
func (s *Server) Calls() []string {
	defer s.lock()()
	return slices.Clone(s.addresses)
}

func (s *Server) addCard(list, name string) *card {
	c := &card{named: named{s.newID(), name}, ShortLink: fmt.Sprintf("Ca%06d", s.lastID), Board: s.boardID, List: list}
	s.cards = append(s.cards, c)
	return c
}

func (s *Server) record(kind string, by *member, c *card) *action {
	a := &action{ID: s.newID(), Date: time.Now(), By: by.ID, Creator: by, kind: kind}
	a.Data.Card, c.Active, s.actions = c.named, a.Date, append(s.actions, a)
	return a
}

// request is a call by a known member.
type request struct {
	*http.Request
	by *member
	in map[string]string
}

// refusal is sent as plain text.
type refusal struct {
	status int
	text   string
}

func (s *Server) serve(handler func(request) any) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		defer s.lock()()
		s.addresses = append(s.addresses, r.Method+" "+r.RequestURI)
		q := request{Request: r, by: find(s.members, func(m *member) bool {
			return r.Header.Get("Authorization") == fmt.Sprintf("OAuth oauth_consumer_key=%q, oauth_token=%q", Key, m.token)
		})}
		var out any
		switch writes := r.Method != http.MethodGet; {
		case q.by == nil: // it quotes the credential, which no client may pass on
			out = refusal{http.StatusUnauthorized, "invalid token: " + r.Header.Get("Authorization")}
		case s.limited:
			out = refusal{http.StatusTooManyRequests, "API_TOKEN_LIMIT_EXCEEDED"}
		case writes && q.by.kind == "observer":
			out = refusal{http.StatusUnauthorized, "unauthorized card permission requested"}
		case r.ContentLength != 0 && (r.Header.Get("Content-Type") != "application/json" || json.NewDecoder(r.Body).Decode(&q.in) != nil):
			out = invalid("body")
		default:
			if out = handler(q); writes && s.drop > 0 {
				s.drop--
				panic(http.ErrAbortHandler)
			}
		}
		if no, refused := out.(refusal); refused {
			http.Error(w, no.text, no.status)
			return
		}
		_ = json.NewEncoder(w).Encode(out) // the client may have left
	}
}
