package daemon

import (
	"cmp"
	"context"
	"maps"
	"time"
)

// relay passes on to the owner what the heartbeats of agents with no chat of their own have found.
// It asks a gateway only while a heartbeat is due, or when woken.
func (p *Poller) relay(ctx context.Context, woken <-chan struct{}) {
	for {
		all := false
		select {
		case <-time.After(time.Minute):
		case <-woken:
			all = true
		case <-ctx.Done():
			return
		}
		site, since := p.borrow(), map[string]time.Time{}
		p.mu.Lock()
		for _, agent := range site.Chatless() {
			if heard := cmp.Or(p.state.Heard[agent], p.state.Since); all || site.NextHeartbeat(agent, heard).Before(time.Now()) {
				since[agent] = heard
			}
		}
		p.mu.Unlock()
		heard, err := site.Relay(ctx, since, func(text string) error { return alert(ctx, site.Fleet, text, p.log, p.keepAlert) })
		if len(heard) > 0 {
			p.publish(func() { maps.Copy(p.state.Heard, heard) })
		}
		if site.Close(); ctx.Err() == nil {
			p.note(&p.state.Relay, "passing on heartbeats", err)
		}
	}
}
