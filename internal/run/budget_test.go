package run_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
	"github.com/clawup/clawup/internal/fake/shop"
	"github.com/clawup/clawup/internal/run"
	"github.com/clawup/clawup/internal/spend"
)

func TestBudget_PausesRunsAndHeartbeatsUntilItIsRaisedResumedOrTheDayEnds(t *testing.T) {
	w := newWorld(t)
	ctx, gw := t.Context(), w.host.Gateway
	w.files = w.files.With("eng/HEARTBEAT.md", "- look\n").
		Append("clawup.yaml", "    plugins: {telegram: {botToken: '1:stand-in', allowFrom: [1]}}\n"+shop.Midday()+"budget: {dailyTokens: 1k}\n")
	w.apply(nil)
	w.answer(func(fakegateway.Turn) (string, error) { return say("fine"), nil })
	runner := w.runner()
	var heard []string
	var deaf error
	enforce := func() []string {
		heard = nil
		err := runner.Enforce(ctx, run.Hearer{
			Paused: func(*run.PausedError) error { heard = append(heard, "paused"); return deaf },
			Wake:   func(subject string) error { heard = append(heard, subject); return deaf },
		})
		require.ErrorIs(t, err, deaf)
		return heard
	}
	isPaused := func(err error) bool {
		_, paused := errors.AsType[*run.PausedError](err)
		return paused
	}

	// Chat and a run's turn add up, and the turn that passes the budget is finished.
	gw.Spend(agent, time.Now().AddDate(0, 0, -1), 5000, 0)
	gw.Spend(agent, time.Now(), 850, 1000)
	spec := run.Spec{Agent: agent, Subject: subject, ID: "1"}
	r := w.open(spec)
	_, err := r.Ask(ctx, task("first"))
	require.NoError(t, err)
	_, err = r.Ask(ctx, task("second"))
	require.EqualError(t, err, "agent-eng has used 1.06k of its daily budget of 1k tokens, and is paused until midnight ("+runner.Fleet.Zone().String()+"), a higher budget or a resume")
	busy, err := runner.Busy(ctx)
	require.NoError(t, err)
	assert.Zero(t, busy[agent], "a run that waits holds up no apply")
	_, err = runner.Open(ctx, run.Spec{Agent: agent, Subject: "ticket:7", ID: "1"})
	assert.True(t, isPaused(err))
	report, err := runner.Spend(ctx, 2)
	require.NoError(t, err)
	a := report.Agents[0]
	assert.Equal(t, []any{true, 1057, 6057, ""}, []any{a.Paused, a.Used, a.Tokens.Counted(), a.Gap})
	assert.Equal(t, []spend.Subject{{Subject: subject, Turns: 1, Tokens: spend.Tokens{Input: 100, Output: 7}}}, a.Subjects)

	ownJob, idleJob := gw.Schedule(agent, true), gw.Schedule(agent, false)
	deaf = errors.New("the chat is down")
	assert.Equal(t, []string{"paused"}, enforce())
	assert.False(t, gw.Beats(agent), "its heartbeat is off")
	assert.False(t, ownJob())
	assert.False(t, gw.Chats(agent))
	deaf = nil
	assert.Equal(t, []string{"paused"}, enforce())
	assert.Empty(t, enforce())
	pauses, err := runner.Pauses(ctx)
	require.NoError(t, err)
	assert.True(t, pauses[agent].Holds("ticket:7"))

	// An apply that changes the heartbeat leaves it off, and nothing differs afterwards.
	w.files = w.files.Append("eng/HEARTBEAT.md", "- look again\n")
	w.apply(nil)
	assert.False(t, gw.Beats(agent))
	p, err := w.fleet().Plan(ctx)
	require.NoError(t, err)
	assert.Empty(t, p.Changes)

	resumed, err := runner.Resume(ctx)
	require.NoError(t, err)
	assert.Equal(t, []string{agent}, resumed)
	assert.Equal(t, []bool{true, false, true}, []bool{ownJob(), idleJob(), gw.Chats(agent)})
	assert.True(t, gw.Beats(agent))
	assert.Equal(t, []string{subject, "ticket:7"}, enforce())
	r = w.open(spec)
	for _, step := range []string{"first", "second"} {
		_, err = r.Ask(ctx, task(step))
		require.NoError(t, err)
	}
	assert.Len(t, gw.Turns(), 2)

	// A resume gives the budget once more, and no more than that.
	gw.Spend(agent, time.Now(), 900, 0)
	assert.Equal(t, []string{"paused"}, enforce())
	w.files = w.files.Replace("clawup.yaml", "1k", "2k").Append("eng/SOUL.md", "Hi.")
	p, err = w.fleet().Plan(ctx)
	require.NoError(t, err)
	assert.Contains(t, p.Text(), "goes from 1k to 2k tokens")
	assert.Contains(t, p.Text(), "The prompt of agent-eng grows by 4 characters")
	w.apply(nil)
	assert.True(t, gw.Beats(agent), "the apply of a higher budget is enough")

	runner = w.runner()
	gw.Spend(agent, time.Now(), 1000, 0)
	assert.Equal(t, []string{"paused"}, enforce())
	gw.Stop()
	assert.True(t, isPaused(runner.Admit(ctx, agent)), "the pause needs no gateway")
	report, err = runner.Spend(ctx, 1)
	require.Error(t, err)
	assert.Contains(t, report.Agents[0].Gap, "heartbeats and chat are missing")
	assert.Equal(t, 214, report.Agents[0].Tokens.Total())
	require.NoError(t, gw.Start())

	runner.Now = func() time.Time { return time.Now().AddDate(0, 0, 1) }
	require.NoError(t, runner.Admit(ctx, agent))
	assert.Empty(t, enforce())
	assert.Equal(t, []bool{true, true, false}, []bool{gw.Beats(agent), ownJob(), idleJob()})

	// Where no sweep follows the end of a pause, a resume does its work.
	gw.Spend(agent, runner.Now(), 2000, 0)
	assert.Equal(t, []string{"paused"}, enforce())
	runner.Now = func() time.Time { return time.Now().AddDate(0, 0, 2) }
	_, err = runner.Resume(ctx)
	require.NoError(t, err)
	assert.Equal(t, []bool{true, true, true}, []bool{gw.Beats(agent), ownJob(), gw.Chats(agent)})
}
