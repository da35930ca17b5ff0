package leak

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// Front stands before a service, and keeps what it is sent. While Quoting, it refuses each call and repeats its credential.
type Front struct {
	URL     string
	Quoting atomic.Bool
	Quoted  atomic.Int64

	mu     sync.Mutex
	bodies []string
	sent   strings.Builder
}

// NewFront takes the service's form of a refusal, with a %q for its words.
func NewFront(t testing.TB, service, refusal string) *Front {
	target, err := url.Parse(service)
	require.NoError(t, err)
	f, proxy := &Front{}, httputil.NewSingleHostReverseProxy(target)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // the client may have left
		r.Body = io.NopCloser(bytes.NewReader(body))
		f.mu.Lock()
		f.bodies = append(f.bodies, string(body))
		fmt.Fprintln(&f.sent, r.URL, string(body))
		f.mu.Unlock()
		if !f.Quoting.Load() {
			proxy.ServeHTTP(w, r)
			return
		}
		f.Quoted.Add(1)
		credential := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		if credential == "" {
			credential = r.URL.Path // as Telegram's is
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprintf(w, refusal, "refused "+Printed(credential)+Markup)
	}))
	t.Cleanup(web.Close)
	f.URL = web.URL
	return f
}

// Sent has the address and the body of each call.
func (f *Front) Sent() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.sent.String()
}

// Bodies has the body of each call.
func (f *Front) Bodies() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.bodies[:len(f.bodies):len(f.bodies)]
}
