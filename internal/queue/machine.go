package queue

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clawup/clawup/internal/words"
)

// An error is often an outage of the model's provider, which three tries in a second would not outlast.
const retryAfter = time.Minute

// ErrOutOfTurn is for an event that is late, repeated or too early. The ledger is unchanged.
var ErrOutOfTurn = errors.New("the item is not where this event expects it")

// Position is where an item stood when the work behind an event began.
type Position struct {
	Item            string
	Round, Failures int
}

// Position is where the item stands.
func (it *Item) Position() Position {
	p := Position{Item: it.ID, Round: it.Round}
	if it.Build != nil {
		p.Failures = it.Build.Failures
	}
	return p
}

// Event is one of the types below.
type Event interface{ apply(step) bool }

type (
	// Started begins a round. See the ticket just before. With a Repo, the ticket is to become a pull request.
	Started struct {
		Repo, Branch, Head, Base string
		// With one of these, the round cannot begin.
		Later    bool   // another run has the branch
		Question string // goes on the ticket, which then waits for an answer
		Fault    string // counts as Errored
	}
	// Answered ends a round with what the agent asks for. If it Waits, it gets the ticket back when that has no open blocker.
	Answered struct {
		Deeds  []Deed
		Waits  bool
		Pushed bool // the work so far is on its branch
	}
	// Built says that the agent, or a clean rebase, has left a commit to check.
	Built struct{}
	// Failed says that the checks failed. If the item is then still Checking, its draft is to be published.
	Failed struct{}
	// Published says that the commit is pushed and has its pull request.
	Published struct {
		Pull   int
		URL    string
		Tester string // may be empty
		Deeds  []Deed // what the agent asks for besides
	}
	// Concluded says that the pull request was merged or closed.
	Concluded struct{ Merged bool }
	// Errored ends a round that gave no result. The reason is fit to publish.
	Errored struct{ Reason string }
	// Looked tells of a look at the run. The mark changes whenever that gets on.
	Looked struct{ Mark string }
)

type step struct {
	*Item
	ledger *Ledger
	rules  Rules
	now    time.Time
}

// Apply moves an item on.
func (l *Ledger) Apply(rules Rules, at Position, event Event, now time.Time) error {
	it := l.Item(at.Item)
	if it == nil || it.Position() != at || !event.apply(step{it, l, rules, now.UTC()}) {
		return ErrOutOfTurn
	}
	l.tidy(it.Ticket)
	return nil
}

// Resume closes the circuit breaker, and reports whether it was open.
func (l *Ledger) Resume() bool {
	if l.Breaker == nil {
		return false
	}
	l.Breaker, l.Errors = nil, 0
	for _, it := range l.Items() {
		it.NotBefore = time.Time{}
	}
	return true
}

func (e Started) apply(s step) bool {
	if !s.ledger.ready(s.Item, s.now) || s.ledger.free(s.rules) <= 0 {
		return false
	}
	if e.Later {
		s.NotBefore = s.now.Add(retryAfter)
		return true
	}
	// The ticket's turn shows the agent the whole thread, but a rebase may need no turn.
	if mention := s.ledger.find(s.Ticket, (*Item).waitingMention); mention != nil && !s.Mention && s.Pull() == 0 {
		s.Comments, mention.Phase = append(s.Comments, mention.Comments...), Left
	}
	s.Phase, s.Round, s.NotBefore, s.Watch, s.Seen = Running, s.Round+1, time.Time{}, Watch{At: s.now}, s.ledger.Revision+1
	switch {
	case e.Fault != "":
		return Errored{e.Fault}.apply(s)
	case e.Question != "":
		return Answered{Deeds: []Deed{{Act: Comment, Text: e.Question}}}.apply(s)
	case e.Repo == "":
		s.Build = nil
		return true
	}
	build := Build{Repo: e.Repo, Branch: e.Branch, Head: e.Head, Base: e.Base}
	if s.Build != nil {
		build.Pushed, build.Pull = s.Build.Pushed, s.Build.Pull
	}
	if s.Build = &build; build.Pull == 0 {
		s.owe(Deed{Act: Move, Text: s.rules.InProgress})
	}
	return true
}

// endRound frees the run's place after the deeds, which somebody is waiting for.
func (s step) endRound(next Phase, outcome string, deeds ...Deed) {
	s.owe(append(slices.Clone(deeds), Deed{Act: Cancel, Text: s.Run(), Outcome: outcome})...)
	s.Phase, s.Watch, s.Seen = next, Watch{}, s.ledger.Revision+1
}

