package tracker

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// Accounts are a system's clients: the one that serves all, and those of the agents that have a credential.
type Accounts[C any] struct {
	Shared   *C
	borrowed bool
	own      map[string]*C
	who      func(context.Context, *C) (string, error)

	mu    sync.Mutex
	known map[*C]string
}

// NewAccounts takes tokens by agent. If shared is nil, the first agent's client serves all. who returns the user that a client acts as.
func NewAccounts[C any](shared *C, tokens map[string]string, client func(token string) *C, who func(context.Context, *C) (string, error)) (*Accounts[C], error) {
	a := &Accounts[C]{Shared: shared, own: map[string]*C{}, who: who, known: map[*C]string{}}
	for _, agent := range slices.Sorted(maps.Keys(tokens)) {
		if tokens[agent] == "" {
			continue
		}
		c := client(tokens[agent])
		if a.own[strings.ToLower(agent)] = c; a.Shared == nil {
			a.Shared, a.borrowed = c, true
		}
	}
	if a.Shared == nil {
		return nil, Refuse("the task system has no credential")
	}
	return a, nil
}

// For returns the client that makes a write.
func (a *Accounts[C]) For(w Write) *C {
	if c := a.own[strings.ToLower(w.Agent)]; c != nil {
		return c
	}
	return a.Shared
}

// Users asks once for each client whom it acts as.
func (a *Accounts[C]) Users(ctx context.Context) (Users, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	users, clients := Users{}, maps.Clone(a.own)
	if !a.borrowed {
		clients[""] = a.Shared
	}
	for agent, c := range clients {
		if a.known[c] == "" {
			user, err := a.who(ctx, c)
			if err != nil {
				return nil, fmt.Errorf("looking up the user of %s: %w", Write{Agent: agent}.Name(), err)
			}
			a.known[c] = user
		}
		if _, taken := users[a.known[c]]; taken {
			agent = ""
		}
		users[a.known[c]] = agent
	}
	return users, nil
}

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

// User returns whom a write is made as.
func (a *Accounts[C]) User(ctx context.Context, w Write) (string, error) {
	_, err := a.Users(ctx)
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.known[a.For(w)], err
}
