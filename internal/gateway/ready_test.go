package gateway_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clawup/clawup/internal/gateway"
)

func TestReadyOverlooksOnlyChatThatIsDown(t *testing.T) {
	for failing, ready := range map[string]bool{`"telegram"`: true, `"slack","telegram"`: true, `"slack","state-database"`: false, ``: false} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusServiceUnavailable)
			fmt.Fprintf(w, `{"ready":false,"failing":[%s]}`, failing)
		}))
		t.Cleanup(server.Close)
		err := gateway.Ready(t.Context(), func(ctx context.Context) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
		})
		assert.Equal(t, ready, err == nil, failing)
	}
}
