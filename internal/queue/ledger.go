// Package queue decides what an agent works on: which tickets enter and leave its queue, and how each moves from phase to phase.
// It calls nobody. What must be done outside is written into the ledger as a deed, so a controller that dies loses none.
package queue

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/clawup/clawup/internal/tracker"
)

const version = 1

// Phase is where an item stands.
type Phase string

// The phases.
const (
	Queued   Phase = "QUEUED"
	Running  Phase = "AGENT_RUNNING"
	Checking Phase = "BUILD_CHECK"
	Awaiting Phase = "AWAITING_REVIEW"
	Blocked  Phase = "IDLE_BLOCKED"
	Handled  Phase = "HANDLED" // the agent keeps the ticket, and has nothing to do until that changes
	Left     Phase = "LEFT"    // the item goes once its deeds are done
)

// Ledger is all that is known of one agent's work.
type Ledger struct {
	Version int `json:"version"`
	// Revision counts the times that the ledger was stored.
	Revision int       `json:"revision"`
	Since    time.Time `json:"since"`
	Serial   int       `json:"serial"`
	Board    string    `json:"board"`            // whose tickets these are
	Cursor   string    `json:"cursor,omitempty"` // up to which its changes are in here
	// Listed is when the cursor was taken, and Swept when all open tickets were last compared with the rules that Rules stands for.
	Listed time.Time `json:"listed,omitzero"`
	Swept  time.Time `json:"swept,omitzero"`
	Rules  string    `json:"rules,omitempty"`
	// Again are the tickets whose changes the cursor has passed, but which could not be taken in yet.
	Again []string `json:"again,omitempty"`

	Tickets map[string][]*Item `json:"tickets,omitempty"` // by ticket id, oldest first
	// Heard has the time of each comment that has woken the agent, by ticket and comment.
	Heard map[string]time.Time `json:"heard,omitempty"`
	// Closed has the time at which each outsider's ticket was seen to be closed. Its author can open it again.
	Closed map[string]time.Time `json:"closed,omitempty"`

	Unsent    []string `json:"unsent,omitempty"`    // alerts, for which no work waits
	LockedOut bool     `json:"lockedOut,omitempty"` // there has been an alert that the board refuses the agent's credential

	Errors  int      `json:"errors,omitempty"` // in a row
	Breaker *Breaker `json:"breaker,omitempty"`
}

// Breaker is an open circuit breaker. Nothing starts while there is one.
type Breaker struct {
	Since  time.Time `json:"since"`
	Reason string    `json:"reason"`
}

// Item is one stay of a ticket in the queue, or a call to answer its comments.
type Item struct {
	ID       string           `json:"id"` // is never used again, not even after the ledger is lost
	Ticket   string           `json:"ticket"`
	Key      string           `json:"key"`
	Mention  bool             `json:"mention,omitempty"`
	Comments []string         `json:"comments,omitempty"` // that call for an answer
	Priority tracker.Priority `json:"priority,omitempty"`
	Added    time.Time        `json:"added"`

	Phase    Phase    `json:"phase"`
	State    string   `json:"state,omitempty"`    // of the ticket, as last seen or set
	Seen     int      `json:"seen,omitempty"`     // the revision that a sight must have known to count
	Blockers []string `json:"blockers,omitempty"` // the open tickets that it waits for

	Round     int       `json:"round,omitempty"` // each has one run
	NotBefore time.Time `json:"notBefore,omitzero"`
	Watch     Watch     `json:"watch,omitzero"`
	Build     *Build    `json:"build,omitempty"`

	Owed  []Deed `json:"owed,omitempty"` // to be done in this order, before all else
	Paid  int    `json:"paid,omitempty"` // how many are done
	Claim Claim  `json:"claim,omitzero"`
	// Made has the id of each ticket that a deed has created, by the deed's Name.
	Made map[string]string `json:"made,omitempty"`
}

