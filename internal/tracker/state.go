package tracker

import (
	"slices"
	"strings"
)

// StateType is what a state means, whatever the board calls it.
type StateType string

// The types, in the order in which a ticket passes them.
const (
	Triage    StateType = "triage"
	Backlog   StateType = "backlog"
	Unstarted StateType = "unstarted"
	Started   StateType = "started"
	Completed StateType = "completed"
	Cancelled StateType = "cancelled"
)

// ParseStateType takes any letter case, both spellings of cancelled, and Linear's duplicate, which is a way to cancel.
func ParseStateType(word string) (StateType, bool) {
	switch t := StateType(strings.ToLower(strings.TrimSpace(word))); t {
	case Triage, Backlog, Unstarted, Started, Completed, Cancelled:
		return t, true
	case "canceled", "duplicate":
		return Cancelled, true
	}
	return "", false
}

// Closed reports whether no work is left.
func (t StateType) Closed() bool { return t == Completed || t == Cancelled }

// State is a column of a board.
type State struct {
	Name string
	Type StateType
}

// UsualStates are those of a system that has none of its own.
var UsualStates = []State{
	{"Triage", Triage}, {"Backlog", Backlog}, {"Todo", Unstarted}, {"In Progress", Started}, {"In Review", Started},
	{"Done", Completed}, {"Cancelled", Cancelled},
}

var otherNames = map[string]StateType{"open": Unstarted, "ready": Unstarted, "doing": Started, "review": Started, "codereview": Started, "closed": Completed}

// StateNamed tells a state's type from its name. An unknown one is triage, which starts no agent.
func StateNamed(name string) State {
	if i, err := FindState(UsualStates, name); err == nil {
		return State{name, UsualStates[i].Type}
	} else if t, ok := otherNames[plain(name)]; ok {
		return State{name, t}
	}
	return State{name, Triage}
}

// FindState returns the index of the state that Move means by wanted. For a usual state that the board lacks, that is
// the first of its type, so that a ticket "In Review" stays in progress where there is no column for reviews.
func FindState(states []State, wanted string) (int, error) {
	named := func(s State) bool { return plain(s.Name) == plain(wanted) }
	t, typed := ParseStateType(wanted)
	if usual := slices.IndexFunc(UsualStates, named); usual >= 0 {
		t, typed = UsualStates[usual].Type, true
	}
	i := slices.IndexFunc(states, named)
	if i < 0 && plain(wanted) == "inreview" {
		i = slices.IndexFunc(states, func(s State) bool { return s.Type == Started && strings.Contains(plain(s.Name), "review") })
	}
	if i < 0 && typed {
		i = slices.IndexFunc(states, func(s State) bool { return s.Type == t })
	}
	if i >= 0 {
		return i, nil
	}
	var names []string
	for _, s := range states {
		names = append(names, s.Name)
	}
	return 0, Refuse("the board has no state %q: use one of %s", wanted, strings.Join(names, ", "))
}

// plain makes "To Do", "to-do" and "todo" equal.
func plain(name string) string { return separators.Replace(strings.ToLower(name)) }

var separators = strings.NewReplacer(" ", "", "-", "", "_", "")

// Priority has Linear's numbers.
type Priority int

// The priorities.
const (
	NoPriority Priority = iota
	Urgent
	High
	Medium
	Low
)

var priorityWords = []string{"none", "urgent", "high", "medium", "low"}

// ParsePriority takes a word in any letter case, or its number.
func ParsePriority(word string) (Priority, bool) {
	for i, known := range priorityWords {
		if strings.EqualFold(word, known) || word == string(rune('0'+i)) {
			return Priority(i), true
		}
	}
	return NoPriority, false
}

func (p Priority) String() string {
	if p < Urgent || p > Low {
		p = NoPriority
	}
	return priorityWords[p]
}

// Rank is the place in a queue: urgent comes first, and no priority last.
func (p Priority) Rank() int {
	if p == NoPriority {
		return int(Low) + 1
	}
	return int(p)
}
