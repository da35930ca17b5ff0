package hetzner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/clawup/clawup/internal/cloud/settle"
)

// failureKind counts as a fault a passing failure, and a call that was refused because the state had moved on.
func failureKind(err error) settle.Kind {
	refusal, refused := errors.AsType[hcloud.Error](err)
	_, garbled := errors.AsType[*json.SyntaxError](err)
	switch {
	case hcloud.IsError(err, hcloud.ErrorCodeLocked):
		return settle.Busy
	case garbled, errors.Is(err, errListShrank), refused && refusal.Response() != nil && refusal.Response().StatusCode >= http.StatusInternalServerError:
		return settle.Fault
	case settle.Dropped(err), errors.Is(err, hcloud.ErrStatusCode), hcloud.IsError(err,
		hcloud.ErrorCodeConflict, hcloud.ErrorCodeTimeout, hcloud.ErrorCodeBadGateway, hcloud.ErrorCodeServerError,
		hcloud.ErrorCodeServiceError, hcloud.ErrorCodeMaintenance,
		hcloud.ErrorCodeUniquenessError, hcloud.ErrorCodeNotFound, hcloud.ErrorCodeVolumeAlreadyAttached,
		hcloud.ErrorCodeServerNotStopped, hcloud.ErrorCodeFirewallAlreadyApplied):
		return settle.Fault
	}
	return settle.Fatal
}

func run[T any](ctx context.Context, p *Provider, activity string, step func(context.Context) (T, error)) (T, error) {
	return settle.Call(ctx, p.retry, "hetzner: "+activity, step)
}

// patientTransport waits out the rate limit. A refused request had no effect, and resending only it
// spends less of the budget than beginning its step again.
type patientTransport struct {
	client *http.Client
	pace   settle.Pace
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
		if err := t.pace.Pause(req.Context(), began, settle.LongestPause); err != nil {
			return nil, fmt.Errorf("the project has used its 3,600 requests an hour: %w", err)
		}
	}
}
