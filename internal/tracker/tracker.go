// Package tracker is a task system in clawup's words. Its subpackages linear, github, trello and file are the systems.
// All four have run only against stand-ins.
//
// # Finding work
//
// A webhook says only where to look, and List may repeat a ticket, so compare what comes with what is known.
// Store a cursor together with the work that its tickets led to. Now and then list from the empty cursor:
// not every system tells of a ticket that was deleted or has left the board. Read a ticket before starting an agent on it.
//
// Start an agent only for a ticket or a comment whose Author.CanWrite is true. That an outsider's ticket has an agent proves nothing,
// since a template or a rule can set labels. What clawup wrote counts as a writer's, so an agent's mention can wake another: bound that.
//
// # Writing
//
// After any error, repeat a write with the same key. Do not run two with one key at the same time.
// Create, Comment and Block then happen once. Describe, Amend, Assign and Move send nothing if the ticket is already as asked,
// but only files keep their keys: elsewhere a repeat would undo what a person changed in between, so record each as done when it returns.
//
// Text is stored and read back as given, but for line ends and the space around it, and can forge no marker, author or field.
// The services render it as Markdown and notify whom it mentions. So remove secrets from an agent's text, take its mentions,
// and pass it through markdown.Safe with MaxText.
package tracker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clawup/clawup/internal/problem"
)

// MaxText is the most bytes of a description or a comment that every system takes.
const MaxText = 16000

// Tracker is one board. Where a method takes a ticket, that is its ID or its Key. It is safe for concurrent use.
type Tracker interface {
	// List returns the tickets that have changed or got a comment since a cursor, or for "" all that are open.
	// To spare calls, it may leave Author empty on a ticket that has no Agent.
	List(ctx context.Context, cursor string) (Changes, error)
	Read(ctx context.Context, ticket string) (Thread, error)
	// Lockouts returns why the board refuses the credential of each agent that it does, by the name in lower case. The others can go on,
	// but that agent's user may look like a person. It makes calls only at first, now and then for those, and if anew is set.
	Lockouts(ctx context.Context, anew bool) (map[string]error, error)

	// Create returns the ID of a ticket that is assigned to no agent, so that none starts before Block has been called.
	Create(ctx context.Context, w Write, d Draft) (string, error)
	Describe(ctx context.Context, w Write, ticket, text string) error
	Amend(ctx context.Context, w Write, ticket string, a Amendment) error
	Comment(ctx context.Context, w Write, ticket, text string) error
	Assign(ctx context.Context, w Write, ticket string, to Assignee) error
	// Move takes the name of a state or, failing that, a type or one of UsualStates, as FindState does.
	Move(ctx context.Context, w Write, ticket, state string) error
	// Block records that a ticket waits for another.
	Block(ctx context.Context, w Write, ticket, by string) error
}

// Board is a Tracker that tells its states. Every system is one.
type Board interface {
	Tracker
	// States are in the board's order.
	States(ctx context.Context) ([]State, error)
}

// Hookable is a Tracker whose webhook is registered by a call, and not by a person.
type Hookable interface {
	// RegisterHook has the board's events sent to an address, which must answer a HEAD with 200 already. A repeat changes nothing.
	RegisterHook(ctx context.Context, callbackURL string) error
}

// Changes is the result of List.
type Changes struct {
	Tickets  []Ticket
	Gone     []string     // the IDs of tickets that were deleted or archived
	Whole    bool         // Tickets are the open ones. Read one that is missing before giving it up: pages can shift
	Problems problem.List // of tickets that cannot be read: keep what is known of those
	Cursor   string
	// Silent has the IDs of the Tickets that are known to have no comment.
	Silent map[string]bool
}

// Ref names a ticket.
type Ref struct {
	ID    string // never changes
	Key   string // what people call it, such as ENG-12 or #12
	State State
}

// Ticket is one piece of work.
type Ticket struct {
	Ref
	URL, Title, Description string
	Priority                Priority
	Labels                  []string
	Assignee                Assignee
	Author                  Author
	Created                 time.Time // zero for a file that does not say
	Split                   bool      // clawup made it. Set only where its parent is linked later, which can fail

	// Only Linear tells these.
	Updated time.Time
	Team    []string // its key and its id
}

// Thread is a ticket with all that hangs on it.
type Thread struct {
	Ticket
	Parent    string    // an ID, or ""
	Children  []Ticket  // the first 20, only on Linear, and with no more than their Ref, texts and Author
	BlockedBy []Ref     // closed ones too; one on another board cannot be read
	Comments  []Comment // oldest first

	States  []State           // to which it can be moved; nil for UsualStates
	Handles map[string]string // the agents that have users of their own, by the name with which people mention those
}

// Comment is one comment on a ticket.
type Comment struct {
	ID, Text string
	Author   Author
	Created  time.Time // zero for a file that does not say
	Own      bool      // clawup posted it. The account does not tell, since it may be a person's too
}

// Author is who wrote a ticket or a comment.
type Author struct {
	Name     string
	Agent    string // for whom clawup wrote, or whose user this is
	CanWrite bool   // to the board, now
}

// Assignee is who has a ticket. A ticket can have both; Assign takes one, or neither to take the ticket from its agent.
type Assignee struct {
	Agent  string // in lower case
	Person string // a user name; Assign on Linear also takes a full name or an email address
}

// Draft is a ticket to create.
type Draft struct {
	Title, Description string
	State              string // as for Move; default: unstarted
	Priority           Priority
	Labels             []string // made if the board lacks them; those that assign or set a state are left out
	Parent             string   // makes it a sub-ticket
}

// Amendment changes what it has set of a ticket.
type Amendment struct {
	Title    string    `json:"title,omitempty"`
	Priority *Priority `json:"priority,omitempty"`
	Labels   Edit      `json:"labels,omitzero"` // those that stand for a field are left out
}

// Write says which write this is, and whose.
type Write struct {
	Key   string // the same for each repeat, and never used for another write of this kind
	Agent string // "" for clawup itself
}

// Hint is all that is taken from a webhook.
type Hint struct {
	Delivery string // the same for a repeat
	Ticket   string // the ID to read, which may be of another board; "" if the event is about no ticket
}

// Any other error may pass by itself.
var (
	// ErrNotFound means that the board has no such ticket.
	ErrNotFound = errors.New("no such ticket on this board")
	// ErrRefused means that asking again changes nothing until a person or the agent mends the cause.
	ErrRefused = errors.New("refused")
	// ErrSignature means that a webhook is not known to come from the service.
	ErrSignature = errors.New("the webhook's signature is missing, wrong or too old")
)

// Refuse makes an ErrRefused.
func Refuse(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrRefused, fmt.Errorf(format, args...))
}

// RateLimitError means that a service takes no more calls for a while.
type RateLimitError struct {
	Service string
	Until   time.Time
}

func (e *RateLimitError) Error() string {
	return fmt.Sprintf("%s takes no more calls until %s", e.Service, e.Until.UTC().Format("15:04:05 MST"))
}
