package ticket

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/clawup/clawup/internal/queue"
)

// alertPatience is shorter than hostPatience, so that a Route has time left to keep the alert.
const alertPatience = 10 * time.Second

func (p *post) send(ctx context.Context, alert string) error {
	ctx, cancel := context.WithTimeout(ctx, alertPatience)
	defer cancel()
	return p.flow.Alert(ctx, p.fleetRepo, p.fleet, alert)
}

// sendAlerts tells of a lockout, once, and tries the alerts that could not be sent.
func (p *post) sendAlerts(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, hostPatience)
	defer cancel()
	if p.ledger().LockedOut != p.lockedOut() {
		p.seat.alerted = time.Time{}
		err := p.update(ctx, func(l *queue.Ledger) error {
			if p.lockedOut() && !l.LockedOut {
				l.Postpone(fmt.Sprintf("%s takes no tickets until its credential for the board is replaced: %v", p.agent.Name, p.locked[p.agent.Name]))
			}
			l.LockedOut = p.lockedOut()
			return nil
		})
		if err != nil {
			return err
		}
	}
	if len(p.ledger().Unsent) == 0 || time.Since(p.seat.alerted) < p.rules.CheckEvery {
		return nil
	}
	p.seat.alerted = time.Now()
	if err := p.load(ctx); err != nil { // another controller may have sent them
		return err
	}
	for _, alert := range p.ledger().Unsent {
		if err := p.send(ctx, alert); err != nil {
			p.log.Warn("an alert could not be sent, and is kept", "agent", p.agent.Name, "alert", alert, "error", err)
			return nil
		}
		err := p.update(ctx, func(l *queue.Ledger) error {
			l.Unsent = slices.DeleteFunc(l.Unsent, func(kept string) bool { return kept == alert })
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
