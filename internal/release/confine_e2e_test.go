//go:build e2e

package release_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fake/chat"
	"github.com/clawup/clawup/internal/fake/model"
	"github.com/clawup/clawup/internal/fake/openclaw"
	"github.com/clawup/clawup/internal/gateway"
	"github.com/clawup/clawup/internal/release"
)

func TestLocal_TheRealOpenClawConfinesASquadAndRunsItsHeartbeat(t *testing.T) {
	var beat atomic.Pointer[string] // the answer to the next heartbeat
	// The model calls the tool that stands between § signs, and answers with the result.
	scripted := model.New(func(r model.Request) model.Reply {
		if strings.Contains(r.Task(), "scheduled heartbeat") {
			return model.Reply{Text: *beat.Load()}
		}
		if output, ran := r.ToolOutput(); ran {
			return model.Reply{Text: "result: " + output}
		}
		parts := strings.Split(r.Task(), "§")
		return model.Reply{Call: model.Call{Tool: parts[1], Arguments: parts[2]}}
	})
	endpoint := httptest.NewServer(scripted)
	t.Cleanup(endpoint.Close)
	telegram := chat.Start()
	t.Cleanup(telegram.Close)
	r, _ := render(t, local.With("eng/HEARTBEAT.md", "- Oil the hinges.\n").Append("clawup.yaml",
		"    plugins: {telegram: {apiRoot: '"+telegram.URL+"', dmPolicy: allowlist, allowFrom: ['"+chat.TelegramChat+"']}}\n"+
			"  - {preset: pm, host: agent-eng, allow: [shell, files]}\n"+
			"defaultModel: scripted/main\nheartbeatModel: kimi-code\nsquads: {agent-eng: {mission: Sell more hinges.}}\n"+
			"modelProviders:\n  scripted: {baseUrl: "+endpoint.URL+"/v1}\n  kimi: {baseUrl: "+endpoint.URL+"/v1, api: openai-completions}\n"))

	npm := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the gateway tries to install %s by itself", r.URL.Path)
		http.NotFound(w, r)
	}))
	t.Cleanup(npm.Close)
	home := t.TempDir()
	diary := filepath.Join(home, "diary.txt")
	for path, text := range map[string]string{
		"diary.txt": "private words", "openclaw.json": string(r.Config),
		release.SecretsFile: `{"gatewayToken": "token-for-tests", "SCRIPTED_API_KEY": "key", "KIMI_API_KEY": "cheap-key", "ENG_TELEGRAM_BOT_TOKEN": "` + chat.TelegramToken + `"}`,
		"linked/AGENTS.md":  file(r, "AGENTS.md").Data,
		"linked/notes.md":   "its own notes", release.WorkspaceDir("agent-pm") + "/notes.md": "",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(home, path)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(home, path), []byte(text), 0o600))
	}
	// A lone agent's workspace is a link.
	require.NoError(t, os.Symlink(filepath.Join(home, "linked"), filepath.Join(home, release.WorkspaceDir("agent-eng"))))
	dial := func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", fmt.Sprint("127.0.0.1:", release.LocalPort("team", "agent-eng")))
	}
	openclaw.Start(t, home, dial, "npm_config_registry="+npm.URL)
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	defer cancel()
	client, err := gateway.Connect(ctx, dial, "token-for-tests")
	require.NoError(t, err)
	defer client.Close()
	use := func(agent, tool string, pairs ...string) string {
		var fields []string
		for pair := range slices.Chunk(pairs, 2) {
			fields = append(fields, fmt.Sprintf("%q: %q", pair[0], pair[1]))
		}
		answer, err := client.Ask(ctx, agent, fmt.Sprint("try-", len(scripted.Requests())), "§"+tool+"§{"+strings.Join(fields, ", ")+"}§")
		require.NoError(t, err)
		return answer
	}

	assert.Contains(t, use("agent-eng", "read", "path", "notes.md"), "its own notes")
	for _, tool := range scripted.Requests()[0].Tools {
		assert.Contains(t, strings.Fields("ls read write edit apply_patch memory_get memory_search message session_status web_search tool_call tool_describe tool_search"), tool.Function.Name)
	}
	assert.NotContains(t, use("agent-eng", "read", "path", diary), "private words")
	assert.Contains(t, use("agent-eng", "write", "content", "new", "path", "memory/a.md"), "Success")
	use("agent-eng", "write", "content", "new", "path", diary)
	assert.NotContains(t, use("agent-eng", "exec", "command", "cat "+diary), "private words")
	assert.NotContains(t, use("agent-eng", "tool_search", "query", "exec shell command"), `"exec"`)
	assert.Contains(t, use("agent-pm", "read", "path", diary), "private words")
	assert.Contains(t, use("agent-pm", "exec", "command", "cat "+diary), "private words")

	shared := func(tool, arguments string) string {
		answer, err := client.Ask(ctx, "agent-eng", "shared", `§tool_call§{"id": "shared__`+tool+`", "args": `+arguments+`}§`)
		require.NoError(t, err)
		return answer
	}
	assert.Contains(t, scripted.Requests()[0].Text(), "Sell more hinges.")
	assert.Contains(t, use("agent-eng", "tool_search", "query", "shared folder"), "shared__write")
	assert.Contains(t, shared("write", `{"path": "t-1/research.md", "content": "three facts"}`), "Written")
	assert.Contains(t, use("agent-pm", "read", "path", "~/shared/t-1/research.md"), "three facts")
	use("agent-pm", "exec", "command", "echo first draft >~/shared/t-1/draft.md; ln -s ~ ~/shared/home")
	assert.Contains(t, shared("list", `{"path": "t-1"}`), "draft.md")
	assert.Contains(t, shared("read", `{"path": "t-1/draft.md"}`), "first draft")
	for _, path := range []string{"../diary.txt", "home/diary.txt"} {
		assert.Contains(t, shared("read", `{"path": "`+path+`"}`), "give a path below the shared folder")
	}

	asked := func(text string) []model.Request {
		return slices.DeleteFunc(scripted.Requests(), func(r model.Request) bool { return !strings.Contains(r.Task(), text) })
	}
	beats := func() []model.Request { return asked("Oil the hinges.") }
	require.Empty(t, beats())
	_, err = client.Ask(ctx, "agent-eng", "main", `§ls§{"path": "."}§ The door is blue.`)
	require.NoError(t, err)
	job := gateway.Job(r.Schedules[0])
	job.Cron = "*/3 * * * * *" // with seconds, to spare the wait
	beat.Store(new(release.HeartbeatOK))
	for _, want := range []bool{true, false} {
		changed, err := client.SyncJobs(ctx, release.SchedulePrefix, []gateway.Job{job})
		require.NoError(t, err)
		assert.Equal(t, want, changed)
	}
	require.Eventually(t, func() bool { return len(beats()) > 1 }, time.Minute, 100*time.Millisecond)
	assert.Equal(t, []string{"kimi-for-coding", "cheap-key"}, []string{beats()[0].Model, beats()[0].APIKey})
	assert.Contains(t, beats()[0].Text(), "The door is blue.", "it runs in the main session")
	beat.Store(new("The door squeaks."))
	require.Eventually(t, func() bool { return len(telegram.Messages(chat.TelegramChat)) > 0 }, time.Minute, 100*time.Millisecond)
	assert.Equal(t, "The door squeaks.", telegram.Messages(chat.TelegramChat)[0], "the answers before it were silent")
	_, err = client.SyncJobs(ctx, release.SchedulePrefix, nil)
	require.NoError(t, err)
	_, err = client.Ask(ctx, "agent-eng", "main", `§ls§{"path": "."}§ Any news?`)
	require.NoError(t, err)
	last := asked("Any news?")[0]
	assert.Equal(t, "main", last.Model, "the session does not keep the cheaper model")
	assert.Contains(t, last.Text(), "The door squeaks.")
}
