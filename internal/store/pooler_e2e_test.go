//go:build e2e && linux

package store

import (
	"io"
	"log/slog"
	"net"
	"net/url"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// pooler treats a connection's settings as PgBouncer does: it refuses them, or drops them if it is told to ignore them.
func pooler(t *testing.T, to string, ignores bool) string {
	u, err := url.Parse(to)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	server := u.Host
	serve := func(near net.Conn) {
		defer near.Close()
		client := pgproto3.NewBackend(near, near)
		message, _ := client.ReceiveStartupMessage()
		startup, ok := message.(*pgproto3.StartupMessage)
		if !ok {
			return
		}
		const setting = "idle_in_transaction_session_timeout"
		if startup.Parameters[setting] != "" && !ignores {
			client.Send(&pgproto3.ErrorResponse{Severity: "FATAL", Code: "08P01", Message: "unsupported startup parameter: " + setting})
			_ = client.Flush()
			return
		}
		delete(startup.Parameters, setting)
		if far, err := net.Dial("tcp", server); err == nil {
			defer far.Close()
			first, _ := startup.Encode(nil)
			_, _ = far.Write(first)
			go func() { _, _ = io.Copy(near, far) }()
			_, _ = io.Copy(far, near)
		}
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go serve(near)
		}
	}()
	u.Host, u.RawQuery = listener.Addr().String(), "sslmode=disable"
	return u.String()
}

func testPooler(t *testing.T, d database) {
	for _, ignores := range []bool{false, true} {
		address := pooler(t, d.url, ignores)
		assert.ErrorContains(t, Check(t.Context(), address), "that of a pooler")
		_, err := Open(t.Context(), d.dir, address, slog.Default())
		assert.ErrorContains(t, err, "that of a pooler")
	}
}
