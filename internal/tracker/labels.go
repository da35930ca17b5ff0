package tracker

import (
	"slices"
	"strings"
)

// Prefix starts a label that stands for a field.
type Prefix string

// Every system has the first. The others serve where the field is missing.
const (
	AgentLabel    Prefix = "agent:"
	StateLabel    Prefix = "status:"
	PriorityLabel Prefix = "priority:"
)

func (p Prefix) cut(label string) (string, bool) {
	if len(label) <= len(p) || !strings.EqualFold(label[:len(p)], string(p)) {
		return "", false
	}
	return strings.TrimSpace(label[len(p):]), true
}

// Value returns what the labels say, or "". Of several it takes the same one, whatever their order.
func (p Prefix) Value(labels []string) string {
	for _, label := range slices.Sorted(slices.Values(labels)) {
		if value, ok := p.cut(label); ok {
			return value
		}
	}
	return ""
}

// Set returns the edit after which the labels say value, or for "" nothing.
func (p Prefix) Set(labels []string, value string) Edit {
	var e Edit
	if value != "" {
		e.Add = []string{string(p) + value}
	}
	for _, label := range labels {
		if has, ok := p.cut(label); ok && value != "" && strings.EqualFold(has, value) {
			e.Add = nil
		} else if ok {
			e.Drop = append(e.Drop, label)
		}
	}
	return e
}

// Edit changes a set of labels or users, and leaves the rest of it to others.
type Edit struct {
	Add  []string `json:"add,omitempty"`
	Drop []string `json:"drop,omitempty"`
}

// Steps adds before it drops, so that whoever looks in between sees the old value or the new one.
func (e Edit) Steps(add, drop func(string) error) (steps []Step) {
	for _, name := range e.Add {
		steps = append(steps, func() error { return add(name) })
	}
	for _, name := range e.Drop {
		steps = append(steps, func() error { return drop(name) })
	}
	return steps
}

// PriorityOf reads a priority from labels. It takes no number, since boards differ on what 0 means.
func PriorityOf(labels []string) Priority {
	return Priority(max(0, slices.Index(priorityWords, strings.ToLower(PriorityLabel.Value(labels)))))
}

// PlainLabels are the draft's labels that neither assign nor set a state, each once.
func (d Draft) PlainLabels() (labels []string) {
	for _, label := range d.Labels {
		_, assigns := AgentLabel.cut(label)
		_, moves := StateLabel.cut(label)
		if !assigns && !moves && strings.TrimSpace(label) != "" && !Has(labels, label) {
			labels = append(labels, label)
		}
	}
	return labels
}

// LabelsWithPriority is PlainLabels for a system that has no priorities.
func (d Draft) LabelsWithPriority() []string {
	labels := d.PlainLabels()
	if d.Priority == NoPriority {
		return labels
	}
	return PriorityLabel.Set(labels, d.Priority.String()).Apply(labels)
}

// IsField reports whether a label stands for a field.
func IsField(label string) bool {
	return slices.ContainsFunc([]Prefix{AgentLabel, StateLabel, PriorityLabel}, func(p Prefix) bool { _, is := p.cut(label); return is })
}

// Left returns what is left to do to a ticket's labels.
func (a Amendment) Left(labels []string) (left Edit) {
	for _, label := range a.Labels.Add {
		if !IsField(label) && strings.TrimSpace(label) != "" && !Has(labels, label) && !Has(left.Add, label) {
			left.Add = append(left.Add, label)
		}
	}
	for _, label := range labels {
		if !IsField(label) && Has(a.Labels.Drop, label) && !Has(a.Labels.Add, label) {
			left.Drop = append(left.Drop, label)
		}
	}
	return left
}

// LeftWithPriority is Left for a system that has no priorities.
func (a Amendment) LeftWithPriority(labels []string) Edit {
	left := a.Left(labels)
	if a.Priority == nil {
		return left
	}
	set := PriorityLabel.Set(labels, strings.TrimPrefix(a.Priority.String(), NoPriority.String()))
	return Edit{append(left.Add, set.Add...), append(left.Drop, set.Drop...)}
}

// Retitles reports whether the title is left to change.
func (a Amendment) Retitles(title string) bool { return a.Title != "" && a.Title != title }

// Apply returns the set after the edit.
func (e Edit) Apply(set []string) []string {
	return append(slices.DeleteFunc(slices.Clone(set), func(name string) bool { return Has(e.Drop, name) }), e.Add...)
}

// Has looks for a name in any letter case.
func Has(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}
