// Package call sends JSON to a task system as one account.
package call

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/nap"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/tracker"
)

const maxTries, maxReply = 3, 64 << 20

// No redirect is followed, so that a credential goes to one address.
var network = &http.Client{Timeout: 30 * time.Second, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// Client is one account at one service.
type Client struct {
	Service, URL  string
	Authorization string
	Secrets       secret.Redactor
	// Limited returns how long to wait if the reply is a refusal for a rate limit, and otherwise 0.
	Limited func(Reply) time.Duration

	pause atomic.Pointer[tracker.RateLimitError]
}

// Request is one call.
type Request struct {
	Method, Path string
	Body         any
	Reads        bool // it changes nothing, and so may be sent again
}

// Reply is an answer with any status.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
	Time   time.Time // on the service's clock
}

// Do makes a call, unless a rate limit is known to hold.
func (c *Client) Do(ctx context.Context, r Request) (Reply, error) {
	if pause := c.pause.Load(); pause != nil && time.Now().Before(pause.Until) {
		return Reply{}, pause
	}
	for try := 1; ; try++ {
		reply, err := c.send(ctx, r)
		if wait := c.Limited(reply); wait > 0 {
			pause := &tracker.RateLimitError{Service: c.Service, Until: time.Now().Add(wait)}
			c.pause.Store(pause)
			return Reply{}, pause
		}
		if err == nil && reply.Status < 500 || !r.Reads || try == maxTries {
			return reply, err
		}
		if !nap.For(ctx, time.Duration(try)*100*time.Millisecond) {
			return Reply{}, ctx.Err()
		}
	}
}

func (c *Client) send(ctx context.Context, r Request) (reply Reply, err error) {
	var body []byte
	if r.Body != nil {
		if body, err = json.Marshal(r.Body); err != nil {
			return reply, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, r.Method, c.URL+r.Path, bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	req.Header.Set("Authorization", c.Authorization)
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	resp, err := network.Do(req)
	if err != nil {
		return reply, err
	}
	defer resp.Body.Close()
	reply = Reply{Status: resp.StatusCode, Header: resp.Header}
	if reply.Time, err = http.ParseTime(resp.Header.Get("Date")); err != nil {
		reply.Time = time.Now()
	}
	reply.Body, err = io.ReadAll(io.LimitReader(resp.Body, maxReply))
	return reply, err
}

// Failure is the error for what the service said with a status. The service may have quoted a credential.
func (c *Client) Failure(status int, said string) error {
	err := fmt.Errorf("%s answered %d: %s", c.Service, status, markdown.Cut(markdown.Line(c.Secrets.Redact(said)), 300))
	switch {
	case status == http.StatusUnauthorized:
		return tracker.Refuse("%w; check the credential and what it may do", err)
	case status/100 == 4 && status != http.StatusRequestTimeout && status != http.StatusConflict:
		return tracker.Refuse("%w", err)
	}
	return err
}