// Build is the way of an engineer's ticket to a merge.
type Build struct {
	Repo   string `json:"repo"`
	Branch string `json:"branch"`
	// Head and Base are those of the round's run.
	Head     string `json:"head"`
	Base     string `json:"base"`
	Failures int    `json:"failures,omitempty"` // of the checks, in this round
	Pushed   bool   `json:"pushed,omitempty"`   // the branch exists, so a new round starts with a rebase
	Pull     int    `json:"pull,omitempty"`
	Draft    bool   `json:"draft,omitempty"`  // the round is out of attempts
	Behind   bool   `json:"behind,omitempty"` // a ticket that it waited for has closed since the round began
}

// Watch is what the last looks at a run have found.
type Watch struct {
	Mark  string    `json:"mark,omitempty"`
	At    time.Time `json:"at"`
	Still int       `json:"still,omitempty"` // looks in a row that found the same mark
}

// New returns the ledger of an agent that has had no ticket of this board.
func New(board string, now time.Time) *Ledger {
	return &Ledger{Version: version, Board: board, Since: now.UTC(), Tickets: map[string][]*Item{}, Heard: map[string]time.Time{}, Closed: map[string]time.Time{}}
}

// Parse undoes Encode.
func Parse(data []byte) (*Ledger, error) {
	l := New("", time.Time{})
	l.Version = 0
	err := json.Unmarshal(data, l)
	if l.Version > version {
		return nil, fmt.Errorf("the ticket ledger has version %d, and this clawup reads %d: upgrade it", l.Version, version)
	} else if err == nil && l.Version != version {
		err = errors.New("it has no version")
	}
	if err != nil {
		return nil, fmt.Errorf("reading the ticket ledger: %w", err)
	}
	return l, nil
}

// Encode gives equal ledgers equal bytes. Add one to Revision before storing a changed one.
func (l *Ledger) Encode() []byte {
	data, err := json.Marshal(l)
	if err != nil {
		panic(err) // a ledger holds only what JSON can
	}
	return data
}

// Item finds an item by its id, or returns nil.
func (l *Ledger) Item(id string) *Item {
	for _, items := range l.Tickets {
		if i := slices.IndexFunc(items, func(it *Item) bool { return it.ID == id }); i >= 0 {
			return items[i]
		}
	}
	return nil
}

// Holding returns the item by which a ticket is in the queue, or nil.
func (l *Ledger) Holding(ticket string) *Item {
	return l.find(ticket, func(it *Item) bool { return !it.Mention && it.Phase != Left })
}

func (l *Ledger) find(ticket string, match func(*Item) bool) *Item {
	if i := slices.IndexFunc(l.Tickets[ticket], match); i >= 0 {
		return l.Tickets[ticket][i]
	}
	return nil
}

func (l *Ledger) add(ticket tracker.Ref, now time.Time) *Item {
	l.Serial++
	id := strconv.FormatInt(now.UnixMilli(), 36) + "-" + strconv.Itoa(l.Serial)
	it := &Item{ID: id, Ticket: ticket.ID, Key: ticket.Key, Added: now.UTC(), Phase: Queued}
	l.Tickets[ticket.ID] = append(l.Tickets[ticket.ID], it)
	return it
}

// tidy ends each change of a ticket's items.
func (l *Ledger) tidy(ticket string) {
	l.Tickets[ticket] = slices.DeleteFunc(l.Tickets[ticket], func(it *Item) bool { return it.Phase == Left && len(it.Owed) == 0 })
	// A comment may answer what the agent asked, so it gets the ticket itself back.
	if it := l.Holding(ticket); it != nil && it.Phase == Handled && len(it.Owed) == 0 && l.find(ticket, (*Item).waitingMention) != nil {
		it.Phase = Queued
	}
	if len(l.Tickets[ticket]) == 0 {
		delete(l.Tickets, ticket)
	}
}

// Run is the id of the run of the item's round.
func (it *Item) Run() string { return it.ID + "-" + strconv.Itoa(it.Round) }

// Active reports whether the item has a run under way.
func (it *Item) Active() bool { return it.Phase == Running || it.Phase == Checking }

// Pull is the number of the item's pull request, or zero.
func (it *Item) Pull() int {
	if it.Build == nil {
		return 0
	}
	return it.Build.Pull
}

func (it *Item) waitingMention() bool { return it.Mention && it.Phase == Queued }
