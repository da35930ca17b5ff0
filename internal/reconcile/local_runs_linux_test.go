package reconcile_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	described "github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/run"
)

func TestLocal_TakesTasksAndRefusesChecks(t *testing.T) {
	f := newLocalFleet(t)
	r := f.release("Be brief.")
	f.apply(r)
	runner := &run.Runner{Reconciler: f.Reconciler, Releases: setOf(r), Fleet: &described.Fleet{
		Hosts: []*described.Host{{Name: f.name, Agents: []*described.Agent{{Name: "eng", Enabled: true}}}},
	}}
	defer runner.Close()
	require.NoError(t, runner.SwapLedger(t.Context(), "eng", nil, []byte(`{"n":1}`), []byte("{}")))
	ledger, err := runner.Ledger(t.Context(), "eng")
	require.NoError(t, err)
	assert.Equal(t, `{"n":1}`, string(ledger))

	one, err := runner.Open(t.Context(), run.Spec{Agent: "eng", Subject: "ticket", ID: "one"})
	require.NoError(t, err)
	defer one.Close()

	_, err = one.Check(t.Context(), run.Checks{Checks: []string{"true"}})
	assert.ErrorIs(t, err, run.ErrLocal)
	// The stand-in echoes the task, which ends with the shape.
	answer, err := one.Ask(t.Context(), run.Task{Step: "work", Shape: `{"done": true}`, Limit: time.Minute})
	require.NoError(t, err)
	assert.JSONEq(t, `{"done": true}`, string(answer.Result))
	require.NoError(t, one.Finish(t.Context()))
}
