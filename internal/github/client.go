package github

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v62/github"
)

const requestTimeout = 45 * time.Second

// Client acts on one repo.
type Client struct {
	Endpoints
	owner, name string
	sdk         *gh.Client
	tokens      tokenSource
	login       func(context.Context) (string, error)
	with        func(repo string, permissions *gh.InstallationPermissions) *Client
}

// NewClient acts with a fixed token, whose comments appear under login: "github-actions[bot]" in a workflow.
func NewClient(endpoints Endpoints, repo, token, login string) *Client {
	c := newClient(endpoints, repo, fixedToken(token))
	c.login = func(context.Context) (string, error) { return login, nil }
	c.with = func(other string, _ *gh.InstallationPermissions) *Client {
		return NewClient(endpoints, other, token, login)
	}
	return c
}

func newClient(endpoints Endpoints, repo string, tokens tokenSource) *Client {
	owner, name, _ := strings.Cut(repo, "/")
	return &Client{Endpoints: endpoints, owner: owner, name: name, tokens: tokens, sdk: newSDK(endpoints.API, &transport{tokens: tokens})}
}

func newSDK(api string, rt http.RoundTripper) *gh.Client {
	sdk := gh.NewClient(&http.Client{Transport: rt, Timeout: requestTimeout, CheckRedirect: sameHost})
	sdk.BaseURL, _ = url.Parse(api + "/") // NewEndpoints has checked it; the SDK refuses to work without one
	sdk.UserAgent = "clawup"
	return sdk
}

// sameHost follows a renamed repo, and keeps the token from going anywhere else.
func sameHost(req *http.Request, via []*http.Request) error {
	if len(via) > 5 || req.URL.Scheme != via[0].URL.Scheme || req.URL.Host != via[0].URL.Host {
		return http.ErrUseLastResponse
	}
	return nil
}

type fixedToken string

func (t fixedToken) token(context.Context) (string, error) { return string(t), nil }
func (fixedToken) refused()                                {}

// Repo is the repo's owner/name.
func (c *Client) Repo() string { return c.owner + "/" + c.name }

// Token returns a token with which Git can fetch the repo.
func (c *Client) Token(ctx context.Context) (string, error) { return c.tokens.token(ctx) }

// Reader returns a client that reads another repo of the same owner.
func (c *Client) Reader(repo string) *Client { return c.with(repo, &readOnly) }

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

// paged yields a list's items, asking for each page only when it is needed. An error is the last thing yielded.
func paged[T any](list func(gh.ListOptions) ([]T, *gh.Response, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for page := 1; page != 0; {
			items, resp, err := list(gh.ListOptions{Page: page, PerPage: 100})
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			page = resp.NextPage
		}
	}
}
