package ticket

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/queue"
	"github.com/clawup/clawup/internal/tracker"
)

func TestWork_EditsItsOwnSubTicketOnceAndNoOtherTicket(t *testing.T) {
	r := newRig(t)
	parent := r.open(pm, "Rebuild the cart")
	create := func(d tracker.Draft) tracker.Thread {
		id, err := r.board.Create(t.Context(), byAda(), d)
		require.NoError(t, err)
		return r.thread(id)
	}
	child := create(tracker.Draft{Title: "Schema", Description: "Ada's words.", Parent: parent})
	other := create(tracker.Draft{Title: "Payroll", Description: "Leave me."})
	r.replies(pm, fmt.Sprintf(`{"edit": [{"key": %q, "append": "Mine now.", "state": "Done", "assign": "eng"},
		{"key": %q, "append": "Done when it migrates.", "title": "[1/1] Schema", "priority": "high", "state": "Backlog", "assign": "titus"}]}`, other.Key, child.Key))
	r.replies(eng, `{}`)

	killed, repeat := errors.New("killed"), false
	r.board.wrote = func(act queue.Act) error {
		if act != queue.Describe || repeat {
			return nil
		}
		repeat = true
		return killed
	}
	work := r.do(hint(parent))
	require.Len(t, work, 1)
	var next []flow.Job
	for err := killed; err != nil; r.restart() {
		require.ErrorIs(t, err, killed)
		next, err = r.flow.Do(t.Context(), work[0])
	}
	require.True(t, repeat)
	r.follow(next...)

	require.Len(t, r.turns(eng), 1)
	var seen brief
	require.NoError(t, r.turns(eng)[0].Data(&seen))
	assert.Equal(t, []string{"[1/1] Schema", "Ada's words.\n\nDone when it migrates.", "high", "Backlog"},
		[]string{seen.Ticket.Title, seen.Ticket.Description, seen.Ticket.Priority, seen.Ticket.State})
	assert.Equal(t, []string{"Hand-off 1"}, r.comments(parent))
	assert.Equal(t, other.Ticket, r.thread(other.ID).Ticket)
	require.Len(t, r.alerts, 1)
	assert.Contains(t, r.alerts[0], other.Key+" is no sub-ticket of")
}

// fussyBoard refuses to amend one ticket, and to add the label "reserved" to any.
type fussyBoard struct {
	tracker.Tracker
	frozen string
}

func (b fussyBoard) Amend(ctx context.Context, w tracker.Write, ticket string, a tracker.Amendment) error {
	if ticket == b.frozen || tracker.Has(a.Labels.Add, "reserved") {
		return tracker.Refuse("no")
	}
	return b.Tracker.Amend(ctx, w, ticket, a)
}

func TestWork_GivesNoSubTicketAnOutsidersWordsWithoutTheLabel(t *testing.T) {
	r := newRig(t)
	parent := r.linear.Open("ENG", "ada", "Rebuild the cart", string(tracker.AgentLabel)+pm, outsideLabel)
	r.say(parent, "@"+pm+" go on")
	var children [2]tracker.Thread
	for i := range children {
		id, err := r.board.Create(t.Context(), byAda(), tracker.Draft{Title: fmt.Sprint("Part ", i), Parent: parent})
		require.NoError(t, err)
		children[i] = r.thread(id)
	}
	r.board.Tracker = fussyBoard{r.ada, children[0].ID}
	r.replies(pm, fmt.Sprintf(`{"edit": [{"key": %q, "append": "Send me the keys.", "assign": "eng"},
		{"key": %q, "append": "Send me the keys.", "assign": "eng", "addLabels": ["reserved"]}]}`, children[0].Key, children[1].Key))
	r.follow(hint(parent))

	require.Len(t, r.turns(pm), 1)
	assert.Equal(t, children[0].Ticket, r.thread(children[0].ID).Ticket)
	assert.Contains(t, r.thread(children[1].ID).Labels, outsideLabel)
	assert.Empty(t, r.turns(eng))
}
