package github

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"
)

const (
	longestPause = 10 * time.Second // a longer wait would hold a worker, so the caller gets a RateLimitError
	maxTries     = 3
)

// network keeps enough connections open for the calls that a plan makes side by side.
var network = func() http.RoundTripper {
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.MaxIdleConnsPerHost = 16
	return t
}()

// RateLimitError means that GitHub takes no more calls for a while.
type RateLimitError struct{ Until time.Time }

func (e *RateLimitError) Error() string {
	return fmt.Sprintf("GitHub's rate limit is used up until %s", e.Until.UTC().Format("15:04:05 MST"))
}

// tokenSource hands out the token to use now, and is told when GitHub has refused it.
type tokenSource interface {
	token(ctx context.Context) (string, error)
	refused()
}

// transport adds the token, keeps to rate limits, and repeats a request where that cannot do anything twice.
type transport struct {
	tokens tokenSource

	mu          sync.Mutex
	pausedUntil time.Time
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	var backoff time.Duration
	for try := 1; ; try++ {
		if err := t.pause(req.Context(), backoff); err != nil {
			return nil, err
		}
		resp, err := t.send(req)
		if err != nil {
			return nil, err
		}
		until, limited := limitedUntil(resp)
		switch {
		case limited:
			t.mu.Lock()
			t.pausedUntil = until
			t.mu.Unlock()
			if try == maxTries {
				resp.Body.Close()
				return nil, &RateLimitError{until}
			}
		case resp.StatusCode == http.StatusUnauthorized && try == 1:
			t.tokens.refused()
		case resp.StatusCode >= 500 && req.Method == http.MethodGet && try < maxTries:
			backoff = time.Duration(try) * 100 * time.Millisecond
		default:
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
	return network.RoundTrip(req)
}

func (t *transport) pause(ctx context.Context, atLeast time.Duration) error {
	t.mu.Lock()
	until := t.pausedUntil
	t.mu.Unlock()
	wait := max(time.Until(until), atLeast)
	if wait > longestPause {
		return &RateLimitError{until}
	}
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// limitedUntil follows GitHub's order: Retry-After, then the reset of a spent primary limit, then one minute.
func limitedUntil(resp *http.Response) (time.Time, bool) {
	if resp.StatusCode != http.StatusForbidden && resp.StatusCode != http.StatusTooManyRequests {
		return time.Time{}, false
	}
	if seconds, err := strconv.Atoi(resp.Header.Get("Retry-After")); err == nil {
		return time.Now().Add(time.Duration(seconds) * time.Second), true
	}
	reset, err := strconv.ParseInt(resp.Header.Get("X-RateLimit-Reset"), 10, 64)
	if err == nil && resp.Header.Get("X-RateLimit-Remaining") == "0" {
		return time.Unix(reset+1, 0), true
	}
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10)) // what could be read is all there is to go by
	resp.Body.Close()
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return time.Now().Add(time.Minute), resp.StatusCode == http.StatusTooManyRequests || bytes.Contains(body, []byte("rate limit"))
}
