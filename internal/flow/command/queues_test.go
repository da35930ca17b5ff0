package command

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/queue"
)

func TestQueuesShowBreakersFirstAndAPublicRepoOnlyNumbers(t *testing.T) {
	with := func(key string, phase queue.Phase) *queue.Ledger {
		return &queue.Ledger{Tickets: map[string][]*queue.Item{key: {{Key: key, Phase: phase}}}}
	}
	ledgers := map[string]*queue.Ledger{"eng": with("merger|plan", queue.Running), "idle": with("ENG-2", queue.Handled), "pm": with("ENG-3", queue.Queued)}
	ledgers["pm"].Breaker = &queue.Breaker{Since: time.Date(2027, 1, 2, 3, 4, 0, 0, time.UTC), Reason: "No model answered."}

	public := queuesText(ledgers, true, false)
	assert.Contains(t, public, "| `pm` | 1 | 0 | 0 | 0 | 0 | ⛔ Open since 2027-01-02 03:04 UTC |\n| `eng` | 0 | 1 | 0 | 0 | 0 | Closed |\n")
	assert.NotRegexp(t, "idle|merger|model|Not every", public)
	assert.Regexp(t, `(?s)Not every queue.*ENG.*No model answered.*merger(\\\||&#124;)plan`, queuesText(ledgers, false, true))
	assert.Contains(t, queuesText(nil, true, true), "No agent has a ticket")
	assert.NotContains(t, queuesText(nil, false, true), "No agent has a ticket")

	for i := range 2000 {
		ledgers[fmt.Sprint("agent-", i)] = with("ENG-4", queue.Queued)
	}
	long := queuesText(ledgers, true, true)
	assert.Less(t, len(long), flow.AnswerRoom)
	assert.Regexp(t, "(?s)`pm`.*more agents that did not fit", long)
}
