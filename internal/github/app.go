package github

import (
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
	"github.com/golang-jwt/jwt/v4"
	gh "github.com/google/go-github/v62/github"
)

// ErrNotInstalled means that the App's installation does not reach a repo, or lacks a permission there.
var ErrNotInstalled = errors.New("the App is not installed on the repo, or lacks a permission")

// What a token may do, whatever else the App has been granted.
var (
	readOnly = gh.InstallationPermissions{Metadata: new("read"), Contents: new("read")}
	// Without Members, a list of an organisation's people can leave out those whose membership is private.
	readMembers = gh.InstallationPermissions{Metadata: new("read"), Members: new("read")}
	// A token of its own, so that an App without this permission can do all else.
	writeIssues = gh.InstallationPermissions{Metadata: new("read"), Issues: new("write")}
	reporting   = gh.InstallationPermissions{
		Metadata: new("read"), Contents: new("read"), PullRequests: new("write"), Checks: new("write"), Deployments: new("write"),
	}
)

// App is a registered GitHub App.
type App struct {
	id        int64
	key       *rsa.PrivateKey
	endpoints Endpoints
	slug      atomic.Pointer[string]
	clients   sync.Map // by grant
}

type grant struct {
	installation int64
	repo         string
	permissions  *gh.InstallationPermissions
}

// NewApp checks the private key, and makes no call.
func NewApp(endpoints Endpoints, id int64, privateKey []byte) (*App, error) {
	key, err := jwt.ParseRSAPrivateKeyFromPEM(privateKey)
	if err != nil {
		return nil, errors.New("not an RSA key in PEM form")
	}
	return &App{id: id, key: key, endpoints: endpoints}, nil
}

// Client acts on one repo, with a token for that repo alone that it keeps and renews.
func (a *App) Client(installation int64, repo string) *Client {
	return a.client(grant{installation, strings.ToLower(repo), &reporting})
}

// ClientFor is Client for work that no event has led to, and so has to ask for the installation.
func (a *App) ClientFor(ctx context.Context, repo string) (*Client, error) {
	installation, err := a.Installation(ctx, repo)
	if err != nil {
		return nil, err
	}
	return a.Client(installation.ID, repo), nil
}

// Installation is the one that the client acts for, or zero if it has a fixed token.
func (c *Client) Installation() int64 {
	if t, ok := c.tokens.(*installationTokens); ok {
		return t.grant.installation
	}
	return 0
}

func (a *App) client(g grant) *Client {
	if c, ok := a.clients.Load(g); ok {
		return c.(*Client)
	}
	tokens := &installationTokens{app: a, grant: g}
	tokens.renew()
	c := newClient(a.endpoints, g.repo, tokens)
	c.login = a.Login
	c.with = func(repo string, p *gh.InstallationPermissions) *Client {
		return a.client(grant{g.installation, repo, p})
	}
	kept, _ := a.clients.LoadOrStore(g, c)
	return kept.(*Client)
}

// signer is made anew for each user, since ghinstallation writes to it.
func (a *App) signer() *ghinstallation.AppsTransport {
	t := ghinstallation.NewAppsTransportFromPrivateKey(network, a.id, a.key)
	t.BaseURL = a.endpoints.API
	return t
}

// Login is the name under which the App writes. It asks GitHub only until it knows.
func (a *App) Login(ctx context.Context) (string, error) {
	if a.slug.Load() == nil {
		app, _, err := a.sdk().Apps.Get(ctx, "")
		if err != nil {
			return "", fmt.Errorf("looking up App %d: %w", a.id, err)
		}
		a.slug.Store(new(app.GetSlug()))
	}
	return botLogin(*a.slug.Load()), nil
}

func botLogin(slug string) string { return slug + "[bot]" }

type installationTokens struct {
	app     *App
	grant   grant
	current atomic.Pointer[ghinstallation.Transport]
}

func (t *installationTokens) token(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	token, err := t.current.Load().Token(ctx)
	refusal, ok := errors.AsType[*ghinstallation.HTTPError](err)
	if !ok || refusal.Response == nil {
		return token, err
	}
	defer refusal.Response.Body.Close()
	if until, limited := limitedUntil(refusal.Response); limited {
		return "", &RateLimitError{until}
	}
	switch refusal.Response.StatusCode {
	case http.StatusNotFound, http.StatusUnprocessableEntity:
		return "", fmt.Errorf("getting a token for %s: %w", t.grant.repo, ErrNotInstalled)
	case http.StatusUnauthorized:
		return "", fmt.Errorf("GitHub does not accept the private key for App %d: check the id, the key and this machine's clock", t.app.id)
	}
	return "", err
}

func (t *installationTokens) renew() {
	_, name, _ := strings.Cut(t.grant.repo, "/")
	fresh := ghinstallation.NewFromAppsTransport(t.app.signer(), t.grant.installation)
	fresh.InstallationTokenOptions = &gh.InstallationTokenOptions{Repositories: []string{name}, Permissions: t.grant.permissions}
	t.current.Store(fresh)
}

// sdk acts as the App itself, and not for an installation.
func (a *App) sdk() *gh.Client { return newSDK(a.endpoints.API, &transport{tokens: appTokens{a}}) }

type appTokens struct{ *App }

// token is dated back, since the two clocks may differ.
func (a appTokens) token(context.Context) (string, error) {
	now := time.Now()
	return jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.RegisteredClaims{
		Issuer: strconv.FormatInt(a.id, 10), IssuedAt: jwt.NewNumericDate(now.Add(-time.Minute)), ExpiresAt: jwt.NewNumericDate(now.Add(5 * time.Minute)),
	}).SignedString(a.key)
}

func (appTokens) renew() {}
