package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"
)

const maxTries = 3

// The SDK would take such an answer for a result, with every field and list empty.
var errEmptyAnswer = errors.New("GitHub's answer is empty")

func isBlank(resp *http.Response) bool {
	return resp.ContentLength == 0 && (resp.StatusCode == http.StatusOK || resp.StatusCode == http.StatusCreated)
}

// network keeps enough connections open for the calls that a plan makes side by side.
var network = func() http.RoundTripper {
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.MaxIdleConnsPerHost = 16
	// All calls share one HTTP/2 connection. If it went silent unnoticed, each would time out until the kernel gave up on it.
	t.HTTP2 = &http.HTTP2Config{SendPingTimeout: 15 * time.Second}
	return discreet{t}
}()

// tokenSource hands out the token to use now. After renew, that is a new one if it can make any.
type tokenSource interface {
	token(ctx context.Context) (string, error)
	renew()
}

// transport adds the token, keeps to rate limits, and repeats a request where that cannot do anything twice.
type transport struct {
	tokens tokenSource

	finding sync.Once
	limits  *limits
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	t.finding.Do(func() { t.limits = limitsOf(t.tokens) })
	var backoff time.Duration
	for try, renewed := 1, false; ; try++ {
		if err := t.limits.wait(req, backoff); err != nil {
			return nil, err
		}
		resp, err := t.send(req)
		if limit, ok := errors.AsType[*RateLimitError](err); ok { // met in asking for a token
			t.limits.pause(limit.Until)
		}
		if err != nil {
			return nil, err
		}
		switch limit := t.limits.note(resp); {
		case limit != nil:
			if try >= maxTries {
				resp.Body.Close()
				return nil, limit
			}
		case resp.StatusCode == http.StatusUnauthorized && !renewed:
			t.tokens.renew()
			renewed = true
		case (resp.StatusCode >= 500 || isBlank(resp)) && req.Method == http.MethodGet && try < maxTries:
			backoff = time.Duration(try) * 100 * time.Millisecond
		case isBlank(resp):
			resp.Body.Close()
			return nil, unanswered{errEmptyAnswer}
		default:
			if until, spent := spentUntil(resp); spent { // for GraphQL, which refuses under status 200
				resp.Header.Set("Retry-After", fmt.Sprintf("%.0f", time.Until(until).Seconds()))
			}
			// Otherwise go-github would refuse later calls by itself, with an error of its own.
			resp.Header.Del("X-RateLimit-Reset")
			return resp, nil
		}
		resp.Body.Close()
	}
}

func (t *transport) send(original *http.Request) (*http.Response, error) {
	token, err := t.tokens.token(original.Context())
	if err != nil {
		return nil, err
	}
	req := original.Clone(original.Context())
	req.Header.Set("Authorization", "Bearer "+token)
	if req.GetBody != nil {
		if req.Body, err = req.GetBody(); err != nil {
			return nil, err
		}
	}
	resp, err := network.RoundTrip(req)
	if err != nil {
		return nil, unanswered{err}
	}
	return resp, nil
}
