package github_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fake "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/github"
)

func TestTokenCanPushOnlyIfItCanWrite(t *testing.T) {
	w := newWorld(t)
	readOnlyApp, err := w.client.Token(t.Context())
	require.NoError(t, err)
	for name, c := range map[string]struct {
		token string
		want  bool
	}{
		"admin":                     {w.repo.PersonalToken("ada", fake.Admin), true},
		"writer":                    {w.repo.PersonalToken("wes", fake.Write), true},
		"reader":                    {w.repo.PersonalToken("rae", fake.Read), false},
		"cannot see the repo":       {w.repo.PersonalToken("nia", fake.None), false},
		"revoked":                   {"ghp_revoked", false},
		"an App that reads content": {readOnlyApp, false},
	} {
		got, err := github.CanPush(t.Context(), w.URL, "acme/fleet", c.token)
		require.NoError(t, err, name)
		assert.Equal(t, c.want, got, name)
	}
}

func TestWhenGitHubDoesNotSayATokenCountsAsAbleToPush(t *testing.T) {
	w := newWorld(t)
	token := w.repo.PersonalToken("rae", fake.Read)
	for _, fault := range []fake.Fault{
		{Path: "/repos/", Status: 500},
		{Path: "/repos/", Status: 403, Message: "Resource protected by organization SAML enforcement."},
		{Path: "/info/refs", Status: 502},
		{Path: "/info/refs", Status: 403, Message: "API rate limit exceeded"},
	} {
		injected := w.Inject(fault)
		got, err := github.CanPush(t.Context(), w.URL, "acme/fleet", token)
		require.Error(t, err, fault)
		assert.NotContains(t, err.Error(), token)
		assert.True(t, got, fault)
		injected.Clear()
	}
}

func TestOnlyAnApprovalThatCannotBeAvoidedStopsAWriter(t *testing.T) {
	w := newWorld(t)
	writer, admin := w.repo.PersonalToken("wes", fake.Write), w.repo.PersonalToken("ada", fake.Admin)
	const strict = `"required_approving_review_count": 1, "dismiss_stale_reviews_on_push": true`
	for name, c := range map[string]struct {
		token, parameters, bypass string
		want                      bool
	}{
		"approval needed":            {writer, strict, "never", false},
		"an admin can edit the rule": {admin, strict, "never", true},
		"may bypass":                 {writer, strict, "pull_requests_only", true},
		"can merge its own":          {writer, `"required_approving_review_count": 0, "dismiss_stale_reviews_on_push": true`, "never", true},
		"can push after approval":    {writer, `"required_approving_review_count": 2`, "never", true},
	} {
		withRules := http.NewServeMux()
		withRules.Handle("/", w.Server)
		withRules.HandleFunc("/repos/acme/fleet/rules/branches/main", func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `[{"type": "a_later_kind"}, {"type": "pull_request", "ruleset_id": 7, "parameters": {%s}}]`, c.parameters)
		})
		withRules.HandleFunc("/repos/acme/fleet/rulesets/7", func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"current_user_can_bypass": %q}`, c.bypass)
		})
		api := httptest.NewServer(withRules)
		got, err := github.CanPush(t.Context(), api.URL, "acme/fleet", c.token)
		api.Close()
		require.NoError(t, err, name)
		assert.Equal(t, c.want, got, name)
	}
}
