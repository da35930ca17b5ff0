package ticket

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/tracker"
)

// The limits of a result. A text leaves room for its escapes and for what clawup adds.
const (
	mostText           = tracker.MaxText * 3 / 4
	mostTitle          = 200
	mostParts          = 10
	mostEdits          = 10
	mostLabels         = 10
	mostLabel          = 50
	mostWaits          = 10
	mostAlert          = 3000
	roomForClawupsPart = 2000
)

// result is what an agent asks clawup to do with a ticket. All of it is optional.
type result struct {
	Comment      string   `json:"comment"`
	Description  string   `json:"description"`
	Append       string   `json:"append"`
	Title        string   `json:"title"`
	Priority     string   `json:"priority"`
	AddLabels    []string `json:"addLabels"`
	RemoveLabels []string `json:"removeLabels"`
	Split        []part   `json:"split"`
	Edit         []change `json:"edit"`
	State        string   `json:"state"`
	Assign       string   `json:"assign"`
	WaitFor      []string `json:"waitFor"`
	WaitForSplit bool     `json:"waitForSplit"`
}

// part is a sub-ticket.
type part struct {
	Title       string   `json:"title"`
	Description string   `json:"description"`
	Assign      string   `json:"assign"`
	State       string   `json:"state"`
	Priority    string   `json:"priority"`
	Labels      []string `json:"labels"`
	After       []int    `json:"after"` // from 1; nil for the one before it
}

const resultShape = "```json\n" + `{
  "comment": "Markdown. @name wakes a teammate, and @owner alerts the owner.",
  "append": "Markdown to add to the description",
  "description": "Markdown that replaces the description; its links and images then show as text, so prefer append",
  "title": "a new title",
  "priority": "urgent, high, medium, low or none",
  "addLabels": ["…"],
  "removeLabels": ["…"],
  "split": [{"title": "[1/2] …", "description": "…", "assign": "a name", "state": "a state", "priority": "urgent, high, medium or low", "labels": ["…"], "after": []}],
  "edit": [{"key": "of a sub-ticket that this ticket has already", "append": "…", "title": "…", "priority": "…", "addLabels": ["…"], "removeLabels": ["…"], "state": "…", "assign": "…"}],
  "state": "one of the board's states",
  "assign": "a teammate's name, or owner",
  "waitFor": ["the key of another ticket"],
  "waitForSplit": false
}` + "\n```\n\nLeave out each key that you do not need: `{}` does nothing. A sub-ticket waits for the one before it, " +
	"unless `after` lists, by their numbers from 1, the earlier ones that it needs. " +
	"With `waitFor` or `waitForSplit`, you get this ticket again when those tickets are closed."

