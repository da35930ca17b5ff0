package tracker

import (
	"slices"
	"strings"
)

// Users are those as whom clawup acts, each with the agent that has it to itself, or "".
type Users map[string]string

// Ours reports whether clawup acts as this user.
func (u Users) Ours(user string) bool {
	_, ours := u[user]
	return ours
}

// Handles is for Thread.Handles.
func (u Users) Handles(name func(user string) string) map[string]string {
	handles := map[string]string{}
	for user, agent := range u {
		if agent != "" {
			handles[name(user)] = agent
		}
	}
	return handles
}

// Assignee tells who has a ticket. An agent's user counts before a label.
func (u Users) Assignee(labels, assigned []string, name func(user string) string) Assignee {
	to := Assignee{Agent: strings.ToLower(AgentLabel.Value(labels))}
	for _, user := range slices.Backward(assigned) {
		if u[user] != "" {
			to.Agent = u[user]
		} else {
			to.Person = name(user)
		}
	}
	return to
}

// Reassign returns the edits of labels and of assigned users that Assign makes. Here to.Person is a user as the system knows it.
// People stay assigned beside an agent.
func (u Users) Reassign(to Assignee, labels, assigned []string) (ofLabels, ofUsers Edit) {
	label, wanted := strings.ToLower(to.Agent), to.Person
	for user, agent := range u {
		if agent != "" && agent == label {
			label, wanted = "", user
		}
	}
	if wanted != "" && !Has(assigned, wanted) {
		ofUsers.Add = []string{wanted}
	}
	for _, user := range assigned {
		if !strings.EqualFold(user, wanted) && (u[user] != "" || to.Person != "") {
			ofUsers.Drop = append(ofUsers.Drop, user)
		}
	}
	return AgentLabel.Set(labels, label), ofUsers
}

// Handover orders the steps of Reassign's edits so that the new holder is on the ticket before the old one is off it.
func Handover(ofLabels, ofUsers []Step, labels Edit) []Step {
	return slices.Concat(ofLabels[:len(labels.Add)], ofUsers, ofLabels[len(labels.Add):])
}
