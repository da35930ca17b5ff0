package github

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// lossy drops what is written to it once it is cut, as a NAT does that has forgotten a connection.
type lossy struct {
	net.Conn
	cut atomic.Bool
}

func (c *lossy) Write(p []byte) (int, error) {
	if c.cut.Load() {
		return io.Discard.Write(p)
	}
	return c.Conn.Write(p)
}

func TestSilentConnectionIsReplaced(t *testing.T) {
	t.Parallel()
	site := httptest.NewUnstartedServer(http.NotFoundHandler())
	site.EnableHTTP2 = true
	site.StartTLS()
	defer site.Close()

	quick := network.(discreet).next.(*http.Transport).Clone()
	defer quick.CloseIdleConnections()
	quick.TLSClientConfig = site.Client().Transport.(*http.Transport).TLSClientConfig
	require.NotNil(t, quick.HTTP2)
	quick.HTTP2.SendPingTimeout /= 100
	quick.HTTP2.PingTimeout = 200 * time.Millisecond
	var last atomic.Pointer[lossy]
	quick.DialContext = func(ctx context.Context, kind, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, kind, address)
		wrapped := &lossy{Conn: conn}
		last.Store(wrapped)
		return wrapped, err
	}
	answers := func() bool {
		resp, err := (&http.Client{Transport: quick, Timeout: 5 * time.Second}).Get(site.URL)
		return err == nil && resp.Body.Close() == nil && resp.ProtoMajor == 2
	}
	require.Eventually(t, answers, time.Minute, time.Millisecond)
	last.Load().cut.Store(true)
	require.Eventually(t, answers, time.Minute, time.Millisecond)
}
