package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"golang.org/x/oauth2"

	"github.com/clawup/clawup/internal/secret"
)

// ErrSignIn means that GitHub has declined to say who a visitor is.
var ErrSignIn = errors.New("GitHub refused the sign-in")

// SignIn has GitHub tell who a visitor is, through the App's user flow.
type SignIn struct {
	Endpoints
	ClientID, ClientSecret string
	Callback               string
}

func (s SignIn) config() *oauth2.Config {
	return &oauth2.Config{ClientID: s.ClientID, ClientSecret: s.ClientSecret, RedirectURL: s.Callback, Endpoint: oauth2.Endpoint{
		AuthURL: s.Server + "/login/oauth/authorize", TokenURL: s.Server + "/login/oauth/access_token", AuthStyle: oauth2.AuthStyleInParams,
	}}
}

// Page is where the visitor goes. GitHub sends them back with the state and a code that is good only with the verifier.
func (s SignIn) Page(state, verifier string) string {
	return s.config().AuthCodeURL(state, oauth2.S256ChallengeOption(verifier))
}

func (s SignIn) exchange(ctx context.Context, code, verifier string) (*oauth2.Token, error) {
	client := &http.Client{Transport: network, Timeout: requestTimeout, CheckRedirect: sameHost}
	token, err := s.config().Exchange(context.WithValue(ctx, oauth2.HTTPClient, client), code, oauth2.VerifierOption(verifier))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		refusal.ErrorCode = secret.NewRedactor(s.ClientSecret).Redact(refusal.ErrorCode)
	}
	return token, err
}

// Try returns GitHub's name for what is wrong with the settings, or nothing. It signs nobody in: the code that it offers is none.
func (s SignIn) Try(ctx context.Context) (fault string, _ error) {
	_, err := s.exchange(ctx, "none", oauth2.GenerateVerifier())
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	switch {
	case !ok && err != nil:
		return "", s.unreachable(err)
	case !ok || refusal.ErrorCode == "bad_verification_code":
		return "", nil
	}
	return cmp.Or(refusal.ErrorCode, refusal.Response.Status), nil
}

// Login trades a code for the visitor's login. Their token is used for that one call, and is not kept.
func (s SignIn) Login(ctx context.Context, code, verifier string) (string, error) {
	token, err := s.exchange(ctx, code, verifier)
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // its text would quote the whole answer
		return "", fmt.Errorf("%w: %s %s", ErrSignIn, refusal.Response.Status, refusal.ErrorCode)
	} else if err != nil {
		return "", s.unreachable(err)
	}
	user, _, err := NewClient(s.Endpoints, "", token.AccessToken, "").sdk.Users.Get(ctx, "")
	return user.GetLogin(), doing("looking up who has signed in", err)
}
