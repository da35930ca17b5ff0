package source

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"

	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
)

const maxListing = 64 << 20 // bytes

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

// dialHTTP leaves it to go-git to keep the credentials to their origin, and to refuse a redirect to plain http.
func (r *Repo) dialHTTP(user *url.Userinfo, refusal *error) (transport.UploadPackSession, error) {
	endpoint, err := transport.NewEndpoint(withoutCredentials(r.url).String())
	if err != nil {
		return nil, err
	}
	endpoint.Path = r.url.EscapedPath()
	var auth transport.AuthMethod
	if password, _ := user.Password(); user != nil {
		auth = &githttp.BasicAuth{Username: user.Username(), Password: password}
	}
	return githttp.NewClient(&http.Client{
		Transport:     guard{r.opts, refusal},
		CheckRedirect: func(next *http.Request, _ []*http.Request) error { return r.allow(next.URL) },
	}).NewUploadPackSession(endpoint, auth)
}

// guard bounds each reply, and keeps from go-git those that are not Git's, whose text it would put in its errors.
type guard struct {
	CacheOptions
	refusal *error
}

func (g guard) RoundTrip(r *http.Request) (*http.Response, error) {
	limit := int64(maxListing)
	if r.Method == http.MethodPost {
		limit, r = limit+g.MaxDownload, r.Clone(r.Context())
		r.Header["Idempotency-Key"] = nil // not sent; lets net/http try again if the kept connection has died
	}
	response, err := g.Transport.RoundTrip(r)
	if err != nil {
		if lost, ok := errors.AsType[net.Error](err); ok && lost.Timeout() || errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
			*g.refusal = unavailable{err}
		}
		return nil, err
	}
	response.Body = &reply{response.Body, limit, limit, g.refusal}
	switch {
	case response.StatusCode >= http.StatusBadRequest:
		*g.refusal = statusError(response.StatusCode)
	case response.StatusCode < http.StatusMultipleChoices && !strings.HasPrefix(response.Header.Get("Content-Type"), "application/x-git-"):
		*g.refusal = errors.New("the server does not speak Git at this URL")
	default:
		return response, nil
	}
	response.Body.Close()
	return nil, *g.refusal
}

type reply struct {
	body        io.ReadCloser
	left, limit int64
	refusal     *error
}

func (r *reply) Read(p []byte) (int, error) {
	n, err := r.body.Read(p)
	if r.left -= int64(n); r.left < 0 {
		*r.refusal = sentOver(r.limit)
		return 0, *r.refusal
	}
	return n, err
}

func (r *reply) Close() error {
	_, _ = io.CopyN(io.Discard, r.body, 4<<10) // only a reply that was read to its end frees the connection
	return r.body.Close()
}

func statusError(status int) error {
	err := fmt.Errorf("the server answered %d %s", status, http.StatusText(status))
	if status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusNotFound {
		return fmt.Errorf("%w (%w)", ErrDenied, err)
	} else if status >= http.StatusInternalServerError || status == http.StatusTooManyRequests {
		return unavailable{err}
	}
	return err
}

// unavailable matches ErrUnavailable, and keeps the words of its cause.
type unavailable struct{ error }

func (u unavailable) Unwrap() []error { return []error{ErrUnavailable, u.error} }
