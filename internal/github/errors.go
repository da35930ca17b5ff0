package github

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/bradleyfalzon/ghinstallation/v2"
	gh "github.com/google/go-github/v62/github"
)

// IsNotFound reports whether err says that a thing does not exist, or is hidden from this client.
func IsNotFound(err error) bool {
	return status(err) == http.StatusNotFound || errors.Is(err, ErrNotInstalled)
}

// IsEmpty reports whether an error of Tip says that the repo has no commit.
func IsEmpty(err error) bool { return status(err) == http.StatusConflict }

// IsForbidden reports whether err says nothing but that the token lacks a permission.
func IsForbidden(err error) bool {
	if several, ok := err.(interface{ Unwrap() []error }); ok {
		return !slices.ContainsFunc(several.Unwrap(), func(one error) bool { return !IsForbidden(one) })
	}
	return status(err) == http.StatusForbidden
}

// IsRateLimit reports whether err holds a RateLimitError.
func IsRateLimit(err error) bool { return errors.As(err, new(*RateLimitError)) }

// LacksPermission reports whether GitHub refused for the token's sake, and not for that of, say, a locked conversation.
func LacksPermission(err error) bool {
	refusal, ok := errors.AsType[*gh.ErrorResponse](err)
	return ok && strings.HasPrefix(refusal.Message, "Resource not accessible by")
}

// IsRefusal reports whether GitHub has said no, so that asking again would change nothing.
func IsRefusal(err error) bool { return status(err)/100 == 4 || errors.Is(err, ErrNotInstalled) }

// IsOutage reports whether err says that GitHub's API is down or out of reach.
func IsOutage(err error) bool {
	if refusal, ok := errors.AsType[*ghinstallation.HTTPError](err); ok { // met in asking for a token
		return refusal.Response == nil || refusal.Response.StatusCode >= http.StatusInternalServerError
	}
	if request, ok := errors.AsType[*url.Error](err); ok && request.Timeout() { // of this, the HTTP client keeps only the text
		return true
	}
	return status(err) >= http.StatusInternalServerError || errors.As(err, new(unanswered))
}

// unanswered tells a lost call to GitHub from one to a host or a cloud.
type unanswered struct{ error }

func (u unanswered) Unwrap() error { return u.error }

func status(err error) int {
	if refusal, ok := errors.AsType[*gh.ErrorResponse](err); ok {
		return refusal.Response.StatusCode
	}
	return 0
}

func doing(activity string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", activity, err)
}