// check says all that is wrong with a result, in words for the agent.
func (p *post) check(r *result, thread tracker.Thread) error {
	var faults []error
	must := func(ok bool, format string, args ...any) {
		if !ok {
			faults = append(faults, fmt.Errorf(format, args...))
		}
	}
	common := func(where, assign, state string, texts ...string) {
		_, known := p.assignee(assign, thread)
		must(known || assign == "", "%sassign: %q is neither one of the teammates nor the owner", where, assign)
		_, err := stateOf(state, thread)
		must(err == nil, "%sstate: %v", where, err)
		must(!slices.ContainsFunc(texts, func(text string) bool { return len(text) > mostText }), "%sa text is longer than %d bytes", where, mostText)
	}
	sorting := func(where, priority string, labels []string) {
		_, known := tracker.ParsePriority(priority)
		must(known || priority == "", "%spriority: write urgent, high, medium, low or none", where)
		must(len(labels) <= mostLabels && !slices.ContainsFunc(labels, func(label string) bool { return label == "" || len(label) > mostLabel }),
			"%slabels: there may be %d, of 1 to %d bytes", where, mostLabels, mostLabel)
	}
	amending := func(where string, e change) {
		relabelled := lines(slices.Concat(e.AddLabels, e.RemoveLabels))
		sorting(where, e.Priority, relabelled)
		must(!slices.ContainsFunc(relabelled, tracker.IsField), "%slabels: for agent:, status: and priority:, use assign, state and priority", where)
		must(!tracker.Has(relabelled, outsideLabel), "%slabels: only a person can change %s", where, outsideLabel)
		must(len(e.Title) <= mostTitle, "%stitle: it may have %d bytes", where, mostTitle)
	}
	isKey := func(key string) bool { return key != "" && len(key) <= mostTitle && !strings.Contains(key, madePrefix) }
	amending("", r.own())
	common("", r.Assign, r.State, r.Comment, r.Description, r.Append)
	room := max(0, mostText-len(thread.Description))
	must(r.Description == "" || r.Append == "", "give description or append, not both")
	must(len(r.Append) <= room, "append: the description has room for only %d bytes more; put the rest in the comment", room)
	must(len(r.Split) <= mostParts, "split: there may be %d sub-tickets at most", mostParts)
	must(len(r.Split) > 0 || !r.WaitForSplit, "waitForSplit: there is no split")
	must(len(r.WaitFor) <= mostWaits, "waitFor: there may be %d tickets at most", mostWaits)
	for _, key := range r.WaitFor {
		must(isKey(key), "waitFor: %.40q is no ticket's key", key)
		must(!tracker.Has([]string{thread.ID, thread.Key}, key), "waitFor: a ticket cannot wait for itself")
	}
	for i, sub := range r.Split[:min(len(r.Split), mostParts)] {
		where := fmt.Sprintf("sub-ticket %d: ", i+1)
		common(where, sub.Assign, sub.State, sub.Description)
		must(strings.TrimSpace(sub.Title) != "" && len(sub.Title) <= mostTitle, "%sit needs a title of up to %d bytes", where, mostTitle)
		sorting(where, sub.Priority, sub.Labels)
		must(!slices.ContainsFunc(sub.After, func(n int) bool { return n < 1 || n > i }), "%safter: name only earlier sub-tickets", where)
	}
	must(len(r.Edit) <= mostEdits, "edit: there may be %d at most", mostEdits)
	for i, e := range r.Edit[:min(len(r.Edit), mostEdits)] {
		where := fmt.Sprintf("edit %d: ", i+1)
		must(isKey(e.Key) && !tracker.Has([]string{thread.ID, thread.Key}, e.Key), "%skey: give that of one of this ticket's sub-tickets", where)
		common(where, e.Assign, e.State, e.Append)
		amending(where, e)
	}
	return errors.Join(faults...)
}

// assignee finds a teammate, the owner, or a writer who is on the ticket.
func (p *post) assignee(name string, thread tracker.Thread) (tracker.Assignee, bool) {
	switch meant := p.team.meant(name, thread.Handles); {
	case meant == theOwner:
		return tracker.Assignee{Person: p.team.owner}, true
	case meant != "":
		return tracker.Assignee{Agent: meant}, true
	}
	authors := []tracker.Author{thread.Author}
	for _, c := range thread.Comments {
		if !c.Own {
			authors = append(authors, c.Author)
		}
	}
	for _, a := range authors {
		if a.CanWrite && a.Name != "" && strings.EqualFold(a.Name, strings.TrimPrefix(name, "@")) {
			return tracker.Assignee{Person: a.Name}, true
		}
	}
	return tracker.Assignee{}, false
}

func statesOf(thread tracker.Thread) []tracker.State {
	if thread.States == nil {
		return tracker.UsualStates
	}
	return thread.States
}

// stateOf gives the board's own spelling, by which the ledger knows the agent's move from a person's. No name gives no state.
func stateOf(name string, thread tracker.Thread) (tracker.State, error) {
	if name == "" {
		return tracker.State{}, nil
	}
	i, err := tracker.FindState(statesOf(thread), name)
	if err != nil {
		return tracker.State{}, err
	}
	return statesOf(thread)[i], nil
}
