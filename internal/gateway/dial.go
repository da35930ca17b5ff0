package gateway

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/nap"
)

// The address only fills the Host header: the DialFunc decides where a connection goes.
const baseURL = "http://127.0.0.1"

// DialFunc opens a connection to the gateway's loopback port. The connection need not support deadlines.
type DialFunc func(ctx context.Context) (net.Conn, error)

func (dial DialFunc) httpClient() *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			DisableKeepAlives: true,
			DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
				conn, err := dial(ctx)
				if err != nil {
					return nil, err
				}
				return interruptible(conn), nil
			},
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// interruptible puts a pipe before conn. Closing an SSH channel ends a pending read only once the peer
// agrees, so without it a silent host would outlast any context.
func interruptible(conn net.Conn) net.Conn {
	near, far := net.Pipe()
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // the user of near sees any failure as the end of the stream
		to.Close()
	}
	go relay(far, conn)
	go relay(conn, far)
	return near
}

// Ready returns nil if the gateway has finished starting. That does not prove that its config is the newest.
// A chat that is down, as that of a paused agent is, does not count against it.
func Ready(ctx context.Context, dial DialFunc) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, baseURL+"/readyz", nil)
	if err != nil {
		return err
	}
	resp, err := dial.httpClient().Do(req)
	if err != nil {
		return unreachable(ctx, err)
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusOK {
		return nil
	}
	var state struct {
		Failing []string `json:"failing"`
	}
	reason := resp.Status
	if json.NewDecoder(io.LimitReader(resp.Body, 1<<16)).Decode(&state) == nil && len(state.Failing) > 0 {
		if !slices.ContainsFunc(state.Failing, func(part string) bool { return part != "slack" && part != "telegram" }) {
			return nil
		}
		reason = "waiting for " + strings.Join(state.Failing, ", ")
	}
	return &Error{Code: CodeUnavailable, Message: "not ready: " + reason, Retryable: true}
}

// pause spaces out polls: closely at first, then four a second.
func pause(ctx context.Context, attempt int) error {
	if !nap.For(ctx, min(time.Duration(attempt+1)*10*time.Millisecond, 250*time.Millisecond)) {
		return ctx.Err()
	}
	return nil
}
