package gitops

import (
	"context"
	"sync"
	"time"

	"github.com/clawup/clawup/internal/reconcile"
)

// GitHub takes 500 writes an hour, and plans need their share, so a long apply reports less and less often.
const firstPause, longestPause = 2 * time.Second, time.Minute

// progress shows an apply while it runs, and never makes it wait.
type progress struct {
	mu      sync.Mutex
	heard   map[string]reconcile.HostReport
	changed chan struct{}
	stop    func() // returns once nothing else uses the board and the outcome
}

func (f *Flow) watch(ctx context.Context, b *board, o *outcome) *progress {
	p := &progress{heard: map[string]reconcile.HostReport{}, changed: make(chan struct{}, 1)}
	stopping, stopped := make(chan struct{}), make(chan struct{})
	p.stop = func() {
		close(stopping)
		<-stopped
		p.moveTo(o)
	}
	go func() {
		defer close(stopped)
		var pause time.Duration
		for {
			p.moveTo(o)
			if err := b.show(ctx, o); err != nil && ctx.Err() == nil {
				f.Log.Warn("could not show an apply's progress", "repo", b.gh.Repo(), "error", err)
				pause = max(pause, firstPause)
			}
			if o.acted() {
				pause = min(max(pause*3/2, firstPause), longestPause)
			}
			select {
			case <-time.After(pause):
			case <-stopping:
				return
			}
			select {
			case <-p.changed:
			case <-stopping:
				return
			}
		}
	}()
	return p
}

func (p *progress) hear(host reconcile.HostReport) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.heard[host.Host] = host
	select {
	case p.changed <- struct{}{}:
	default:
	}
}

func (p *progress) moveTo(o *outcome) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, host := range p.heard {
		o.record(host)
	}
	clear(p.heard)
}
