package run

import (
	"slices"
	"sync"
	"time"
)

const (
	mostIdle = 4 // sessions for one agent
	idleFor  = 10 * time.Minute
)

// idle holds sessions between calls, which saves each call a login.
type idle struct {
	mu       sync.Mutex
	sessions map[string][]*entry // by agent
	closed   bool
}

// take returns the session that was used last, or nil.
func (p *idle) take(agent string) *entry {
	p.mu.Lock()
	defer p.mu.Unlock()
	held := p.sessions[agent]
	if len(held) == 0 {
		return nil
	}
	e := held[len(held)-1]
	p.sessions[agent] = held[:len(held)-1]
	e.expiry.Stop()
	return e
}

func (p *idle) put(agent string, e *entry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || len(p.sessions[agent]) >= mostIdle {
		e.session.Close()
		return
	}
	if p.sessions == nil {
		p.sessions = map[string][]*entry{}
	}
	p.sessions[agent] = append(p.sessions[agent], e)
	e.expiry = time.AfterFunc(idleFor, func() { p.drop(agent, func(other *entry) bool { return other == e }) })
}

// drop ends those of the agent's sessions that match.
func (p *idle) drop(agent string, matches func(*entry) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, e := range p.sessions[agent] {
		if matches(e) {
			e.end()
		}
	}
	if p.sessions != nil {
		p.sessions[agent] = slices.DeleteFunc(p.sessions[agent], matches)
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
