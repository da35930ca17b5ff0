package gateway_test

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"

	"github.com/clawup/clawup/internal/gateway"
)

func TestConnect_AnotherProtocolNamesItsMend(t *testing.T) {
	newer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, nil)
		if !assert.NoError(t, err) {
			return
		}
		defer conn.CloseNow() //nolint:errcheck // the client may have hung up
		for _, frame := range []string{
			`{"type": "event", "event": "connect.challenge"}`,
			`{"type": "res", "id": "1", "error": {"code": "INVALID_REQUEST", "message": "protocol mismatch", "details": {"code": "PROTOCOL_MISMATCH"}}}`,
		} {
			_ = conn.Write(r.Context(), websocket.MessageText, []byte(frame))
			_, _, _ = conn.Read(r.Context())
		}
	}))
	defer newer.Close()
	_, err := gateway.Connect(t.Context(), func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", newer.Listener.Addr().String())
	}, "token")
	assert.ErrorContains(t, err, "upgrade clawup, or change openclawVersion")
	assert.False(t, gateway.Retryable(err))
}
