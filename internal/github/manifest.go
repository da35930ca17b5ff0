package github

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	gh "github.com/google/go-github/v62/github"
)

// MaxAppName is the length of the longest name that GitHub gives an App.
const MaxAppName = 34

// Account is a user or an organisation.
type Account struct {
	Login string `json:"login"`
	Type  string `json:"type"` // empty if GitHub does not say
}

// The types of account that can own a repo.
const (
	Person       = "User"
	Organisation = "Organization"
)

// AppsPage is where an account's Apps are registered and edited.
func (e Endpoints) AppsPage(owner Account) string {
	switch owner.Type {
	case Organisation:
		return e.Server + "/organizations/" + owner.Login + "/settings/apps"
	case Person:
		return e.Server + "/settings/apps"
	}
	return e.Server + "/enterprises/" + owner.Login + "/settings/apps"
}

// LookUp asks, with no credential, what type an account is. A server that tells strangers nothing is no error.
func (e Endpoints) LookUp(ctx context.Context, login string) (Account, Version, error) {
	user, resp, err := newSDK(e.API, network).Users.Get(ctx, login)
	if resp == nil || resp.StatusCode >= http.StatusInternalServerError {
		return Account{}, Version{}, e.unreachable(err)
	}
	if !isJSON(resp) {
		return Account{}, Version{}, e.notTheAPI()
	}
	return Account{login, user.GetType()}, versionOf(resp), nil
}

func isJSON(resp *gh.Response) bool { return strings.Contains(resp.Header.Get("Content-Type"), "json") }

func versionOf(resp *gh.Response) (v Version) {
	text := strings.TrimPrefix(resp.Header.Get("X-GitHub-Enterprise-Version"), "enterprise-server@")
	if _, err := fmt.Sscanf(text, "%d.%d", &v.Major, &v.Minor); err != nil {
		return Version{}
	}
	return v
}

// Manifest describes a private App, for a browser to post to the AppsPage.
type Manifest struct {
	Name, Homepage    string
	Webhook, Redirect string
	Callback          string // of the user flow
	Needs             []Need
}

// MarshalJSON writes the form that GitHub reads.
func (m Manifest) MarshalJSON() ([]byte, error) {
	type hook struct {
		URL    string `json:"url"`
		Active bool   `json:"active"`
	}
	rights := rightsFor(m.Needs)
	return json.Marshal(struct {
		Name        string            `json:"name"`
		URL         string            `json:"url"`
		Description string            `json:"description"`
		Public      bool              `json:"public"`
		Hook        hook              `json:"hook_attributes"`
		Redirect    string            `json:"redirect_url"`
		Callbacks   []string          `json:"callback_urls"`
		Permissions map[string]string `json:"default_permissions"`
		Events      []string          `json:"default_events"`
	}{
		m.Name, m.Homepage, "Plans each pull request to a fleet of AI agents, and deploys each merge.", false,
		hook{m.Webhook, true}, m.Redirect, []string{m.Callback}, rights.Permissions, rights.Events,
	})
}

// Created is a new App, with the credentials that GitHub hands out once.
type Created struct {
	Registration
	PrivateKey    string `json:"pem"`
	WebhookSecret string `json:"webhook_secret"`
	ClientSecret  string `json:"client_secret"`
}

// Redeem trades the code with which GitHub sent the browser back for the App's credentials. No error holds the code.
func (e Endpoints) Redeem(ctx context.Context, code string) (created Created, err error) {
	resp, err := call(ctx, newSDK(e.API, network), http.MethodPost, "app-manifests/"+url.PathEscape(code)+"/conversions", nil, &created)
	switch {
	case resp == nil:
		return created, e.unreachable(err)
	case resp.StatusCode == http.StatusNotFound:
		return created, errors.New("GitHub does not know the code, which works once and for an hour")
	case err != nil || created.ID == 0 || created.PrivateKey == "":
		return created, fmt.Errorf("GitHub answered %s, with no credentials", resp.Status)
	}
	return created, nil
}
