package queue

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fake/frozen"
	"github.com/clawup/clawup/internal/tracker"
)

func TestStoredLedgerOpensWholeAndANewerIsRefused(t *testing.T) {
	stored := frozen.Read(t, "ticket-ledger.json")
	ledger, err := Parse(stored)
	require.NoError(t, err)
	frozen.Holds(t, stored, ledger)
	_, err = Parse(frozen.Newer(t, stored))
	assert.ErrorContains(t, err, "has version 2, and this clawup reads 1: upgrade")

	assert.Equal(t, frozen.Text(t, "phases"), fmt.Sprint([]Phase{Queued, Running, Checking, Awaiting, Blocked, Handled, Left}))
	assert.Equal(t, frozen.Text(t, "acts"), fmt.Sprint([]Act{Comment, Describe, Amend, Create, Block, Assign, Move, Alert, Cancel, Forget}))
	assert.Equal(t, frozen.Text(t, "priorities"), fmt.Sprintf("%d", []tracker.Priority{tracker.Urgent, tracker.High, tracker.Medium, tracker.Low}))
	assert.Equal(t, frozen.Text(t, "ready for review"), ReadyForReview)
}
