package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
)

func newTransport() http.RoundTripper {
	return &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		ForceAttemptHTTP2:     true,
		HTTP2:                 &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		MaxIdleConns:          64,
		MaxIdleConnsPerHost:   16,
		IdleConnTimeout:       90 * time.Second,
		TLSHandshakeTimeout:   connectTimeout,
		ResponseHeaderTimeout: time.Minute,
	}
}

// httpSession speaks Git's smart HTTP.
type httpSession struct {
	transport http.RoundTripper
	url       *url.URL // without credentials
	origin    string   // the only one that gets the credentials
	user      *url.Userinfo
	allow     func(*url.URL) error // asked about each redirect
	version0  *atomic.Bool         // remembers a server that lacks version 2

	capabilities []string // nil in version 2
}

// RoundTrip adds the credentials hop by hop. net/http would pass them on to another port or a subdomain.
func (s *httpSession) RoundTrip(r *http.Request) (*http.Response, error) {
	if s.user != nil && originOf(r.URL) == s.origin {
		r = r.Clone(r.Context())
		password, _ := s.user.Password()
		r.SetBasicAuth(s.user.Username(), password)
	}
	return s.transport.RoundTrip(r)
}

func (s *httpSession) checkRedirect(r *http.Request, via []*http.Request) error {
	switch {
	case via[0].Method == http.MethodPost:
		return http.ErrUseLastResponse // as in Git, only the greeting may be redirected
	case len(via) > 5:
		return errors.New("too many redirects")
	case r.URL.Scheme != "https" && via[len(via)-1].URL.Scheme == "https":
		return errors.New("refusing a redirect from https to plain http")
	}
	return s.allow(r.URL)
}

func (s *httpSession) list(ctx context.Context, prefixes []string) (map[string]plumbing.Hash, error) {
	if !s.version0.Load() {
		// Version 2 needs nothing from the greeting, so leaving that out saves a round trip.
		refs, err := s.listVersion2(ctx, prefixes)
		if !mayLackVersion2(err) {
			return refs, err
		}
	}
	greeting, err := s.greet(ctx, prefixes)
	if err != nil || !greeting.version2 {
		return greeting.refs, err
	}
	return s.listVersion2(ctx, prefixes)
}

// mayLackVersion2 reports whether an error could be that of an old server, or of a repo that has moved.
func mayLackVersion2(err error) bool {
	if status, ok := errors.AsType[statusError](err); ok {
		return status <= http.StatusInternalServerError && status != http.StatusUnauthorized && status != http.StatusTooManyRequests
	}
	_, unanswered := errors.AsType[*url.Error](err)
	return err != nil && !unanswered && !errors.Is(err, ErrTooLarge)
}

func (s *httpSession) listVersion2(ctx context.Context, prefixes []string) (map[string]plumbing.Hash, error) {
	var l listing
	err := s.call(ctx, listRequest(prefixes), func(r *http.Response) (err error) {
		l, err = readListing(r.Body, prefixes)
		return err
	})
	return l.refs, err
}

func (s *httpSession) greet(ctx context.Context, prefixes []string) (l listing, err error) {
	err = s.call(ctx, "", func(r *http.Response) (err error) {
		moved := withoutCredentials(r.Request.URL)
		moved.Path, moved.RawQuery = strings.TrimSuffix(moved.Path, "/info/refs"), ""
		moved.RawPath = strings.TrimSuffix(moved.RawPath, "/info/refs")
		if l, err = readListing(r.Body, prefixes); err != nil {
			return err
		}
		s.url, s.capabilities = moved, nil
		if s.version0.Store(!l.version2); !l.version2 {
			s.capabilities = l.capabilities
		}
		return nil
	})
	return l, err
}

func (s *httpSession) download(ctx context.Context, wants, haves []plumbing.Hash, limit int64, to io.Writer) error {
	request, err := downloadRequest(wants, haves, s.capabilities)
	if err != nil {
		return err
	}
	return s.call(ctx, request, func(r *http.Response) error { return readPack(r.Body, limit, to) })
}

func (s *httpSession) close() {}

// call posts a request, or with "" asks for the greeting.
func (s *httpSession) call(ctx context.Context, body string, read func(*http.Response) error) error {
	method, path, kind := http.MethodPost, "/git-upload-pack", "application/x-git-upload-pack-result"
	if body == "" {
		method, path, kind = http.MethodGet, "/info/refs?service=git-upload-pack", "application/x-git-upload-pack-advertisement"
	}
	request, err := http.NewRequestWithContext(ctx, method, s.url.String()+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("User-Agent", "git/2 clawup") // some hosts serve Git only to a git/ agent
	request.Header.Set("Accept", kind)
	if body != "" {
		request.Header.Set("Content-Type", "application/x-git-upload-pack-request")
		request.Header["Idempotency-Key"] = nil // not sent; lets net/http try again if the kept connection has died
	}
	if body == "" || s.capabilities == nil {
		request.Header.Set("Git-Protocol", "version=2")
	}
	response, err := (&http.Client{Transport: s, CheckRedirect: s.checkRedirect}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode != http.StatusOK:
		err = statusError(response.StatusCode)
	case !strings.HasPrefix(response.Header.Get("Content-Type"), kind):
		err = errors.New("the server does not speak Git at this URL")
	default:
		err = read(response)
	}
	_, _ = io.CopyN(io.Discard, response.Body, 4<<10) // only a reply that was read to its end frees the connection
	return err
}

type statusError int

func (e statusError) Error() string {
	text := fmt.Sprintf("the server answered %d %s", int(e), http.StatusText(int(e)))
	if e.Is(ErrDenied) {
		return fmt.Sprintf("%v (%s)", ErrDenied, text)
	}
	return text
}

func (e statusError) Is(target error) bool {
	return target == ErrDenied && (e == http.StatusUnauthorized || e == http.StatusForbidden || e == http.StatusNotFound)
}
