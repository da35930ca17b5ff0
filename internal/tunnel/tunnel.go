// Package tunnel shows a gateway's own pages on this computer's loopback.
package tunnel

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

const entrance = "/.clawup/"

// Tunnel passes a browser's requests on to one gateway. It adds no credential to them, since any user of this computer
// can reach its port. The browser gets the token from a link that works once.
type Tunnel struct {
	listener net.Listener
	proxy    *httputil.ReverseProxy
	landing  string
	ticket   atomic.Pointer[string] // nil once it is used
}

// Listen takes a port of 127.0.0.1, or a free one for 0. page is the path at which the browser starts.
func Listen(port int, dial func(context.Context) (net.Conn, error), token, page string) (*Tunnel, error) {
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return nil, err
	}
	// A fragment is sent to no server, and the page takes it out of the address bar.
	t := &Tunnel{listener: listener, landing: page + "#token=" + url.QueryEscape(token)}
	t.proxy = &httputil.ReverseProxy{
		Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) }},
		// Host stays as the browser sent it, because the gateway compares it with Origin.
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = "http", r.In.Host
			// A browser sends the cookies of every port of 127.0.0.1, and the host is an agent's.
			r.Out.Header.Del("Cookie")
			for _, cookie := range r.In.Cookies() {
				if isGateways(cookie.Name) {
					r.Out.AddCookie(cookie)
				}
			}
		},
		// Nor may it set those of the dashboard.
		ModifyResponse: func(r *http.Response) error {
			r.Header["Set-Cookie"] = slices.DeleteFunc(r.Header["Set-Cookie"], func(line string) bool {
				cookie, err := http.ParseSetCookie(line)
				return err != nil || !isGateways(cookie.Name)
			})
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
			http.Error(w, "The gateway does not answer. It may be restarting; if this lasts, run clawup open again.", http.StatusBadGateway)
		},
	}
	return t, nil
}

func isGateways(cookie string) bool { return strings.Contains(strings.ToLower(cookie), "openclaw") }

// Link returns an address that signs one browser in. It replaces any earlier one.
func (t *Tunnel) Link() string {
	ticket := rand.Text()
	t.ticket.Store(&ticket)
	return "http://" + t.listener.Addr().String() + entrance + ticket
}

// Serve runs until ctx ends.
func (t *Tunnel) Serve(ctx context.Context) error {
	server := &http.Server{Handler: http.HandlerFunc(t.answer), ReadHeaderTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(t.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (t *Tunnel) answer(w http.ResponseWriter, r *http.Request) {
	// Another name is that of a web site which has pointed itself at this computer.
	if name, _, _ := net.SplitHostPort(r.Host); name != "127.0.0.1" && name != "localhost" {
		http.Error(w, "Use the address that clawup open printed.", http.StatusForbidden)
		return
	}
	// A service worker would outlive the tunnel, and get the token of the next gateway on this port.
	if r.Header.Get("Service-Worker") != "" {
		http.NotFound(w, r)
		return
	}
	given, enters := strings.CutPrefix(r.URL.Path, entrance)
	if !enters {
		t.proxy.ServeHTTP(w, r)
		return
	}
	if ticket := t.ticket.Load(); ticket == nil || *ticket != given || !t.ticket.CompareAndSwap(ticket, nil) {
		http.Error(w, "This link has been used. Press Enter where clawup open runs, for another.", http.StatusForbidden)
		return
	}
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Location", t.landing)
	w.WriteHeader(http.StatusSeeOther)
}
