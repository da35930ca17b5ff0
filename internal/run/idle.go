package run

import (
	"slices"
	"sync"
	"time"
)

const (
	mostIdle = 8 // sessions on one host
	idleFor  = 10 * time.Minute
)

// idle holds sessions between calls, which saves each call a login. A squad shares them.
type idle struct {
	mu       sync.Mutex
	sessions map[string][]*entry // by host
	closed   bool
}

// take returns the session that was used last, or nil.
func (p *idle) take(host string) *entry {
	p.mu.Lock()
	defer p.mu.Unlock()
	held := p.sessions[host]
	if len(held) == 0 {
		return nil
	}
	e := held[len(held)-1]
	p.sessions[host] = held[:len(held)-1]
	e.expiry.Stop()
	return e
}

func (p *idle) put(e *entry) {
	host := e.host
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || len(p.sessions[host]) >= mostIdle {
		e.session.Close()
		return
	}
	if p.sessions == nil {
		p.sessions = map[string][]*entry{}
	}
	p.sessions[host] = append(p.sessions[host], e)
	e.expiry = time.AfterFunc(idleFor, func() { p.drop(host, func(other *entry) bool { return other == e }) })
}

// drop ends those of the host's sessions that match.
func (p *idle) drop(host string, matches func(*entry) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, e := range p.sessions[host] {
		if matches(e) {
			e.end()
		}
	}
	if p.sessions != nil {
		p.sessions[host] = slices.DeleteFunc(p.sessions[host], matches)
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
