package gateway_test

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fake "github.com/clawup/clawup/internal/fake/gateway"
	"github.com/clawup/clawup/internal/fake/heap"
	"github.com/clawup/clawup/internal/gateway"
)

func TestEndlessMessageIsRefusedAtTheLimit(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, nil)
		if !assert.NoError(t, err) {
			return
		}
		defer conn.CloseNow() //nolint:errcheck // the client has hung up
		message, err := conn.Writer(t.Context(), websocket.MessageText)
		for piece := make([]byte, 1<<20); err == nil; {
			_, err = message.Write(piece)
		}
	}))
	t.Cleanup(server.Close)
	dial := func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
	}
	var err error
	assert.Less(t, heap.MiB(func() { _, err = gateway.Connect(t.Context(), dial, token) }), 100)
	assert.ErrorContains(t, err, "a message of over 25 MiB")
}

func TestOversizedAnswerIsAFailure(t *testing.T) {
	r, standIn := startStandIn(t)
	standIn.Answer(func(fake.Turn) (string, error) { return strings.Repeat("x", gateway.MaxAnswer+1), nil })
	_, err := r.connect(t).Ask(t.Context(), "pm", "main", "Go on.")
	assert.ErrorContains(t, err, "longer than 1 MiB")
}

func TestRecallPassesNoPartOfAnAnswerForTheWhole(t *testing.T) {
	r, standIn := startStandIn(t)
	standIn.Answer(func(fake.Turn) (string, error) { return strings.Repeat("x", 600_000), nil })
	c, turn := r.connect(t), gateway.Turn{Session: gateway.Session{Agent: "pm", Name: "main"}, Key: "one", Message: "Go on."}
	_, err := c.Send(t.Context(), turn, func() {})
	require.NoError(t, err)

	stage, reply, err := c.Recall(t.Context(), turn.Session, turn.Key)
	require.NoError(t, err)
	assert.Equal(t, []any{gateway.Ended, 0}, []any{stage, len(reply.Text)})
	assert.Contains(t, reply.Failure, "too long")
}
