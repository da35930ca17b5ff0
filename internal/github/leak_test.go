package github_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fake "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/fake/leak"
	"github.com/clawup/clawup/internal/github"
)

func TestGraphQL_ARefusalThatQuotesTheTokenDoesNotShowIt(t *testing.T) {
	w := newWorld(t)
	token := "a-token-with-no-known-prefix"
	for _, kind := range []string{"FORBIDDEN", "INTERNAL"} {
		answer := fmt.Appendf(nil, `{"errors": [{"type": %q, "message": "refused %s"}]}`, kind, leak.Printed(token))
		w.Inject(fake.Fault{Path: "/graphql$", Times: 1, Status: http.StatusOK, Body: answer})
		_, err := github.NewClient(w.client.Endpoints, "acme/fleet", token, "").ReviewThreads(t.Context(), 1)
		require.ErrorContains(t, err, "refused")
		assert.Empty(t, leak.In(err.Error(), token))
	}
}

func TestSignIn_ARefusalThatQuotesACredentialDoesNotShowIt(t *testing.T) {
	w := newWorld(t)
	const code, visitor = "the-visitors-code", "the-visitors-token"
	signIn := github.SignIn{Endpoints: w.client.Endpoints, ClientID: fake.ClientID, ClientSecret: w.ClientSecret}
	answer := func(status int, body string) *fake.Injected {
		return w.Inject(fake.Fault{Path: "/access_token$", Status: status, Body: []byte(body), Header: http.Header{"Content-Type": {"application/json"}}})
	}
	for _, status := range []int{http.StatusOK, http.StatusUnauthorized} {
		refusal := answer(status, fmt.Sprintf(`{"error": "refused %s", "error_description": "%s"}`, leak.Printed(w.ClientSecret), code))
		_, err := signIn.Login(t.Context(), code, "verifier")
		require.ErrorContains(t, err, "refused [redacted]")
		fault, _ := signIn.Try(t.Context())
		assert.Empty(t, leak.In(err.Error()+fault, w.ClientSecret, code))
		refusal.Clear()
	}

	answer(http.StatusOK, `{"access_token": "`+visitor+`"}`)
	w.Inject(fake.Fault{Path: "^/user$", Status: http.StatusForbidden, Message: "refused " + leak.Printed(visitor)})
	_, err := signIn.Login(t.Context(), code, "verifier")
	require.ErrorContains(t, err, "refused")
	assert.Empty(t, leak.In(err.Error(), visitor))
}
