package ticket

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/queue"
	"github.com/clawup/clawup/internal/tracker"
)

// answered turns a checked result into deeds. Assignments come last, so that the next agent starts once, and sees all the rest.
func (p *post) answered(it *queue.Item, thread tracker.Thread, r result) queue.Answered {
	t := p.talkOf(thread)
	to, _ := p.assignee(r.Assign, thread)
	state, _ := stateOf(r.State, thread) // one that has gone from the board since the check moves nothing
	mentioned := p.team.mentioned(r.Comment, thread.Handles)
	unvouched := to.Agent != "" && isOutside(thread.Ticket) && !t.vouches(to.Agent, time.Now().Add(-queue.WakesFor))
	next := p.team.byName[to.Agent]
	if unvouched {
		next = nil
	}
	wakes := p.woken(it, thread.Ticket, mentioned, next, cmp.Or(state, thread.State))

	waits := len(r.WaitFor) > 0 || r.WaitForSplit
	passes := to.Agent != "" && (to.Agent != p.agent.Name || it.Mention)
	handsOn := passes || waits || len(wakes) > 0 || len(r.Split) > 0 || slices.ContainsFunc(r.Edit, change.mayWake)
	bound := handsOn && t.handOffs >= p.tasks.HandOffs

	made, assigned := p.split(it, thread, r, t.handOffs+1, bound)
	edited, passed := p.edits(it, thread, r.Edit, t.handOffs+1, bound)
	deeds := slices.Concat(r.describe(thread.Description), r.own().amend(""), made, edited)
	for _, key := range r.WaitFor {
		deeds = append(deeds, queue.Deed{Act: queue.Block, Text: key})
	}
	if state.Name != "" {
		deeds = append(deeds, queue.Deed{Act: queue.Move, Text: state.Name})
	}
	text := safe(r.Comment, tracker.MaxText-roomForClawupsPart)
	if unvouched && !bound {
		text = strings.TrimLeft(text+"\n\n"+notYet(to.Agent), "\n")
	}
	if handsOn && !bound {
		text = handOff(text, t.handOffs+1, wakes)
	}
	if text != "" {
		deeds = append(deeds, queue.Deed{Act: queue.Comment, Text: text, Counts: handsOn && !bound})
	}
	deeds = slices.Concat(deeds, assigned, passed)
	if to != (tracker.Assignee{}) && (!bound || !passes) {
		deeds = append(deeds, queue.Deed{Act: queue.Assign, Agent: to.Agent, Person: to.Person})
	}
	if bound {
		deeds = append(deeds, p.ending(thread, t)...)
	}
	if slices.Contains(mentioned, theOwner) {
		deeds = append(deeds, p.alert(thread, markdown.Printable(markdown.Cut(tracker.Tidy(r.Comment), mostAlert))))
	}
	return queue.Answered{Deeds: deeds, Waits: waits && !bound}
}

// woken lists the teammates whom a result's comment calls. next, if set, is assigned the ticket in the given state.
func (p *post) woken(it *queue.Item, ticket tracker.Ticket, mentioned []string, next *fleet.Agent, state tracker.State) []string {
	wakes := slices.DeleteFunc(slices.Clone(mentioned), func(name string) bool { return name == p.agent.Name || name == theOwner })
	// An agent that takes the ticket on sees the comment anyway. One that has it already would notice nothing.
	if next != nil && next != p.agent {
		if p.addressee(ticket) == next.Name && ticket.Assignee.Agent != "" {
			wakes = append(wakes, next.Name)
		} else if p.post(next).rules.Takes(state) {
			wakes = slices.DeleteFunc(wakes, func(name string) bool { return name == next.Name })
		}
	}
	if it.Phase == queue.Checking && it.Pull() == 0 && !it.Build.Draft { // the pull request that follows goes to a tester
		wakes = slices.DeleteFunc(wakes, func(name string) bool { return p.team.byName[name].IsTester() })
	}
	return slices.Compact(slices.Sorted(slices.Values(wakes)))
}

// describe returns the deed that replaces a description or adds to it, if the result asks for either.
func (r result) describe(current string) []queue.Deed {
	if strings.TrimSpace(r.Description) != "" {
		return []queue.Deed{{Act: queue.Describe, Text: safe(r.Description, tracker.MaxText)}}
	} else if more := safe(r.Append, tracker.MaxText-len(current)-2); more != "" {
		return []queue.Deed{{Act: queue.Describe, Text: strings.TrimLeft(current+"\n\n"+more, "\n")}}
	}
	return nil
}

func lines(texts []string) (out []string) {
	for _, text := range texts {
		out = append(out, strings.TrimSpace(markdown.Line(tracker.Tidy(text))))
	}
	return out
}

func notYet(agent string) string {
	return "This ticket has words from somebody without write access, so " + markdown.Code(agent) + " starts on it only when a writer mentions it here."
}

// split returns the deeds that make the sub-tickets, and those that assign them. At the bound, no agent gets one.
func (p *post) split(it *queue.Item, thread tracker.Thread, r result, handOffs int, bound bool) (made, assigned []queue.Deed) {
	name := func(number int) string { return partName(it, number) }
	var blocks, comments []queue.Deed
	for i, sub := range r.Split {
		create := queue.Deed{Act: queue.Create, Name: name(i + 1), Title: markdown.Line(sub.Title), Text: safe(sub.Description, tracker.MaxText), Priority: thread.Priority}
		if priority, given := tracker.ParsePriority(sub.Priority); given {
			create.Priority = priority
		}
		if state, err := stateOf(sub.State, thread); err == nil {
			create.State = state.Name
		}
		if create.Labels = lines(sub.Labels); isOutside(thread.Ticket) {
			create.Labels = append(create.Labels, outsideLabel)
		}
		made = append(made, create)

		if sub.After == nil && i > 0 {
			sub.After = []int{i}
		}
		for _, earlier := range slices.Compact(slices.Sorted(slices.Values(sub.After))) {
			blocks = append(blocks, queue.Deed{Act: queue.Block, On: create.Name, Text: name(earlier)})
		}
		if r.WaitForSplit {
			blocks = append(blocks, queue.Deed{Act: queue.Block, Text: create.Name})
		}

		comment, assign := p.passOn(thread, create.Name, sub.Assign, handOffs, bound)
		comments, assigned = append(comments, comment...), append(assigned, assign...)
	}
	return slices.Concat(made, blocks, comments), assigned
}

// passOn returns the deed that assigns a sub-ticket, if one may, and the comment that counts its hand-offs.
func (p *post) passOn(parent tracker.Thread, on, name string, handOffs int, bound bool) (comment, assign []queue.Deed) {
	to, known := p.assignee(name, parent)
	if !known || bound && to.Agent != "" {
		return nil, nil
	}
	if text := "Split from " + markdown.Code(parent.Key) + "."; to.Agent != "" {
		if isOutside(parent.Ticket) {
			text += " " + notYet(to.Agent)
		}
		// A sub-ticket gets half of the hand-offs that are left, so splitting again and again soon ends.
		handOffs = p.tasks.HandOffs - max(0, p.tasks.HandOffs-handOffs)/2
		comment = []queue.Deed{{Act: queue.Comment, On: on, Text: handOff(text, handOffs, nil), Counts: true}}
	}
	return comment, []queue.Deed{{Act: queue.Assign, On: on, Agent: to.Agent, Person: to.Person}}
}
