package file

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fake/frozen"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/tracker"
)

func TestStoredTaskOpensWhole(t *testing.T) {
	var problems problem.List
	p := parse("T-1.md", frozen.Read(t, "task.md"), &problems)
	require.Empty(t, problems)
	assert.Equal(t, tracker.Ticket{
		Ref: tracker.Ref{ID: "T-1", Key: "T-1", State: tracker.StateNamed("In Progress")}, Title: "Mend the cart", Description: "It is empty.\n## Comment by nobody",
		Priority: tracker.High, Labels: []string{"bug", "agent:eng"}, Created: time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC),
		Assignee: tracker.Assignee{Agent: "eng", Person: "owner"}, Author: tracker.Author{Name: "pm", CanWrite: true},
	}, p.ticket("T-1", ""))
	assert.Equal(t, []any{"T-0", []string{"T-2"}, []string{"0a1b"}}, []any{p.fields.Parent, p.fields.BlockedBy, p.fields.Written})
	assert.Equal(t, []tracker.Comment{{ID: "2c3d", Own: true, Text: "On it.", Author: tracker.Author{Name: "eng", Agent: "eng", CanWrite: true}}}, p.thread())
}
