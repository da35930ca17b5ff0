package queue

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/clawup/clawup/internal/tracker"
)

// Act is a kind of deed.
type Act string

// The acts.
const (
	Comment  Act = "comment"
	Describe Act = "describe"
	Amend    Act = "amend"
	Append   Act = "append" // adds Text to the description as that is by then
	Create   Act = "create"
	Find     Act = "find"  // gives a Name and Labels to the sub-ticket whose key is Text, and is refused for any other ticket
	Block    Act = "block" // Text is the ticket that it waits for
	Assign   Act = "assign"
	Move     Act = "move"
	Alert    Act = "alert"
	Cancel   Act = "cancel" // ends the run whose id is Text, which may be over already
	Forget   Act = "forget" // removes the ticket's runs and session
)

// How the run of a round went, in the words of run.State.
const runFinished, runFailed = "finished", "failed"

// Deed is one thing to do outside the ledger. Doing it twice with one key must be as good as once.
type Deed struct {
	Act Act `json:"act"`
	// On is the ticket: empty for the item's own, or the Name of an earlier Create or Find.
	On     string `json:"on,omitempty"`
	Text   string `json:"text,omitempty"`
	Agent  string `json:"agent,omitempty"` // of an Assign, like Person
	Person string `json:"person,omitempty"`
	// Counts is set on the Comment that is the only record of a hand-off.
	Counts    bool              `json:"counts,omitempty"`
	Amendment tracker.Amendment `json:"amendment,omitzero"`
	// Outcome is empty on the Cancel of a run that is called off.
	Outcome string `json:"outcome,omitempty"`

	// Of a Create, whose description is Text.
	Name     string           `json:"name,omitempty"`
	Title    string           `json:"title,omitempty"`
	State    string           `json:"state,omitempty"`
	Labels   []string         `json:"labels,omitempty"`
	Priority tracker.Priority `json:"priority,omitempty"`
}

// DeedKey names the first deed that the item owes, and no other.
func (it *Item) DeedKey() string { return it.ID + "/" + strconv.Itoa(it.Paid) }

func (it *Item) owe(deeds ...Deed) { it.Owed = append(it.Owed, deeds...) }

// tell puts the same words on the ticket and before the owner.
func (it *Item) tell(agent, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	it.owe(Deed{Act: Comment, Text: text}, Deed{Act: Alert, Text: agent + ", " + it.Key + ": " + text})
}

// Receipt says how a deed ended.
type Receipt struct {
	Item, Key string
	Made      string // the id of the ticket that a Create made, or a Find found
	Refusal   string // why it can never be done
	Unsent    bool   // it is an Alert that is to be tried later
}

// Pay takes a deed off its item. A repeated receipt changes nothing.
func (l *Ledger) Pay(rules Rules, r Receipt) {
	it := l.Item(r.Item)
	if it == nil || len(it.Owed) == 0 || it.DeedKey() != r.Key {
		return
	}
	deed := it.Owed[0]
	it.Owed, it.Paid, it.Seen = it.Owed[1:], it.Paid+1, l.Revision+1
	if len(it.Owed) == 0 {
		it.Claim = Claim{}
	}
	// What the agent itself did to the ticket is no news to it, whichever of its items did that.
	held := l.Holding(it.Ticket)
	own := deed.On == "" && held != nil
	switch {
	case r.Unsent:
		l.Postpone(deed.Text)
	case r.Refusal != "":
		it.refused(deed)
		it.owe(Deed{Act: Alert, Text: fmt.Sprintf("%s, %s: clawup could not %s: %s", rules.Agent, it.Key, deed.Act, r.Refusal)})
	case deed.Act == Create || deed.Act == Find:
		if it.Made == nil {
			it.Made = map[string]string{}
		}
		it.Made[deed.Name] = r.Made
	case deed.Act == Move && own:
		held.State, held.Seen = deed.Text, it.Seen
	case deed.Act == Assign && own && deed.Agent != rules.Agent && held.Phase == Handled:
		held.Phase = Left // so that it enters anew if it is handed straight back
	}
	l.tidy(it.Ticket)
}

// refused takes back what could go round for ever without the deed: a hand-off that is not counted, and a wait for nothing.
func (it *Item) refused(deed Deed) {
	if deed.Counts {
		it.Owed = slices.DeleteFunc(it.Owed, func(d Deed) bool { return d.Act == Assign && d.On == deed.On && d.Agent != "" })
	}
	if it.Phase == Blocked && (deed.Act == Create || deed.On == "" && (deed.Counts || deed.Act == Block)) {
		it.Phase = Handled
	}
}

// Claim keeps two controllers from doing an item's deeds at the same time, which no board could tell from two deeds.
type Claim struct {
	By    string    `json:"by"`
	Until time.Time `json:"until"`
}

// Bars reports whether a controller must leave the deeds to another.
func (c Claim) Bars(controller string, now time.Time) bool {
	return c.By != controller && now.Before(c.Until)
}

const mostUnsent = 20

// Postpone keeps an alert for later, and drops the oldest of too many.
func (l *Ledger) Postpone(alert string) {
	if !slices.Contains(l.Unsent, alert) {
		l.Unsent = append(l.Unsent[max(0, len(l.Unsent)+1-mostUnsent):], alert)
	}
}
