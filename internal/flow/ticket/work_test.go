package ticket

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWork_HandsATicketOnWithOneTurnEach(t *testing.T) {
	r := newRig(t)
	r.replies(pm, `{"append": "Done when the cart adds up.", "comment": "@Titus, yours. @owner FYI: `+modelKey+`", "state": "backlog", "assign": "Titus"}`)
	id := r.open("pm", "Fix the cart")
	r.follow(poll)

	require.Len(t, r.turns(pm), 1)
	assert.Equal(t, "pm-queue-handler", r.turns(pm)[0].Skill())
	require.Len(t, r.turns(eng), 1, "the mention and the assignment are one turn")
	var seen brief
	require.NoError(t, r.turns(eng)[0].Data(&seen))
	assert.Equal(t, "Done when the cart adds up.", seen.Ticket.Description)
	assert.Equal(t, "Backlog", seen.Ticket.State)
	require.Len(t, seen.Comments, 1)
	assert.Equal(t, pm, seen.Comments[0].By)
	require.Len(t, r.alerts, 1)
	assert.Contains(t, r.alerts[0], "@owner FYI")
	assert.Contains(t, r.alerts[0], r.thread(id).URL)
	assert.NotContains(t, r.alerts[0]+r.comments(id)[0], modelKey)
	assert.Empty(t, r.ledger(pm).Tickets)

	r.restart()
	r.follow(poll, hint(id))
	assert.Len(t, r.asked, 2, "a new controller repeats nothing")
}
