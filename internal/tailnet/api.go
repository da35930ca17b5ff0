package tailnet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
	"tailscale.com/client/tailscale/v2"

	"github.com/clawup/clawup/internal/cloud/settle"
	"github.com/clawup/clawup/internal/secret"
)

// keyLife is how long an unused auth key is good for. Each is used at once.
const keyLife = 10 * time.Minute

// Error is a failure in words that are fit to publish.
type Error struct {
	What, Next string
	cause      error
}

func (e *Error) Error() string {
	if e.cause == nil {
		return e.What + ". " + e.Next
	}
	return fmt.Sprintf("%s (%v). %s", e.What, e.cause, e.Next)
}

func (e *Error) Unwrap() error { return e.cause }

// Advice gives the failure and its mend, without the cause, which may hold addresses.
func (e *Error) Advice() (what, next string) { return e.What, e.Next }

// Setup says how to make a credential.
func Setup(tag string) string {
	return fmt.Sprintf(`Add "tagOwners": {%q: ["autogroup:admin"]} to the tailnet's policy, then make an OAuth client in Tailscale's admin console `+
		"with write access to auth_keys and devices:core and with %[1]s as its only tag, "+
		"and set TAILSCALE_OAUTH_CLIENT_ID and TAILSCALE_OAUTH_CLIENT_SECRET.", tag)
}

// again repeats a call that meets a passing fault. Each is safe to repeat: a key that is never used expires.
func again[T any](ctx context.Context, n *Network, call func(context.Context) (T, error)) (T, error) {
	return settle.Do(ctx, settle.API{Pace: settle.PaceFor(n.api.BaseURL.Hostname()), Kind: failureKind}, call)
}

func failureKind(err error) settle.Kind {
	refusal, answered := errors.AsType[tailscale.APIError](err)
	if login, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		refusal.Status, answered = login.Response.StatusCode, true
	}
	// The SDK drops the status of an answer that is not JSON, such as a proxy's 502.
	if answered && refusal.Status < http.StatusTooManyRequests {
		return settle.Fatal
	}
	return settle.Fault
}

// change is again for a call with no result.
func (n *Network) change(ctx context.Context, call func(context.Context) error) error {
	_, err := again(ctx, n, func(ctx context.Context) (struct{}, error) { return struct{}{}, call(ctx) })
	return err
}

func newClient(o Options) (*tailscale.Client, error) {
	base, err := url.Parse(cmp.Or(o.APIURL, "https://api.tailscale.com"))
	if err != nil || base.Host == "" {
		return nil, errors.New("TAILSCALE_API_URL must be a URL that starts with https:// or http://")
	}
	client := &tailscale.Client{BaseURL: base, UserAgent: "clawup", HTTP: &http.Client{Timeout: time.Minute}}
	if o.ClientSecret == "" {
		client.APIKey = o.APIKey
		return client, nil
	}
	// The API client's own OAuth would wait for a token with no time limit.
	login := clientcredentials.Config{
		ClientID: o.ClientID, ClientSecret: o.ClientSecret, AuthStyle: oauth2.AuthStyleInParams, TokenURL: base.JoinPath("api/v2/oauth/token").String(),
	}
	client.HTTP = login.Client(context.WithValue(context.Background(), oauth2.HTTPClient, client.HTTP))
	client.HTTP.Timeout = time.Minute
	return client, nil
}

// newKey makes a key that lets in one device with the tag.
func (n *Network) newKey(ctx context.Context, name string, ephemeral bool) (string, error) {
	const longestDescription = 50
	request := tailscale.CreateKeyRequest{ExpirySeconds: int64(keyLife.Seconds()), Description: name[:min(len(name), longestDescription)]}
	create := &request.Capabilities.Devices.Create
	create.Preauthorized, create.Ephemeral, create.Tags = true, ephemeral, []string{n.options.Tag}
	key, err := again(ctx, n, func(ctx context.Context) (*tailscale.Key, error) { return n.api.Keys().CreateAuthKey(ctx, request) })
	if err != nil {
		return "", n.apiError("making an auth key", err)
	}
	if key.Key == "" { // with no key, a node would wait for somebody to log in
		return "", n.apiError("making an auth key", errors.New("the reply holds no key"))
	}
	return key.Key, nil
}

// apiError is nil for nil.
func (n *Network) apiError(activity string, err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	refusal, answered := errors.AsType[tailscale.APIError](err)
	if login, ok := errors.AsType[*oauth2.RetrieveError](err); ok && login.Response.StatusCode < http.StatusTooManyRequests {
		refusal.Status = http.StatusUnauthorized
	}
	e := &Error{Next: "Wait for it to pass, and apply again."}
	switch {
	case refusal.Status == http.StatusUnauthorized && n.options.ClientSecret == "":
		e.What, e.Next = "Tailscale does not accept TAILSCALE_API_KEY, and such a key lasts at most 90 days", Setup(n.options.Tag)
	case refusal.Status == http.StatusUnauthorized:
		e.What, e.Next = "Tailscale does not accept the OAuth client", "Check TAILSCALE_OAUTH_CLIENT_ID and TAILSCALE_OAUTH_CLIENT_SECRET, and apply again."
	case refusal.Status == http.StatusForbidden, refusal.Status == http.StatusBadRequest && strings.Contains(refusal.Message, "tag"):
		e.What, e.Next = "Tailscale said, on "+activity+": "+refusal.Error(), Setup(n.options.Tag)
	case answered:
		e.What = "Tailscale said, on " + activity + ": " + refusal.Error()
	default:
		e.What, e.cause = "Tailscale's API did not answer", fmt.Errorf("%s: %w", activity, err)
	}
	e.What = secret.NewRedactor(n.options.APIKey, n.options.ClientSecret).Redact(e.What)
	return e
}
