package ticket

import (
	"context"
	"strings"

	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/queue"
	"github.com/clawup/clawup/internal/tracker"
)

// change is an edit of a sub-ticket that exists. It cannot replace the description, of which the agent has seen a part at most.
type change struct {
	Key          string   `json:"key"`
	Append       string   `json:"append"`
	Title        string   `json:"title"`
	Priority     string   `json:"priority"`
	AddLabels    []string `json:"addLabels"`
	RemoveLabels []string `json:"removeLabels"`
	State        string   `json:"state"`
	Assign       string   `json:"assign"`
}

// own is what a result amends of its own ticket.
func (r result) own() change {
	return change{Title: r.Title, Priority: r.Priority, AddLabels: r.AddLabels, RemoveLabels: r.RemoveLabels}
}

// mayWake is true of a move too, since a state can add the ticket to its agent's queue.
func (e change) mayWake() bool { return e.Assign != "" || e.State != "" }

func (e change) amend(on string) []queue.Deed {
	if e.Title+e.Priority == "" && len(e.AddLabels)+len(e.RemoveLabels) == 0 {
		return nil
	}
	a := tracker.Amendment{Title: markdown.Line(e.Title), Labels: tracker.Edit{Add: lines(e.AddLabels), Drop: lines(e.RemoveLabels)}}
	if priority, given := tracker.ParsePriority(e.Priority); given {
		a.Priority = &priority
	}
	return []queue.Deed{{Act: queue.Amend, On: on, Amendment: a}}
}

// edits returns the deeds that change sub-tickets, and those that may start an agent on one. At the bound, none does.
func (p *post) edits(it *queue.Item, thread tracker.Thread, edits []change, handOffs int, bound bool) (changed, passed []queue.Deed) {
	for i, e := range edits {
		name := partName(it, mostParts+i+1)
		find := queue.Deed{Act: queue.Find, Name: name, Text: e.Key}
		if isOutside(thread.Ticket) { // a sub-ticket that cannot be marked gets no words that an outsider may have steered
			find.Labels = []string{outsideLabel}
		}
		changed = append(append(changed, find), e.amend(name)...)
		if more := safe(e.Append, tracker.MaxText); more != "" {
			changed = append(changed, queue.Deed{Act: queue.Append, On: name, Text: more})
		}
		comment, assign := p.passOn(thread, name, e.Assign, handOffs, bound)
		changed = append(changed, comment...)
		if state, _ := stateOf(e.State, thread); state.Name != "" && !bound {
			passed = append(passed, queue.Deed{Act: queue.Move, On: name, Text: state.Name})
		}
		passed = append(passed, assign...)
	}
	return changed, passed
}

// findSubTicket asks the board, since most do not list a ticket's children.
func (p *post) findSubTicket(ctx context.Context, w tracker.Write, it *queue.Item, find queue.Deed) (id string, _ error) {
	found, err := p.board.Read(ctx, find.Text)
	if err != nil {
		return "", err
	} else if !tracker.Has([]string{it.Ticket, it.Key}, found.Parent) {
		return "", tracker.Refuse("%s is no sub-ticket of %s, so it was not edited", found.Key, it.Key)
	} else if len(find.Labels) > 0 {
		err = p.board.Amend(ctx, w, found.ID, tracker.Amendment{Labels: tracker.Edit{Add: find.Labels}})
	}
	return found.ID, err
}

// appendTo finds its text there already if it is a repeat.
func (p *post) appendTo(ctx context.Context, w tracker.Write, ticket, text string) error {
	found, err := p.board.Read(ctx, ticket)
	if err != nil || strings.HasSuffix(found.Description, tracker.Tidy(text)) {
		return err
	}
	if text = strings.TrimLeft(found.Description+"\n\n"+text, "\n"); len(text) > tracker.MaxText {
		return tracker.Refuse("the description of %s would be longer than %d bytes", found.Key, tracker.MaxText)
	}
	return p.board.Describe(ctx, w, ticket, text)
}
