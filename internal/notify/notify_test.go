package notify_test

import (
	"context"
	"html"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fake/chat"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/notify"
)

type rig struct {
	*chat.Server
	env    map[string]string
	target notify.Target
}

func (r *rig) getenv(name string) string { return r.env[name] }
func (r *rig) received() []string        { return r.Messages(r.target.Slack + r.target.Telegram) }

func (r *rig) send(ctx context.Context, text string) error {
	sender, err := notify.New(r.target, r.getenv)
	if err != nil {
		return err
	}
	return sender.Send(ctx, text)
}

func newRig(t *testing.T, target fleet.Notify) *rig {
	server := chat.Start()
	t.Cleanup(server.Close)
	return &rig{server, server.Env(), notify.Target(target)}
}

func onBoth(t *testing.T, test func(*testing.T, *rig)) {
	t.Run("slack", func(t *testing.T) { test(t, newRig(t, fleet.Notify{Slack: chat.SlackChannel})) })
	t.Run("telegram", func(t *testing.T) { test(t, newRig(t, fleet.Notify{Telegram: chat.TelegramChat})) })
}

func TestSend_KeepsTextAsTextAndMasksTokens(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		require.NoError(t, r.send(t.Context(), "<!channel> a & b\nghp_0123456789"))
		want := "<!channel> a & b\n[redacted]"
		if r.target.Slack != "" {
			want = "&lt;!channel&gt; a &amp; b\n[redacted]"
		}
		assert.Equal(t, []string{want}, r.received())
	})
}

func TestSend_CutsBeforeItEscapes(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		require.NoError(t, r.send(t.Context(), strings.Repeat("<😀", 20_000)))
		assert.Regexp(t, `^(<😀){799}<…$`, html.UnescapeString(r.received()[0]))
	})
}

func TestSend_WaitsOutOnlyAShortRateLimit(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		r.Limit(2, 0)
		require.NoError(t, r.send(t.Context(), "once"))
		r.Limit(3, 0)
		require.ErrorContains(t, r.send(t.Context(), "never"), "too many messages")
		r.Limit(1, 3600)
		require.ErrorContains(t, r.send(t.Context(), "never"), "a wait of 1h")
		assert.Equal(t, []string{"once"}, r.received())
	})
}

func TestSend_ReportsARefusalWithItsMend(t *testing.T) {
	require.ErrorContains(t, newRig(t, fleet.Notify{Slack: "#other"}).send(t.Context(), "x"), "channel_not_found; check notify.slack")
	require.ErrorContains(t, newRig(t, fleet.Notify{Telegram: "1"}).send(t.Context(), "x"), "chat not found; check notify.telegram")
	require.ErrorIs(t, newRig(t, fleet.Notify{}).send(t.Context(), "x"), notify.ErrNoTarget)
	onBoth(t, func(t *testing.T, r *rig) {
		r.env[notify.SlackTokenVariable], r.env[notify.TelegramTokenVariable] = "wrong", "wrong"
		assert.Regexp(t, `; check CLAWUP_\w+_TOKEN$`, r.send(t.Context(), "x"))
		r.env[notify.SlackTokenVariable], r.env[notify.TelegramTokenVariable] = "", ""
		assert.Regexp(t, `^CLAWUP_\w+_TOKEN is not set`, r.send(t.Context(), "x"))
	})
}

func TestSend_FollowsATelegramGroupToItsNewID(t *testing.T) {
	r := newRig(t, fleet.Notify{Telegram: chat.TelegramChat})
	r.Migrate(chat.TelegramChat, -1001234567890123)
	require.NoError(t, r.send(t.Context(), "x"))
	assert.Equal(t, []string{"x"}, r.Messages("-1001234567890123"))
}

func TestSend_NoErrorHoldsTheToken(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		serve := func(handler http.HandlerFunc) string {
			server := httptest.NewServer(handler)
			t.Cleanup(server.Close)
			return server.URL
		}
		for want, address := range map[string]string{
			"EOF":       serve(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }),
			"not a URL": "http://127.0.0.1:port",
			"status 307": serve(func(w http.ResponseWriter, req *http.Request) {
				http.Redirect(w, req, r.URL+req.URL.Path, http.StatusTemporaryRedirect)
			}),
			"[redacted]": serve(func(w http.ResponseWriter, req *http.Request) {
				echo := req.URL.Path + req.Header.Get("Authorization")
				_, _ = w.Write([]byte(`{"error":"` + echo + `","description":"` + echo + `"}`))
			}),
		} {
			r.env["CLAWUP_SLACK_API_URL"], r.env["CLAWUP_TELEGRAM_API_URL"] = address, address
			err := r.send(t.Context(), "x")
			require.ErrorContains(t, err, want)
			assert.NotContains(t, err.Error(), "stand-in")
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		err := r.send(ctx, "x")
		require.ErrorIs(t, err, context.Canceled)
		assert.NotContains(t, err.Error(), "stand-in")
	})
}

func TestSend_TakesAnAddressWithALineEnd(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		r.env["CLAWUP_SLACK_API_URL"] += "/\n"
		r.env["CLAWUP_TELEGRAM_API_URL"] += "/\n"
		require.NoError(t, r.send(t.Context(), "x"))
		assert.Equal(t, []string{"x"}, r.received())
	})
}
