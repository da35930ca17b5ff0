package run_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
	"github.com/clawup/clawup/internal/fake/shop"
	"github.com/clawup/clawup/internal/run"
	"github.com/clawup/clawup/internal/spend"
)

func stamp(at time.Time) string { return at.UTC().Format("2006-01-02T15:04:05.000Z") }

// claudeLine is one block of an answer. Its tool call has keys that look like the log's own.
func claudeLine(dir, id string, at time.Time, output int) string {
	return fmt.Sprintf(`{"cwd":%q,"message":{"id":%q,"role":"assistant","content":[{"type":"tool_use","id":"toolu_1",`+
		`"input":{"timestamp":"1999-01-01T00:00:00Z","usage":{"input_tokens":9999}}}],"usage":{"input_tokens":10,"cache_creation_input_tokens":200,`+
		`"cache_read_input_tokens":3000,"cache_creation":{"ephemeral_5m_input_tokens":200},"output_tokens":%d}},"type":"assistant","timestamp":%q}`,
		dir, id, output, stamp(at))
}

// codexLine follows the nth call of a session, each of which has used the same.
func codexLine(at time.Time, n int) string {
	const usage = `{"input_tokens":%d,"cached_input_tokens":%d,"output_tokens":%d,"reasoning_output_tokens":1}`
	return fmt.Sprintf(`{"timestamp":%q,"type":"event_msg","payload":{"type":"token_count","info":{"total_token_usage":`+usage+`,"last_token_usage":`+usage+`}}}`,
		stamp(at), n*150, n*100, n*5, 150, 100, 5)
}

func TestSpend_CountsEachCallOfACodingAgentOnce(t *testing.T) {
	w, ctx, now := newWorld(t), t.Context(), time.Now()
	w.files = w.files.With("pm/identity.yaml", strings.ReplaceAll(w.files["eng/identity.yaml"], "eng", "pm")).With("pm/SOUL.md", "Hi.").
		Append("clawup.yaml", "    host: agent-eng\n  - {identity: ./pm, host: agent-eng}\n"+shop.Midday()+"budget: {dailyTokens: 1k}\n")
	w.apply(nil)
	log := func(path string, lines ...string) error {
		path = w.host.Path("/var/lib/clawup/home/" + path)
		return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(strings.Join(lines, "\n")), 0o644))
	}
	w.answer(func(turn fakegateway.Turn) (string, error) {
		first := claudeLine(turn.Dir(), "msg_1", now, 40)
		return say("done"), errors.Join(
			log(".claude/projects/a/one.jsonl", claudeLine(turn.Dir(), "msg_1", now, 1), first,
				`{"type":"user","toolUseResult":{"usage":{"input_tokens":7777}},"timestamp":"`+stamp(now)+`"}`, `{"half a line`),
			log(".claude/projects/a/resumed.jsonl", first),
			log(".claude/projects/a/one/subagents/agent-1.jsonl", claudeLine(turn.Dir()+"/src", "msg_2", now, 40)),
		)
	})
	require.NoError(t, log(".codex/sessions/2027/01/04/one.jsonl",
		`{"type":"session_meta","payload":{"cwd":"`+w.host.WorkspacePath("agent-pm", "")+`"}}`,
		codexLine(now.AddDate(0, 0, -1), 1), codexLine(now, 2), codexLine(now, 2), `{"payload":{"type":"token_count","info":null}}`))
	for fork := range 400 { // more names than one command line takes
		name := fmt.Sprintf(".claude/projects/%0200d/%0200d.jsonl", 0, fork)
		require.NoError(t, log(name, claudeLine("/tmp", "msg_3", now.AddDate(0, 0, -1), 0)))
	}

	r := w.open(w.spec("one"))
	_, err := r.Ask(ctx, task("first"))
	require.NoError(t, err)
	_, err = r.Ask(ctx, task("second"))
	require.ErrorAs(t, err, new(*run.PausedError))

	report, err := w.runner().Spend(ctx, 2)
	require.NoError(t, err)
	eng, pm := report.Agents[0], report.Agents[1]
	ofRun := spend.Tokens{Input: 120, Output: 87, CacheRead: 6000, CacheWrite: 400}
	assert.Equal(t, ofRun, eng.Today())
	assert.Equal(t, []spend.Subject{{Subject: subject, Turns: 1, Tokens: ofRun}}, eng.Subjects)
	assert.Equal(t, spend.Tokens{Input: 10, CacheRead: 3000, CacheWrite: 200}, eng.Days[0].Tokens, "a call from no agent's folder is not lost")
	call := spend.Tokens{Input: 50, CacheRead: 100, Output: 5}
	assert.Equal(t, []spend.Tokens{call, call}, []spend.Tokens{pm.Days[0].Tokens, pm.Today()})
}
