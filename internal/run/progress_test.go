package run_test

import (
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
)

func TestProgress_ChangesOnlyWhenTheRunGetsOn(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	watcher, last := w.runner(), ""
	moved := func() bool {
		mark, err := watcher.Progress(ctx, w.spec("one"))
		require.NoError(t, err)
		defer func() { last = mark }()
		return mark != last
	}
	require.True(t, moved(), "a run that has not begun has a mark")
	started, answers := w.stall()
	long := task("work")
	long.Limit = 2 * time.Hour
	done := askBeside(ctx, w.open(w.spec("one")), long)
	turn := next(t, started)
	assert.Contains(t, turn.Message, "`timeoutSeconds: 7200`")
	assert.True(t, moved())
	assert.False(t, moved())

	require.NoError(t, turn.Write("price", "3\n"))
	assert.True(t, moved())
	log := func(path, text string) {
		path = w.host.Path("/var/lib/clawup/home/" + path)
		require.NoError(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)))
	}
	log(".claude/projects/a/other.jsonl", "another run's")
	require.NoError(t, turn.Write(".git/FETCH_HEAD", ""))
	assert.False(t, moved())
	for _, path := range []string{".claude/projects/b/one.jsonl", ".codex/sessions/2027/01/04/one.jsonl"} {
		log(path, `{"cwd":"`+turn.Dir()+`"}`)
		assert.True(t, moved(), path)
	}
	answers <- say("done")
	require.NoError(t, next(t, done).err)
	assert.True(t, moved())

	// A turn in the same session leaves this run's files and records as they are.
	other := w.spec("two")
	require.NoError(t, w.open(w.spec("one")).Finish(ctx))
	moved()
	answers <- say("done")
	_, err := w.open(other).Ask(ctx, task("work"))
	require.NoError(t, err)
	assert.True(t, moved())
}

func TestAsk_LetsAnAgentWaitForOneCommandAfterAnother(t *testing.T) {
	w := newWorld(t)
	var turns atomic.Int32
	w.answer(func(turn fakegateway.Turn) (string, error) {
		if turns.Add(1) > 5 {
			return say("done"), nil
		}
		turn.BackgroundUntilSeen()
		return "The coding agent is at work.", nil
	})
	answer, err := w.open(w.spec("one")).Ask(t.Context(), task("work"))
	require.NoError(t, err)
	assert.Equal(t, "done", verdictOf(answer))
}
