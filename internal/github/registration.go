package github

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

// Registration is an App as GitHub has it.
type Registration struct {
	ID       int64   `json:"id"`
	ClientID string  `json:"client_id"` // an older Enterprise Server does not tell it
	Slug     string  `json:"slug"`
	Page     string  `json:"html_url"`
	Owner    Account `json:"owner"`
	Rights
	Server Version `json:"-"`
}

// InstallPage builds on GitHub's own answer, since github.com, ghe.com and Enterprise Server each have another path.
func (r Registration) InstallPage() string { return r.Page + "/installations/new" }

// Registration reads the App, which proves its id and key.
func (a *App) Registration(ctx context.Context) (r Registration, err error) {
	resp, err := call(ctx, a.sdk(), http.MethodGet, "app", nil, &r)
	switch {
	case resp == nil || resp.StatusCode >= http.StatusInternalServerError:
		return r, a.endpoints.unreachable(err)
	case !isJSON(resp):
		return r, a.endpoints.notTheAPI()
	case resp.StatusCode == http.StatusUnauthorized || resp.StatusCode == http.StatusNotFound:
		const tolerated = time.Minute
		if now, err := http.ParseTime(resp.Header.Get("Date")); err == nil && time.Since(now).Abs() > tolerated {
			return r, fmt.Errorf("GitHub refuses the App, and this machine's clock is %v off: set the clock", time.Since(now).Abs().Round(time.Minute))
		}
		return r, fmt.Errorf("%s does not accept the private key for App %d: compare CLAWUP_APP_ID with the App's settings page, "+
			"and generate a new key there if this one was deleted", a.endpoints.Server, a.id)
	}
	r.Server = versionOf(resp)
	return r, doing("reading the App", err)
}

// Installation is what an account has let the App do.
type Installation struct {
	ID        int64   `json:"id"`
	Page      string  `json:"html_url"`
	Account   Account `json:"account"`
	Selection string  `json:"repository_selection"` // "all" or "selected"
	Suspended string  `json:"suspended_at"`         // empty unless it is
	Rights
}

// Installation returns the one that reaches a repo, or ErrNotInstalled.
func (a *App) Installation(ctx context.Context, repo string) (i Installation, err error) {
	if _, err = call(ctx, a.sdk(), http.MethodGet, "repos/"+repo+"/installation", nil, &i); IsNotFound(err) {
		err = ErrNotInstalled
	}
	return i, doing("looking up the App's installation on "+repo, err)
}

// Hook is where and how GitHub sends the App's webhooks. It is zero if it sends none.
type Hook struct {
	URL                    string
	JSON, Signed, CheckTLS bool
}

// Hook reads the App's webhook settings.
func (a *App) Hook(ctx context.Context) (Hook, error) {
	var config struct {
		URL, Secret string
		ContentType string `json:"content_type"`
		Insecure    any    `json:"insecure_ssl"` // a string or a number
	}
	if _, err := call(ctx, a.sdk(), http.MethodGet, "app/hook/config", nil, &config); IsNotFound(err) {
		return Hook{}, nil
	} else if err != nil {
		return Hook{}, doing("reading the App's webhook", err)
	}
	return Hook{URL: config.URL, JSON: config.ContentType == "json", Signed: config.Secret != "", CheckTLS: fmt.Sprint(config.Insecure) != "1"}, nil
}

// unreachable leaves out the request's URL, which can hold a code.
func (e Endpoints) unreachable(err error) error {
	if code := status(err); code != 0 {
		return fmt.Errorf("%s answered with status %d: try again later", e.API, code)
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	if _, limited := errors.AsType[*RateLimitError](err); limited {
		return err
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return fmt.Errorf("the certificate of %s is from a CA that this machine does not trust: "+
			"add that CA to the system's, or on Linux name its PEM file in SSL_CERT_FILE", e.API)
	}
	return fmt.Errorf("%s does not answer (%w): check the network, and GITHUB_SERVER_URL and GITHUB_API_URL if they are set", e.API, err)
}

func (e Endpoints) notTheAPI() error {
	return fmt.Errorf("%s is not GitHub's API: set GITHUB_SERVER_URL to the address of the site, and unset GITHUB_API_URL", e.API)
}
