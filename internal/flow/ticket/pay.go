package ticket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/queue"
	"github.com/clawup/clawup/internal/run"
	"github.com/clawup/clawup/internal/tracker"
)

// madePrefix starts the name of a sub-ticket that is yet to be created.
const madePrefix = "\x00"

func partName(it *queue.Item, number int) string {
	return fmt.Sprint(madePrefix, it.Round, "-", number)
}

// subTickets are those that the item's round has made or edited so far.
func subTickets(it *queue.Item) (ids []string) {
	for i := range mostParts + mostEdits {
		if id := it.Made[partName(it, i+1)]; id != "" {
			ids = append(ids, id)
		}
	}
	return ids
}

// A claim outlasts a controller that was killed by this long at most. No deed begins with less than claimLeft of it.
const claimFor, claimLeft = 2 * time.Minute, 90 * time.Second

// claim returns the time by which the item's first deed must be over. The error is ErrOutOfTurn if another controller does the deeds.
// A deed that only sets a field takes no claim, which would cost each start of a run a call.
func (p *post) claim(ctx context.Context, it *queue.Item) (until time.Time, err error) {
	switch act, now := it.Owed[0].Act, time.Now(); {
	case act == queue.Cancel:
		return now.Add(claimFor), nil
	case it.Claim.Bars(p.desk.id, now):
		return until, queue.ErrOutOfTurn
	case act != queue.Comment && act != queue.Append && act != queue.Create && act != queue.Block && act != queue.Alert:
		return now.Add(claimFor), nil
	case it.Claim.Until.Sub(now) > claimLeft:
		return it.Claim.Until, nil
	}
	until = time.Now().UTC().Add(claimFor)
	return until, p.update(ctx, func(l *queue.Ledger) error {
		now := l.Item(it.ID)
		if now == nil || now.DeedKey() != it.DeedKey() || now.Claim.Bars(p.desk.id, time.Now()) {
			return queue.ErrOutOfTurn
		}
		now.Claim = queue.Claim{By: p.desk.id, Until: until}
		return nil
	})
}

// release spares the next controller the wait for a claim, also when this one is being shut down.
func (p *post) release(ctx context.Context, id string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	_ = p.update(ctx, func(l *queue.Ledger) error {
		if it := l.Item(id); it != nil && it.Claim.By == p.desk.id {
			it.Claim = queue.Claim{}
		}
		return nil
	})
}

// attempt does an item's first deed. After an error the deed is still owed.
func (p *post) attempt(ctx context.Context, it *queue.Item, until time.Time) (receipt queue.Receipt, err error) {
	claimed, cancel := context.WithDeadline(ctx, until)
	defer cancel()
	deed := it.Owed[0]
	receipt = queue.Receipt{Item: it.ID, Key: it.DeedKey()}
	switch receipt.Made, err = p.do(claimed, it, deed); {
	case err == nil || ctx.Err() != nil:
	case deed.Act == queue.Alert:
		p.log.Warn("an alert could not be sent, and is kept", "agent", p.agent.Name, "alert", deed.Text, "error", err)
		receipt.Unsent, err = true, nil
	case errors.Is(err, tracker.ErrRefused) || errors.Is(err, tracker.ErrNotFound):
		// The result must not be thrown away for a credential that has been revoked.
		if locked, doubt := p.board.Lockouts(ctx, true); doubt != nil || locked[p.agent.Name] != nil {
			return receipt, err
		}
		p.log.Warn("a deed was refused", "agent", p.agent.Name, "ticket", it.Key, "error", err)
		receipt.Refusal, err = markdown.Line(markdown.Cut(err.Error(), 500)), nil
	}
	return receipt, err
}

// pay does the first deed that an item owes, and takes it off. A Route and a Work may both come to do that.
func (p *post) pay(ctx context.Context, it *queue.Item) error {
	paid := p.desk.paying.DoChan(p.agent.Name+" "+it.DeedKey(), func() (any, error) {
		now := p.ledger().Item(it.ID)
		if now == nil || now.DeedKey() != it.DeedKey() {
			return nil, nil
		}
		until, err := p.claim(ctx, now)
		if err != nil {
			return nil, err
		}
		receipt, err := p.attempt(ctx, now, until)
		if err != nil {
			return nil, err
		}
		return nil, p.update(ctx, func(l *queue.Ledger) error {
			l.Pay(p.rules, receipt)
			return nil
		})
	})
	select {
	case outcome := <-paid:
		return outcome.Err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// target is the ticket that a deed's name stands for, or "" if it could not be created or found.
func target(it *queue.Item, name string) string {
	switch {
	case name == "":
		return it.Ticket
	case strings.HasPrefix(name, madePrefix):
		return it.Made[name]
	}
	return name
}

func (p *post) do(ctx context.Context, it *queue.Item, deed queue.Deed) (made string, _ error) {
	// Agents of one fleet can have items with one id.
	w, on := tracker.Write{Key: p.agent.Name + "/" + it.DeedKey(), Agent: p.agent.Name}, target(it, deed.On)
	if on == "" || deed.Act == queue.Block && target(it, deed.Text) == "" {
		return "", nil
	}
	switch deed.Act {
	case queue.Create:
		return p.board.Create(ctx, w, tracker.Draft{
			Title: deed.Title, Description: deed.Text, State: deed.State, Priority: deed.Priority, Labels: deed.Labels, Parent: it.Ticket,
		})
	case queue.Comment:
		return "", p.board.Comment(ctx, w, on, deed.Text)
	case queue.Describe:
		return "", p.board.Describe(ctx, w, on, deed.Text)
	case queue.Find:
		return p.findSubTicket(ctx, w, it, deed)
	case queue.Append:
		return "", p.appendTo(ctx, w, on, deed.Text)
	case queue.Amend:
		return "", p.board.Amend(ctx, w, on, deed.Amendment)
	case queue.Block:
		return "", p.board.Block(ctx, w, on, target(it, deed.Text))
	case queue.Assign:
		return "", p.board.Assign(ctx, w, on, tracker.Assignee{Agent: deed.Agent, Person: deed.Person})
	case queue.Move:
		return "", p.board.Move(ctx, w, on, deed.Text)
	case queue.Alert:
		return "", p.send(ctx, deed.Text)
	case queue.Cancel:
		return "", p.runs.End(ctx, run.Spec{Agent: p.agent.Name, Subject: subjectOf(it), ID: deed.Text}, cmp.Or(run.State(deed.Outcome), run.Cancelled))
	case queue.Forget:
		return "", p.runs.Forget(ctx, subjectOf(it), p.agent.Name)
	}
	return "", fmt.Errorf("the ledger of %s asks for the deed %q, which this clawup does not know: upgrade it", p.agent.Name, deed.Act)
}

func (p *post) cancel(ctx context.Context, it *queue.Item, id string) error {
	_, err := p.runs.Cancel(ctx, subjectOf(it), func(r run.Info) bool { return r.ID != id }, p.agent.Name)
	return err
}
