package hetzner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
)

const (
	callDeadline = 30 * time.Minute
	maxFaults    = 5
	longestPause = 15 * time.Second
)

// pace is the shortest wait between two tries.
type pace time.Duration

// pause waits for longer the longer ago the work began, so that slow work costs few requests.
func (p pace) pause(ctx context.Context, began time.Time, longest time.Duration) error {
	wait := max(time.Duration(p), min(time.Since(began)/3, longest))
	select {
	case <-time.After(wait + rand.N(wait/8+1)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// pending says that a step must be tried again once Hetzner has finished something.
type pending string

func (p pending) Error() string { return string(p) }

// errChanged says that a step has changed something, and should look at the result at once.
var errChanged = errors.New("a change did not hold")

// changed is the result of a step that made a change, or failed to.
func changed(err error) error {
	if err != nil {
		return err
	}
	return errChanged
}

// settle repeats step until it finds nothing left to do. A step reads the state before it acts,
// which is what makes a lost reply harmless.
func settle[T any](ctx context.Context, pace pace, step func(context.Context) (T, error)) (T, error) {
	var zero T
	began, faults, changes := time.Now(), 0, 0
	for {
		result, err := step(ctx)
		_, waiting := errors.AsType[pending](err)
		switch {
		case err == nil:
			return result, nil
		case errors.Is(err, errChanged) && changes < 10:
			began, changes = time.Now(), changes+1
			continue
		case waiting || hcloud.IsError(err, hcloud.ErrorCodeLocked):
		case isFault(err) && faults < maxFaults:
			faults++
		default:
			return zero, err
		}
		if ended := pace.pause(ctx, began, longestPause); ended != nil {
			return zero, err
		}
	}
}

// isFault reports whether the API failed in passing, or refused a call because the state had moved on.
func isFault(err error) bool {
	_, network := errors.AsType[*url.Error](err)
	return network || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, context.DeadlineExceeded) ||
		errors.Is(err, hcloud.ErrStatusCode) || hcloud.IsError(err,
		hcloud.ErrorCodeConflict, hcloud.ErrorCodeTimeout, hcloud.ErrorCodeBadGateway, hcloud.ErrorCodeServerError,
		hcloud.ErrorCodeServiceError, hcloud.ErrorCodeMaintenance,
		hcloud.ErrorCodeUniquenessError, hcloud.ErrorCodeNotFound, hcloud.ErrorCodeVolumeAlreadyAttached,
		hcloud.ErrorCodeServerNotStopped, hcloud.ErrorCodeFirewallAlreadyApplied)
}

// run settles one call of the Provider, and words its failure for an operator.
func run[T any](ctx context.Context, p *Provider, activity string, step func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, callDeadline)
	defer cancel()
	result, err := settle(ctx, p.pace, step)
	if err == nil {
		return result, nil
	}
	// The SDK's errors hold the request, and so the token: only their text goes on.
	if ctx.Err() != nil {
		return result, fmt.Errorf("hetzner: %s: %w (%s)", activity, ctx.Err(), p.explain(err))
	}
	return result, fmt.Errorf("hetzner: %s: %s", activity, p.explain(err))
}

// patientTransport waits out the rate limit. A refused request had no effect, and resending only it
// spends less of the budget than beginning its step again.
type patientTransport struct {
	client *http.Client
	pace   pace
}

func (t patientTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	for began := time.Now(); ; {
		attempt := req.Clone(req.Context())
		if req.GetBody != nil {
			attempt.Body, _ = req.GetBody() // the SDK's bodies are in memory
		}
		resp, err := t.client.Do(attempt)
		if err != nil {
			return nil, errors.Unwrap(err) // the outer client names the URL again
		}
		if resp.StatusCode != http.StatusTooManyRequests {
			return resp, nil
		}
		resp.Body.Close()
		// RateLimit-Reset is when the whole budget is back, but a request comes back each second.
		if err := t.pace.pause(req.Context(), began, longestPause); err != nil {
			return nil, fmt.Errorf("the project has used its 3,600 requests an hour: %w", err)
		}
	}
}
