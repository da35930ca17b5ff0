package tunnel_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/tunnel"
)

func TestTunnel_GivesTheTokenOnceAndPassesOnNothingOfItsOwn(t *testing.T) {
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Set-Cookie"] = []string{"clawup_session=planted", "openclaw_x=new"}
		fmt.Fprint(w, r.Host, "|", r.Header.Get("Cookie"), "|", r.Header.Get("X-Forwarded-For"), r.Header.Get("Authorization"))
	}))
	defer gateway.Close()
	tun, err := tunnel.Listen(0, func(context.Context) (net.Conn, error) { return net.Dial("tcp", gateway.Listener.Addr().String()) }, "t0ken", "/chat")
	require.NoError(t, err)
	go tun.Serve(t.Context()) //nolint:errcheck // a request would fail
	get := func(address, host string, headers ...string) string {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
		request.Host, request.Header["Cookie"] = host, []string{"clawup_session=mine; openclaw_x=its"}
		for _, name := range headers {
			request.Header.Set(name, "script")
		}
		response, err := new(http.Transport).RoundTrip(request)
		require.NoError(t, err)
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return fmt.Sprint(response.StatusCode, " ", response.Header.Get("Location"), strings.Join(response.Header["Set-Cookie"], ","), string(body))
	}
	link := tun.Link()
	own := strings.Split(link, "/")[2]

	assert.Regexp(t, "^403 ", get(link, "example.com:80"))
	assert.Regexp(t, "^403 ", get(link+"x", own))
	assert.Equal(t, "303 /chat#token=t0ken", get(link, own))
	assert.Regexp(t, "^403 ", get(link, own))
	assert.Equal(t, "200 openclaw_x=new"+own+"|openclaw_x=its|", get("http://"+own+"/chat", own))
	assert.Regexp(t, "^404 ", get("http://"+own+"/sw.js", own, "Service-Worker"))
}
