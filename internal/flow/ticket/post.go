package ticket

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/queue"
	"github.com/clawup/clawup/internal/run"
)

// post is one agent and its ledger, for the length of a job.
type post struct {
	*office
	agent *fleet.Agent
	rules queue.Rules
	seat  *seat
	pause *run.PausedError // as far as a Route has learnt
}

// seat is what the process remembers of one agent.
type seat struct {
	turn    *semaphore.Weighted // to read or write the ledger on the host
	kept    atomic.Pointer[kept]
	down    atomic.Bool // a Route could not reach the host, and no read has since
	probing atomic.Bool
	handed  atomic.Pointer[reading] // by the last Route to the Work that follows it

	// Only a Route uses these.
	mark      mark
	asked     time.Time // about its pull requests
	alerted   time.Time // when its unsent alerts were last tried
	cancelled []string  // the keys of the owed Cancels that it has tried
}

// kept is a ledger as the host last had it. Nothing in it is ever changed.
type kept struct {
	data    []byte
	ledger  *queue.Ledger
	loaded  time.Time
	epoch   int  // counts the reads that found what this process had not written
	written bool // by this process, so that data is what ledger encodes to
}

// after returns what is to be stored for a change, or k itself if that is nothing new.
func (k *kept) after(change func(*queue.Ledger) error) (*kept, error) {
	before := k.data
	if !k.written {
		before = k.ledger.Encode()
	}
	l, err := queue.Parse(before)
	if err == nil {
		err = change(l)
	}
	if err != nil || bytes.Equal(l.Encode(), before) {
		return k, err
	}
	l.Revision = k.ledger.Revision + 1
	next := *k
	next.data, next.ledger, next.written = l.Encode(), l, true
	return &next, nil
}

func (o *office) post(agent *fleet.Agent) *post {
	s, _ := o.desk.seats.LoadOrStore(agent.Name, &seat{turn: semaphore.NewWeighted(1)})
	return &post{o, agent, queue.Rules{Tasks: o.tasks, Queue: agent.Queue, Agent: agent.Name, Places: places(agent), ChecksTimeout: o.fleet.Files.Work.ChecksTimeout}, s.(*seat), nil}
}

func (o *office) posts() (all []*post) {
	for _, agent := range o.team.agents {
		all = append(all, o.post(agent))
	}
	return all
}

// places is how many items an agent may run at once. With none, the runs under way end, and the queue keeps the rest.
func places(agent *fleet.Agent) int {
	if !agent.Enabled {
		return 0
	}
	return agent.MaxRuns
}

func (p *post) lockedOut() bool { return p.locked[p.agent.Name] != nil }

// subjectOf is what an item's runs are about. It has the ticket's id, since a key can change.
func subjectOf(it *queue.Item) string { return flow.TicketSubject + it.Ticket }

// ledger is the last one that was loaded or stored. Do not change it.
func (p *post) ledger() *queue.Ledger { return p.seat.kept.Load().ledger }

func (p *post) load(ctx context.Context) error {
	if err := p.seat.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer p.seat.turn.Release(1)
	return p.fetch(ctx)
}

func (p *post) fetch(ctx context.Context) error {
	data, err := p.runs.Ledger(ctx, p.agent.Name)
	if err != nil {
		return err
	}
	return p.keep(data)
}

// keep takes in what the host has. The caller has had the turn since before that was read.
func (p *post) keep(data []byte) (err error) {
	next := kept{data: data, ledger: queue.New(p.boardID, time.Now()), loaded: time.Now(), epoch: 1}
	if last := p.seat.kept.Load(); last != nil && bytes.Equal(last.data, data) {
		next.ledger, next.epoch, next.written = last.ledger, last.epoch, last.written
	} else {
		if last != nil {
			next.epoch += last.epoch
		}
		if data != nil {
			if next.ledger, err = queue.Parse(data); err != nil {
				return fmt.Errorf("%s: %w", p.agent.Name, err)
			}
		}
	}
	p.seat.kept.Store(&next)
	p.seat.down.Store(false)
	return nil
}

// update stores what change makes of a loaded ledger, and calls no host if that is nothing new. change may run more than once.
func (p *post) update(ctx context.Context, change func(*queue.Ledger) error) error {
	if err := p.seat.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer p.seat.turn.Release(1)
	for fetched := false; ; fetched = true {
		last := p.seat.kept.Load()
		next, err := last.after(change)
		if err == nil && next != last {
			if err = p.runs.SwapLedger(ctx, p.agent.Name, last.data, next.data, next.ledger.Mirror()); err == nil {
				p.seat.kept.Store(next)
			}
		}
		if !errors.Is(err, run.ErrStale) && (fetched || !errors.Is(err, queue.ErrOutOfTurn)) {
			return err
		}
		if err := p.fetch(ctx); err != nil {
			return err
		}
	}
}

func (p *post) apply(ctx context.Context, it *queue.Item, event queue.Event) error {
	return p.update(ctx, func(l *queue.Ledger) error { return l.Apply(p.rules, it.Position(), event, time.Now()) })
}

// inTurn drops the error for an event that another has overtaken.
func inTurn(err error) error {
	if errors.Is(err, queue.ErrOutOfTurn) {
		return nil
	}
	return err
}
