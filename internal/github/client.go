package github

import (
	"context"
	"iter"
	"net/http"
	"net/url"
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
func (fixedToken) renew()                                  {}

// Repo is the repo's owner/name.
func (c *Client) Repo() string { return c.owner + "/" + c.name }

// Token returns a token with which Git can fetch the repo.
func (c *Client) Token(ctx context.Context) (string, error) { return c.tokens.token(ctx) }

// Reader returns a client that reads another repo of the same owner.
func (c *Client) Reader(repo string) *Client { return c.with(repo, &readOnly) }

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

// Login is the name under which this client's comments and pull requests appear.
func (c *Client) Login(ctx context.Context) (string, error) { return c.login(ctx) }

// call is for what the SDK has no method for, and for answers that its types do not hold in full. body and into may be nil.
func call(ctx context.Context, sdk *gh.Client, method, path string, body, into any) (*gh.Response, error) {
	req, err := sdk.NewRequest(method, path, body)
	if err != nil {
		return nil, err
	}
	return sdk.Do(ctx, req, into)
}

// get reads a path under the repo.
func (c *Client) get(ctx context.Context, path string, into any) (*gh.Response, error) {
	return call(ctx, c.sdk, http.MethodGet, "repos/"+c.Repo()+"/"+path, nil, into)
}
