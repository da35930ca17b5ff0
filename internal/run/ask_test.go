package run_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
	"github.com/clawup/clawup/internal/run"
)

func TestAsk_HandlesEachWayATurnEnds(t *testing.T) {
	w := newWorld(t)
	runner := w.runner()
	runner.BackgroundWait = time.Millisecond
	r, err := runner.Open(t.Context(), run.Spec{Agent: agent, Subject: "ticket 7", ID: "one"})
	require.NoError(t, err)
	defer r.Close()

	for _, c := range []struct {
		step     string
		script   []string
		last     string // in the last message to the agent
		failure  string
		tokens   int
		restarts int
		limit    time.Duration
	}{
		{step: "corrected", script: []string{say(""), say("good")}, last: "the verdict is missing", tokens: 214},
		{step: "malformed", script: []string{"Looks fine.", "{\"verdict\": "}, last: "no JSON object", failure: "malformed twice", tokens: 214},
		{step: "failed", script: []string{"!401 for " + modelKey}, failure: "failed: 401 for [redacted]"},
		{step: "slow", script: []string{"stall"}, failure: "in time", limit: time.Millisecond},
		{step: "server", script: []string{"&" + say("early"), say("good")}, last: "background", tokens: 214},
		{step: "wedged", script: []string{"!Agent database cleanup failed", say("good")}, last: "Judge it.", tokens: 107, restarts: 1},
		{step: "wedged-twice", script: []string{"!Agent database cleanup failed", "!Agent database cleanup failed"}, failure: "cleanup", restarts: 1},
	} {
		t.Run(c.step, func(t *testing.T) {
			before, launches := len(w.host.Gateway.Turns()), len(w.host.Launches())
			w.answer(func(turn fakegateway.Turn) (string, error) {
				text := c.script[len(w.host.Gateway.Turns())-before-1]
				switch text[0] {
				case '!':
					return "", errors.New(text[1:])
				case '&':
					turn.Background()
				case 's':
					<-turn.Done
				}
				return text, nil
			})
			asking := task(c.step)
			asking.Limit = c.limit
			for range 2 { // the second time from the records
				answer, err := r.Ask(t.Context(), asking)
				if c.failure == "" {
					require.NoError(t, err)
					assert.Equal(t, "good", verdictOf(answer))
				} else {
					require.ErrorAs(t, err, new(*run.TaskError))
					assert.ErrorContains(t, err, c.failure)
				}
				assert.Equal(t, c.tokens, answer.Tokens.Total())
			}
			turns := w.host.Gateway.Turns()[before:]
			require.Len(t, turns, len(c.script))
			assert.Contains(t, turns[len(turns)-1].Message, c.last)
			assert.Len(t, w.host.Launches(), launches+c.restarts)
		})
	}
	assert.Equal(t, 749, r.Tokens().Total())

	lenient := task("corrected")
	lenient.Validate = nil
	answer, err := r.Ask(t.Context(), lenient)
	require.NoError(t, err)
	assert.Equal(t, "good", verdictOf(answer), "a result that was sent back stays so, though the rules have changed")
}

func TestAsk_SurvivesRestartsWithoutStartingTwice(t *testing.T) {
	w := newWorld(t)
	started, answers := w.stall()
	long := strings.Repeat("word ", 2000) + "end"
	abandon := func(step string) fakegateway.Turn {
		ctx, detach := context.WithCancel(t.Context())
		r := w.open(w.spec("one"))
		done := askBeside(ctx, r, task(step))
		turn := next(t, started)
		detach()
		require.ErrorIs(t, next(t, done).err, context.Canceled)
		r.Close()
		return turn
	}

	turn := abandon("ends-unwatched")
	answers <- say(long)
	next(t, turn.Done)
	require.NoError(t, w.host.Reboot())
	answer, err := w.open(w.spec("one")).Ask(t.Context(), task("ends-unwatched"))
	require.NoError(t, err)
	assert.Equal(t, long, verdictOf(answer))
	assert.Equal(t, 107, answer.Tokens.Total())

	turn = abandon("cut-short")
	done := askBeside(t.Context(), w.open(w.spec("one")), task("cut-short"))
	require.NoError(t, w.host.Gateway.Start())
	assert.True(t, next(t, started).Resumed)
	answers <- say("resumed")
	result := next(t, done)
	require.NoError(t, result.err)
	assert.Equal(t, "resumed", verdictOf(result.Answer))
	assert.Len(t, w.host.Gateway.Turns(), 3)

	require.NoError(t, os.RemoveAll(w.host.Path("/var/cache/clawup")))
	_, err = w.open(w.spec("one")).Commit(t.Context(), draft("fix"))
	assert.ErrorIs(t, err, run.ErrGone)
	assert.NoDirExists(t, turn.Dir(), "a fresh copy would pass for the agent's work")
}
