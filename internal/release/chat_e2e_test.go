//go:build e2e

package release_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fake/openclaw"
	"github.com/clawup/clawup/internal/gateway"
	"github.com/clawup/clawup/internal/release"
)

func TestEnableChat_TheRealOpenClawDisconnectsOneAgentOfASquad(t *testing.T) {
	// A bot that is connected polls without end.
	var eng, pm atomic.Int32
	telegram := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path.Base(r.URL.Path) {
		case "getMe":
			fmt.Fprint(w, `{"ok": true, "result": {"id": 1, "is_bot": true, "first_name": "Bot", "username": "a_bot"}}`)
		case "getUpdates":
			polls := &pm
			if strings.Contains(r.URL.Path, "eng") {
				polls = &eng
			}
			polls.Add(1)
			time.Sleep(100 * time.Millisecond)
			fmt.Fprint(w, `{"ok": true, "result": []}`)
		default:
			fmt.Fprint(w, `{"ok": true, "result": true}`)
		}
	}))
	t.Cleanup(telegram.Close)
	plugins := "plugins: {telegram: {apiRoot: '" + telegram.URL + "', dmPolicy: allowlist, allowFrom: ['1']}}"
	r, _ := render(t, local.Append("clawup.yaml", "    host: chatty\n    "+plugins+"\n  - {preset: pm, host: chatty, "+plugins+"}\n"+
		"defaultModel: scripted/main\nmodelProviders:\n  scripted: {baseUrl: 'http://127.0.0.1:1/v1'}\n"))
	home := t.TempDir()
	for name, text := range map[string]string{
		"openclaw.json":     string(r.Config),
		release.SecretsFile: `{"gatewayToken": "token-for-tests", "SCRIPTED_API_KEY": "key", "ENG_TELEGRAM_BOT_TOKEN": "1:eng", "PM_TELEGRAM_BOT_TOKEN": "2:pm"}`,
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(home, name), []byte(text), 0o600))
	}
	dial := func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", fmt.Sprint("127.0.0.1:", release.LocalPort("team", "chatty")))
	}
	openclaw.Start(t, home, dial, "npm_config_registry=http://127.0.0.1:1")
	client, err := gateway.Connect(t.Context(), dial, "token-for-tests")
	require.NoError(t, err)
	defer client.Close()
	awaitPolls := func(polls *atomic.Int32) {
		before := polls.Load()
		require.Eventually(t, func() bool { return polls.Load() > before+3 }, 3*time.Minute, 50*time.Millisecond)
	}
	awaitPolls(&eng)

	for range 2 { // as each sweep does
		require.NoError(t, client.EnableChat(t.Context(), "agent-eng", false))
	}
	awaitPolls(&pm)
	last := eng.Load()
	awaitPolls(&pm)
	require.Equal(t, last, eng.Load())
	require.NoError(t, gateway.Ready(t.Context(), dial), "a pause is no reason for a repair")

	require.NoError(t, client.EnableChat(t.Context(), "agent-eng", true))
	awaitPolls(&eng)
}
