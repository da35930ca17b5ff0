package tailnet

import (
	"sync"
	"time"
)

// linger is how long a kept network may go unused, as one does whose credential was replaced.
const linger = 30 * time.Minute

// Pool shares one Network among all who have the same options. The zero value is ready, and safe for concurrent use.
type Pool struct {
	mu      sync.Mutex
	shared  map[Options]*shared
	keepers int
}

type shared struct {
	*Network
	users     int
	idleSince time.Time
}

// Get returns a network, which is closed once all who got it have called release.
func (p *Pool) Get(o Options) (_ *Network, release func(), err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.shared[o]
	if s == nil {
		s = new(shared)
		if s.Network, err = New(o); err != nil {
			return nil, nil, err
		}
		if p.shared == nil {
			p.shared = map[Options]*shared{}
		}
		p.shared[o] = s
	}
	s.users++
	return s.Network, p.once(func() { s.users, s.idleSince = s.users-1, time.Now() }), nil
}

// Keep holds released networks open for their next user, until stop is called.
func (p *Pool) Keep() (stop func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.keepers++
	return p.once(func() { p.keepers-- })
}

// once returns a function that makes a change, and then closes the networks that nobody needs.
func (p *Pool) once(change func()) func() {
	return sync.OnceFunc(func() {
		var idle []*shared
		p.mu.Lock()
		change()
		for o, s := range p.shared {
			if s.users == 0 && (p.keepers == 0 || time.Since(s.idleSince) > linger) {
				idle = append(idle, s)
				delete(p.shared, o)
			}
		}
		p.mu.Unlock()
		for _, s := range idle {
			_ = s.Close() // the tailnet removes an ephemeral device by itself, only later
		}
	})
}
