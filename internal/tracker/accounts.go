package tracker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A credential that was refused is tried again after this long.
const refusedFor = 5 * time.Minute

// Accounts are a system's clients: the one that serves all, and those of the agents that have a credential.
type Accounts[C any] struct {
	shared atomic.Pointer[C]
	all    []*account[C] // that of no agent first, if there is one
	own    map[string]*account[C]
	who    func(context.Context, *C) (string, error)
	mu     sync.Mutex // for what is known of each account
}

type account[C any] struct {
	client  *C
	agent   string
	user    string // stays known when the credential is refused later
	refusal error
	asked   time.Time
}

// NewAccounts takes tokens by agent. If shared is nil, the client of the first agent that is not locked out serves all.
// who returns the user that a client acts as.
func NewAccounts[C any](shared *C, tokens map[string]string, client func(token string) *C, who func(context.Context, *C) (string, error)) (*Accounts[C], error) {
	a := &Accounts[C]{own: map[string]*account[C]{}, who: who}
	if shared != nil {
		a.all = append(a.all, &account[C]{client: shared})
	}
	for _, agent := range slices.Sorted(maps.Keys(tokens)) {
		if tokens[agent] != "" {
			own := &account[C]{client: client(tokens[agent]), agent: strings.ToLower(agent)}
			a.all, a.own[own.agent] = append(a.all, own), own
		}
	}
	if len(a.all) == 0 {
		return nil, Refuse("the task system has no credential")
	}
	a.shared.Store(a.all[0].client)
	return a, nil
}

// Shared returns the client that reads, and that writes for those who have none.
func (a *Accounts[C]) Shared() *C { return a.shared.Load() }

// For returns the client that makes a write.
func (a *Accounts[C]) For(w Write) *C {
	if own := a.own[strings.ToLower(w.Agent)]; own != nil {
		return own.client
	}
	return a.Shared()
}

// ask finds out whom each client acts as, and which one serves all. The caller holds mu.
func (a *Accounts[C]) ask(ctx context.Context, anew bool) error {
	for _, one := range a.all {
		if !anew && !one.asked.IsZero() && (one.refusal == nil || time.Since(one.asked) < refusedFor) {
			continue
		}
		user, err := a.who(ctx, one.client)
		one.refusal, one.asked = nil, time.Time{}
		if err == nil {
			one.user, one.asked = user, time.Now()
			continue
		}
		if err = fmt.Errorf("looking up the user of %s: %w", Write{Agent: one.agent}.Name(), err); one.agent == "" || !errors.Is(err, ErrRefused) {
			return err
		}
		one.refusal, one.asked = err, time.Now()
	}
	for _, one := range a.all {
		if one.refusal == nil {
			a.shared.Store(one.client)
			return nil
		}
	}
	return a.all[0].refusal
}

// Lockouts is that of a Tracker.
func (a *Accounts[C]) Lockouts(ctx context.Context, anew bool) (map[string]error, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	err, locked := a.ask(ctx, anew), map[string]error{}
	for agent, one := range a.own {
		if one.refusal != nil {
			locked[agent] = one.refusal
		}
	}
	return locked, err
}

// Users asks once for each client whom it acts as. One that has always been locked out is missing.
func (a *Accounts[C]) Users(ctx context.Context) (Users, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.ask(ctx, false); err != nil {
		return nil, err
	}
	users := Users{}
	for _, one := range a.all {
		if _, taken := users[one.user]; taken {
			users[one.user] = ""
		} else if one.user != "" {
			users[one.user] = one.agent
		}
	}
	return users, nil
}

// User returns whom a write is made as.
func (a *Accounts[C]) User(ctx context.Context, w Write) (string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	err, client := a.ask(ctx, false), a.For(w)
	one := a.all[slices.IndexFunc(a.all, func(one *account[C]) bool { return one.client == client })]
	return one.user, cmp.Or(err, one.refusal)
}
