package gateway

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// Values of Error.Code and Error.Details.Code that callers act on.
const (
	CodeUnavailable      = "UNAVAILABLE"
	CodeInvalidRequest   = "INVALID_REQUEST"
	CodeTokenMismatch    = "AUTH_TOKEN_MISMATCH"
	CodeProtocolMismatch = "PROTOCOL_MISMATCH"
	codeJobNotFound      = "CRON_JOB_NOT_FOUND"
)

// ErrUnreachable marks a connection that could not be made or has ended. A call that was under way may have
// taken effect. The Client is then of no more use: connect again.
var ErrUnreachable = errors.New("no connection to the gateway")

// Error is a refusal by the gateway.
type Error struct {
	Code      string `json:"code"`
	Message   string `json:"message"`
	Retryable bool   `json:"retryable"`
	// RetryAfterMs is set when a rate limit refused the call.
	RetryAfterMs int `json:"retryAfterMs"`
	Details      struct {
		Code string `json:"code"`
	} `json:"details"`
}

func (e *Error) Error() string { return fmt.Sprintf("%s (%s)", e.Message, e.Code) }

// HasCode reports whether err is a refusal with this general or detailed code.
func HasCode(err error, code string) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && (e.Code == code || e.Details.Code == code)
}

// Retryable reports whether the same call may succeed later, on a new connection.
func Retryable(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Retryable || errors.Is(err, ErrUnreachable)
}

func unreachable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("%w: %w", ErrUnreachable, err)
}

// ConfigError says that the gateway rejected its config file and still serves the one before.
type ConfigError struct {
	Issues []Issue
}

func (e *ConfigError) Error() string {
	issues := make([]string, len(e.Issues))
	for i, issue := range e.Issues {
		issues[i] = strings.TrimPrefix(issue.Path+": "+issue.Message, ": ")
	}
	return "the gateway rejected its config: " + strings.Join(issues, "; ")
}
