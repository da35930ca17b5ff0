package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"golang.org/x/oauth2"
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

// Login trades a code for the visitor's login. Their token is used for that one call, and is not kept.
func (s SignIn) Login(ctx context.Context, code, verifier string) (string, error) {
	client := &http.Client{Transport: network, Timeout: requestTimeout, CheckRedirect: sameHost}
	token, err := s.config().Exchange(context.WithValue(ctx, oauth2.HTTPClient, client), code, oauth2.VerifierOption(verifier))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // its text would quote the whole answer
		return "", fmt.Errorf("%w: %s %s", ErrSignIn, refusal.Response.Status, refusal.ErrorCode)
	} else if err != nil {
		return "", s.unreachable(err)
	}
	user, _, err := NewClient(s.Endpoints, "", token.AccessToken, "").sdk.Users.Get(ctx, "")
	return user.GetLogin(), doing("looking up who has signed in", err)
}