func (e Answered) apply(s step) bool {
	if s.Phase != Running {
		return false
	}
	next := Handled
	switch {
	case s.Mention:
		next = Left
	case s.Pull() != 0:
		next = Awaiting
	case e.Waits:
		next = Blocked
	}
	if s.Build != nil {
		s.Build.Pushed = s.Build.Pushed || e.Pushed
	}
	s.ledger.Errors, s.Comments = 0, nil
	s.endRound(next, runFinished, e.Deeds...)
	return true
}

func (Built) apply(s step) bool {
	if s.Phase != Running || s.Build == nil {
		return false
	}
	s.Phase, s.Watch = Checking, Watch{At: s.now.Add(s.rules.ChecksTimeout)}
	return true
}

func (Failed) apply(s step) bool {
	if s.Phase != Checking || s.Build.Draft {
		return false
	}
	if s.Build.Failures+1 >= s.rules.Attempts {
		s.Build.Draft = true // Failures stays, since it names the commit
		return true
	}
	s.Phase, s.Watch = Running, Watch{At: s.now}
	s.Build.Failures++
	return true
}

func (e Published) apply(s step) bool {
	if s.Phase != Checking {
		return false
	}
	s.owe(e.Deeds...)
	switch first := s.Build.Pull == 0; {
	case s.Build.Draft && first:
		s.tell(s.rules.Agent, "The checks still fail after attempt %d. The work is in a draft: %s", s.Build.Failures+1, e.URL)
	case s.Build.Draft:
		s.tell(s.rules.Agent, "The checks fail since the rebase, and attempt %d has not mended that: %s", s.Build.Failures+1, e.URL)
	case first:
		s.owe(Deed{Act: Comment, Text: ReadyForReview + e.URL}, Deed{Act: Move, Text: s.rules.InReview})
		if e.Tester != "" {
			s.owe(Deed{Act: Assign, Agent: e.Tester})
		}
	}
	s.Build.Pull, s.Build.Pushed, s.ledger.Errors, s.Comments = e.Pull, true, 0, nil
	s.endRound(Awaiting, runFinished)
	return true
}

// ReadyForReview starts the comment that links a ticket to its pull request.
const ReadyForReview = "Ready for review: "

func (e Concluded) apply(s step) bool {
	switch {
	case s.Pull() == 0 || s.Phase == Left:
		return false
	case e.Merged:
		s.leave(Deed{Act: Move, Text: s.rules.Done}, Deed{Act: Forget})
		return true
	case s.Active():
		s.owe(Deed{Act: Cancel, Text: s.Run()})
	}
	s.owe(Deed{Act: Comment, Text: "The pull request was closed without a merge. To have the ticket worked again, assign it to " + s.rules.Agent + " and say what to change."})
	s.Phase, s.Build, s.Watch = Handled, nil, Watch{}
	return true
}

func (e Errored) apply(s step) bool {
	if !s.Active() {
		return false
	}
	s.endRound(Queued, runFailed)
	s.NotBefore = s.now.Add(retryAfter)
	l := s.ledger
	if l.Errors++; l.Errors >= s.rules.Errors && l.Breaker == nil {
		l.Breaker = &Breaker{Since: s.now, Reason: s.Key + ": " + e.Reason}
		s.owe(Deed{Act: Alert, Text: fmt.Sprintf("%s takes no more work: error %d in a row was on %s\nMend the cause, then comment `/clawup resume` or run `clawup resume`.",
			s.rules.Agent, l.Errors, l.Breaker.Reason)})
	}
	return true
}

// A look counts only once in CheckEvery, however many controllers take one.
func (e Looked) apply(s step) bool {
	if !s.Active() || s.now.Sub(s.Watch.At) < s.rules.CheckEvery {
		return false
	}
	still := 0
	if e.Mark == s.Watch.Mark {
		still = s.Watch.Still + 1
	}
	if s.Watch = (Watch{Mark: e.Mark, At: s.now, Still: still}); still == s.rules.StallChecks {
		s.tell(s.rules.Agent, "The run has made no progress in %s. It goes on until its time limit, or until the ticket is unassigned.", words.Count(still, "check"))
	}
	return true
}
