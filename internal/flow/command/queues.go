package command

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/queue"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/words"
)

// The columns of the queues' table.
var phases = []queue.Phase{queue.Queued, queue.Running, queue.Checking, queue.Awaiting, queue.Blocked}

func (c *call) queues(ctx context.Context) string {
	ledgers, err := c.Queues(ctx, c.job.Repo)
	if err != nil {
		c.Log.Warn("not every queue could be read", "repo", c.job.Repo, "error", secret.Redactor{}.Redact(err.Error()))
	}
	return queuesText(ledgers, err == nil, c.pull.Repo.Private)
}

// queuesText puts the agents that are held first, so that they are not what gets cut.
func queuesText(ledgers map[string]*queue.Ledger, whole, private bool) string {
	var held, others []string
	for _, agent := range slices.Sorted(maps.Keys(ledgers)) {
		if row, busy := queueRow(agent, ledgers[agent], private); ledgers[agent].Breaker != nil {
			held = append(held, row)
		} else if busy {
			others = append(others, row)
		}
	}
	var text strings.Builder
	if len(held) > 0 {
		fmt.Fprintf(&text, "\n### ⛔ %s open\n\nMend the cause, and write `/clawup resume`.\n", words.Count(len(held), "circuit breaker"))
	} else {
		text.WriteString("\n### Queues\n")
	}
	if !whole {
		text.WriteString("\n⚠️ Not every queue could be read.\n")
	}
	rows := slices.Concat(held, others)
	if len(rows) > 0 {
		text.WriteString("\n| Agent | Queued | Running | In checks | In review | Blocked | Circuit breaker |\n" + strings.Repeat("| --- ", 2+len(phases)) + "|\n")
	} else if whole {
		text.WriteString("\nNo agent has a ticket to work on.\n")
	}
	for i, row := range rows {
		if text.Len()+len(row) > flow.AnswerRoom/2 {
			fmt.Fprintf(&text, "\n…and %s that did not fit.\n", words.Count(len(rows)-i, "more agent"))
			break
		}
		text.WriteString(row)
	}
	return text.String()
}

// queueRow gives a public repo only numbers: a ticket's key can be a file's name in a private one.
func queueRow(agent string, l *queue.Ledger, private bool) (row string, busy bool) {
	keys := map[queue.Phase][]string{}
	for _, it := range l.Items() {
		keys[it.Phase] = append(keys[it.Phase], it.Key)
	}
	cells := []string{markdown.Code(agent)}
	for _, phase := range phases {
		cell := fmt.Sprint(len(keys[phase]))
		if busy = busy || len(keys[phase]) > 0; private && len(keys[phase]) > 0 {
			cell = words.Some(keys[phase], 3, func(key string) string { return markdown.Text(markdown.Cut(key, 50)) })
		}
		cells = append(cells, cell)
	}
	breaker := "Closed"
	if b := l.Breaker; b != nil {
		if breaker = "⛔ Open since " + b.Since.UTC().Format("2006-01-02 15:04 UTC"); private {
			breaker += ": " + markdown.Text(markdown.Cut(b.Reason, 300))
		}
	}
	return "| " + strings.Join(append(cells, breaker), " | ") + " |\n", busy
}
