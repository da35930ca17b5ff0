package run

import (
	"slices"
	"sync"
	"time"
)

const (
	mostIdle = 8 // sessions on one machine
	idleFor  = 10 * time.Minute
)

// idle holds sessions between calls, which saves each call a login. A squad shares them.
type idle struct {
	mu       sync.Mutex
	sessions map[string][]*entry // by machine
	lastSeen map[string]sighting // by agent
	closed   bool
}

// sighting is where an agent's last call went, and when that ended.
type sighting struct {
	machine string
	at      time.Time
}

// machineOf is empty unless the agent had a call lately. Such an agent needs no listing, and so no cloud API.
func (p *idle) machineOf(agent string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if seen := p.lastSeen[agent]; time.Since(seen.at) < idleFor {
		return seen.machine
	}
	return ""
}

// take returns the machine's session that was used last, or nil.
func (p *idle) take(machine string) *entry {
	p.mu.Lock()
	defer p.mu.Unlock()
	held := p.sessions[machine]
	if len(held) == 0 {
		return nil
	}
	e := held[len(held)-1]
	p.sessions[machine] = held[:len(held)-1]
	e.expiry.Stop()
	return e
}

func (p *idle) put(agent string, e *entry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.sessions == nil {
		p.sessions, p.lastSeen = map[string][]*entry{}, map[string]sighting{}
	}
	p.lastSeen[agent] = sighting{e.machine, time.Now()}
	if p.closed || len(p.sessions[e.machine]) >= mostIdle {
		e.session.Close()
		return
	}
	p.sessions[e.machine] = append(p.sessions[e.machine], e)
	e.expiry = time.AfterFunc(idleFor, func() { p.drop(e.machine, func(other *entry) bool { return other == e }) })
}

// lose forgets that the agent is on the machine, and ends the sessions there.
func (p *idle) lose(agent, machine string) {
	p.drop(machine, func(*entry) bool { return true })
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.lastSeen, agent)
}

// drop ends those of the machine's sessions that match.
func (p *idle) drop(machine string, matches func(*entry) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, e := range p.sessions[machine] {
		if matches(e) {
			e.end()
		}
	}
	if p.sessions != nil {
		p.sessions[machine] = slices.DeleteFunc(p.sessions[machine], matches)
	}
}

func (p *idle) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, held := range p.sessions {
		for _, e := range held {
			e.end()
		}
	}
	p.sessions, p.closed = nil, true
}

func (e *entry) end() {
	e.expiry.Stop()
	e.session.Close()
}
