package ticket

import (
	"context"
	"errors"
	"fmt"
	"strings"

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

// subTickets are those that the item's round has made so far.
func subTickets(it *queue.Item) (ids []string) {
	for i := range mostParts {
		if id := it.Made[partName(it, i+1)]; id != "" {
			ids = append(ids, id)
		}
	}
	return ids
}

// pay does the first deed that an item owes, and takes it off. A Route and a Work may both come to do that.
func (p *post) pay(ctx context.Context, it *queue.Item) error {
	paid := p.desk.paying.DoChan(p.agent.Name+" "+it.DeedKey(), func() (any, error) {
		if now := p.ledger().Item(it.ID); now == nil || now.DeedKey() != it.DeedKey() {
			return nil, nil
		}
		receipt := queue.Receipt{Item: it.ID, Key: it.DeedKey()}
		made, err := p.do(ctx, it, it.Owed[0])
		if errors.Is(err, tracker.ErrRefused) || errors.Is(err, tracker.ErrNotFound) {
			receipt.Refusal = markdown.Line(markdown.Cut(err.Error(), 500))
			p.log.Warn("a deed was refused", "agent", p.agent.Name, "ticket", it.Key, "error", err)
		} else if receipt.Made = made; err != nil {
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

// target is the ticket that a deed's name stands for, or "" if its creation was refused.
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
	case queue.Block:
		return "", p.board.Block(ctx, w, on, target(it, deed.Text))
	case queue.Assign:
		return "", p.board.Assign(ctx, w, on, tracker.Assignee{Agent: deed.Agent, Person: deed.Person})
	case queue.Move:
		return "", p.board.Move(ctx, w, on, deed.Text)
	case queue.Alert:
		return "", p.flow.Alert(ctx, p.fleetRepo, p.fleet, deed.Text)
	case queue.Cancel:
		return "", p.cancel(ctx, it, deed.Text)
	case queue.Forget:
		return "", p.runs.Forget(ctx, subjectOf(it), p.agent.Name)
	}
	return "", fmt.Errorf("the ledger of %s asks for the deed %q, which this clawup does not know: upgrade it", p.agent.Name, deed.Act)
}

func (p *post) cancel(ctx context.Context, it *queue.Item, id string) error {
	_, err := p.runs.Cancel(ctx, subjectOf(it), func(r run.Info) bool { return r.ID != id }, p.agent.Name)
	return err
}
