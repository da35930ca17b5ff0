package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clawup/clawup/internal/controller"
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
		site := p.borrow()
		var err error
		for _, agent := range site.Chatless() {
			p.mu.Lock()
			heard := cmp.Or(p.state.Heard[agent], p.state.Since)
			p.mu.Unlock()
			if all || site.NextHeartbeat(agent, heard).Before(time.Now()) {
				err = errors.Join(err, p.hear(ctx, site.Fleet, agent, heard))
			}
		}
		if site.Close(); ctx.Err() == nil {
			p.note(&p.state.Relay, "passing on heartbeats", err)
		}
	}
}

func (p *Poller) hear(ctx context.Context, f *controller.Fleet, agent string, heard time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	visit, err := f.Visit(ctx, agent)
	if err != nil {
		return err
	}
	defer visit.Close()
	beats, err := visit.Heartbeats(ctx, keptAlerts)
	for _, beat := range beats {
		if !beat.Began.After(heard) {
			continue
		}
		if beat.Finding() {
			if err := alert(ctx, f, fmt.Sprintf("%s, at a heartbeat: %s", agent, beat.Detail), p.log, p.keepAlert); err != nil {
				return err
			}
		}
		p.publish(func() { p.state.Heard[agent] = beat.Began })
	}
	return err
}
