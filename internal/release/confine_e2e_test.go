//go:build e2e

package release_test

import (
	"context"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fake/model"
	"github.com/clawup/clawup/internal/gateway"
	"github.com/clawup/clawup/internal/release"
)

func TestLocal_TheRealOpenClawKeepsAnAgentInItsWorkspace(t *testing.T) {
	// The model calls the tool that stands between § signs, and answers with the result.
	scripted := model.New(func(r model.Request) model.Reply {
		if output, ran := r.ToolOutput(); ran {
			return model.Reply{Text: "result: " + output}
		}
		parts := strings.Split(r.Task(), "§")
		return model.Reply{Call: model.Call{Tool: parts[1], Arguments: parts[2]}}
	})
	endpoint := httptest.NewServer(scripted)
	t.Cleanup(endpoint.Close)
	r, _ := render(t, local.Append("clawup.yaml", "  - {preset: pm, host: agent-eng, allow: [shell, files]}\n"+
		"defaultModel: scripted/main\nmodelProviders:\n  scripted: {baseUrl: "+endpoint.URL+"/v1}\n"))

	home := t.TempDir()
	diary := filepath.Join(home, "diary.txt")
	for path, text := range map[string]string{
		"diary.txt": "private words", "openclaw.json": string(r.Config),
		release.SecretsFile: `{"gatewayToken": "token-for-tests", "SCRIPTED_API_KEY": "key"}`,
		"linked/notes.md":   "its own notes", release.WorkspaceDir("agent-pm") + "/notes.md": "",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(home, path)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(home, path), []byte(text), 0o600))
	}
	// A lone agent's workspace is a link.
	require.NoError(t, os.Symlink(filepath.Join(home, "linked"), filepath.Join(home, release.WorkspaceDir("agent-eng"))))
	cmd := exec.Command("openclaw", "gateway", "run")
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + t.TempDir(), "AWS_EC2_METADATA_DISABLED=true",
		"OPENCLAW_CONFIG_PATH=" + filepath.Join(home, "openclaw.json"), "OPENCLAW_CONFIG_READONLY=1", "OPENCLAW_SUPERVISOR_MODE=external",
	}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay, cmd.SysProcAttr = t.Output(), t.Output(), time.Second, &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		assert.NoError(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL))
		_ = cmd.Wait() // it was killed
	})
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	defer cancel()
	dial := func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", fmt.Sprint("127.0.0.1:", release.LocalPort("team", "agent-eng")))
	}
	require.NoError(t, gateway.WaitReady(ctx, dial))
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
}
