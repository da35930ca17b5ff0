package ticket

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/clawup/clawup/internal/queue"
	"github.com/clawup/clawup/internal/run"
)

// cancelRuns ends the runs of the tickets that have left. Their Works are busy waiting for those.
// It tries once, so that a gateway that is down delays only one Route. A Work notices later, and tries until it is done.
func (p *post) cancelRuns(ctx context.Context) {
	var tried []string
	for _, it := range p.itemsWhere(func(it *queue.Item) bool { return len(it.Owed) > 0 && it.Owed[0].Act == queue.Cancel }) {
		if tried = append(tried, it.DeedKey()); slices.Contains(p.seat.cancelled, it.DeedKey()) {
			continue
		}
		if err := p.pay(ctx, it); err != nil {
			p.log.Warn("a run could not be cancelled yet", "agent", p.agent.Name, "ticket", it.Key, "error", err)
		}
	}
	p.seat.cancelled = tried
}

// tend does what no change on the board calls for.
func (o *office) tend(ctx context.Context, posts []*post) {
	_ = each(up(posts), hostsAtOnce, func(p *post) error {
		if err := errors.Join(p.watchRuns(ctx), p.askAboutPulls(ctx), p.sendAlerts(ctx)); err != nil && ctx.Err() == nil {
			o.log.Warn("an agent's work could not be looked at", "agent", p.agent.Name, "error", err)
		}
		return nil
	})
}

func (p *post) itemsWhere(match func(*queue.Item) bool) (found []*queue.Item) {
	for _, items := range p.ledger().Tickets {
		for _, it := range items {
			if match(it) {
				found = append(found, it)
			}
		}
	}
	return found
}

func (p *post) watchRuns(ctx context.Context) error {
	running := p.itemsWhere(func(it *queue.Item) bool {
		return it.Active() && p.agent.Enabled && !p.lockedOut() && !p.pause.Holds(subjectOf(it))
	})
	return each(running, readsAtOnce, func(was *queue.Item) error {
		if time.Since(was.Watch.At) >= p.rules.CheckEvery {
			mark, err := p.progress(ctx, was)
			if err != nil {
				p.log.Warn("a run could not be looked at, which counts as no progress", "agent", p.agent.Name, "ticket", was.Key, "error", err)
				mark = was.Watch.Mark
			}
			visit(ctx, []*post{p}, func(ctx context.Context, p *post) error { return inTurn(p.apply(ctx, was, queue.Looked{Mark: mark})) })
		}
		ctx, cancel := context.WithTimeout(ctx, hostPatience)
		defer cancel()
		for it := p.ledger().Item(was.ID); it != nil && it.Active() && tells(it); it = p.ledger().Item(was.ID) {
			if err := p.pay(ctx, it); err != nil {
				return inTurn(err)
			}
		}
		return nil
	})
}

func (p *post) progress(ctx context.Context, it *queue.Item) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, hostPatience)
	defer cancel()
	return p.runs.Progress(ctx, run.Spec{Agent: p.agent.Name, Subject: subjectOf(it), ID: it.Run()})
}

func tells(it *queue.Item) bool {
	return len(it.Owed) > 0 && (it.Owed[0].Act == queue.Comment || it.Owed[0].Act == queue.Alert)
}

// askAboutPulls finds a merge whose event was missed.
func (p *post) askAboutPulls(ctx context.Context) error {
	if time.Since(p.seat.asked) < p.rules.CheckEvery || p.seat.down.Load() {
		return nil
	}
	awaiting := p.itemsWhere(func(it *queue.Item) bool { return it.Phase == queue.Awaiting })
	if len(awaiting) > 0 {
		p.seat.asked = time.Now()
	}
	return each(awaiting, readsAtOnce, func(it *queue.Item) error { return p.settle(ctx, it) })
}

// settle tells the ledger if an item's pull request is merged or closed.
func (p *post) settle(ctx context.Context, was *queue.Item) error {
	event, err := p.concluded(ctx, was)
	if err != nil || event == nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, hostPatience)
	defer cancel()
	return inTurn(p.update(ctx, func(l *queue.Ledger) error {
		// It holds wherever the item has got to meanwhile.
		at := slices.IndexFunc(l.Tickets[was.Ticket], func(it *queue.Item) bool { return it.ID == was.ID && it.Pull() == was.Pull() })
		if at < 0 {
			return queue.ErrOutOfTurn
		}
		return l.Apply(p.rules, l.Tickets[was.Ticket][at].Position(), event, time.Now())
	}))
}
