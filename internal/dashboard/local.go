package dashboard

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/secret"
)

// ServeLocal serves one fleet on loopback until ctx ends. Port 0 is a free one. ready gets the one link that lets a browser in.
func ServeLocal(ctx context.Context, config Config, port int, ready func(link string)) (err error) {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return fmt.Errorf("%w: choose another --port", err)
	}
	defer listener.Close()
	// With a key of its own, the link is of no use at an App.
	if config.LinkKey, err = secret.GenerateKey(); err != nil {
		return err
	}
	// A browser sends a cookie to every port of its host. The path keeps this one from other programs on loopback.
	prefix := "/" + strings.ToLower(rand.Text()[:12])
	config.URL = "http://" + listener.Addr().String() + prefix
	d := New(config)
	defer d.Close()
	pages := http.StripPrefix(prefix, d)
	web := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A site can point its own name at loopback. The port is free to differ, as it does through a tunnel.
		host, _, _ := strings.Cut(strings.ToLower(r.Host), ":")
		if host != "127.0.0.1" && host != "localhost" || !strings.HasPrefix(r.URL.Path, prefix+Path) {
			http.Error(w, "Open the link that `clawup dashboard` printed.", http.StatusForbidden)
			return
		}
		pages.ServeHTTP(w, r)
	})}
	defer context.AfterFunc(ctx, func() { web.Close() })()
	ready(Link(config.URL, config.LinkKey, config.Fleets[0], time.Now()))
	if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
