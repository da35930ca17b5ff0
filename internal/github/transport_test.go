package github_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fake "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/github"
)

func assertLimited(t *testing.T, err error) {
	t.Helper()
	assert.ErrorAs(t, err, new(*github.RateLimitError))
}

func TestLastCallOfTheHourStopsEveryClientOfTheInstallation(t *testing.T) {
	w := newWorld(t)
	w.NewRepo("acme/identities", fake.RepoOptions{Private: true})
	w.LimitRates(1, time.Hour)
	_, err := w.client.Settings(t.Context())
	require.NoError(t, err)
	w.ResetCalls()
	for _, client := range []*github.Client{w.client, w.client.Reader("acme/identities")} {
		_, err = client.Settings(t.Context())
		assertLimited(t, err)
	}
	assert.Empty(t, w.Calls())
}

func TestRateLimitOnTheAppsOwnCallsIsKeptTo(t *testing.T) {
	w := newWorld(t)
	app, err := github.NewApp(w.client.Endpoints, w.AppID, w.PrivateKey())
	require.NoError(t, err)
	w.Inject(fake.Fault{Path: "^/app/", Status: 429, Header: http.Header{"Retry-After": {"90"}}})
	for range 3 {
		_, err = app.Sent(t.Context(), github.Attempt{ID: 1})
		assertLimited(t, err)
		_, err = w.client.Settings(t.Context())
		assertLimited(t, err)
	}
	assert.Len(t, w.Calls(), 2, "one delivery and one token were asked for")
}

func TestTokenThatExpiresBetweenTwoTriesIsRenewed(t *testing.T) {
	w := newWorld(t)
	_, err := w.client.Settings(t.Context())
	require.NoError(t, err)
	w.Inject(fake.Fault{Path: "/fleet$", Times: 1, Status: 502})
	w.Advance(61 * time.Minute)
	_, err = w.client.Settings(t.Context())
	require.NoError(t, err)
}

func TestAttemptsComeNewestFirstOverPagesAndKeepTheirPayloads(t *testing.T) {
	w := newWorld(t)
	app, err := github.NewApp(w.client.Endpoints, w.AppID, w.PrivateKey())
	require.NoError(t, err)
	sent := w.Deliveries()
	for i := range 230 {
		d := fake.Delivery{ID: fmt.Sprint("ping-", i), Event: "ping", Body: []byte("{}")}
		require.Error(t, w.Deliver(d))
		sent = append(sent, d)
	}
	var listed []github.Attempt
	for attempt, err := range app.Attempts(t.Context()) {
		require.NoError(t, err)
		listed = append(listed, attempt)
		assert.Equal(t, sent[len(sent)-len(listed)].ID, attempt.Delivery)
		assert.False(t, attempt.OK())
	}
	require.Len(t, listed, len(sent))
	assert.Len(t, w.calls("/deliveries"), 3)

	first, err := app.Sent(t.Context(), listed[len(listed)-1])
	require.NoError(t, err)
	assert.Equal(t, "push", first.Event)
	assert.JSONEq(t, string(sent[0].Body), string(first.Payload))
}

// The SDK takes no body for an empty result: a repo that is public and has no readers, or a comment with no id.
func TestEmptyAnswerIsNoResult(t *testing.T) {
	w := newWorld(t)
	w.Inject(fake.Fault{Path: "/fleet$", Times: 1, Status: 200, Body: []byte{}})
	settings, err := w.client.Settings(t.Context())
	require.NoError(t, err)
	assert.True(t, settings.Private, "it is read again")

	w.Inject(fake.Fault{Path: "/collaborators$", Status: 200, Body: []byte{}})
	_, err = w.client.Readers(t.Context(), false)
	require.ErrorContains(t, err, "answer is empty")

	w.Inject(fake.Fault{Path: "/check-runs$", Status: 201, Body: []byte{}})
	require.ErrorContains(t, w.client.PostCheck(t.Context(), &github.Check{Name: "x", Commit: w.pull.Head()}), "answer is empty")
	assert.Len(t, w.calls("/check-runs"), 1, "a write is not sent twice")
}

func TestContentThatComesTooQuicklyMeetsARateLimitAndNoRefusal(t *testing.T) {
	for body, status := range map[string]int{
		`{"message": "Validation Failed", "errors": [{"resource": "PullRequestReview", "code": "abuse", "field": "base"}]}`: 422,
		`{"message": "Validation Failed", "errors": [{"code": "custom", "message": "was submitted too quickly"}]}`:          422,
		`{"message": "You have triggered an abuse detection mechanism."}`:                                                   403,
	} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			w := newWorld(t)
			w.Inject(fake.Fault{Path: "/comments$", Status: status, Body: []byte(body)})
			err := w.client.Write(t.Context(), github.Thread{}.Comment("plan"), "x")
			assertLimited(t, err)
			assert.False(t, github.IsRefusal(err))
		})
	}
}

func TestOutageIsToldFromARefusal(t *testing.T) {
	w := newWorld(t)
	for _, c := range []struct {
		fault  fake.Fault
		outage bool
	}{
		{fake.Fault{Path: "/access_tokens$", Status: 503}, true},
		{fake.Fault{Path: "/access_tokens$", Drop: true}, true},
		{fake.Fault{Path: "/access_tokens$", Status: 403}, false},
		{fake.Fault{Path: "/labels$", Status: 502}, true},
		{fake.Fault{Path: "/labels$", Drop: true}, true},
		{fake.Fault{Path: "/labels$", Status: 422, Message: "a label named rate limit"}, false},
	} {
		injected := w.Inject(c.fault)
		err := w.client.AddLabel(t.Context(), w.pull.Number, "x")
		require.Error(t, err)
		assert.Equal(t, c.outage, github.IsOutage(err), err)
		injected.Clear()
	}
	w.Inject(fake.Fault{Stall: true})
	_, err := (&http.Client{Timeout: time.Millisecond}).Get(w.URL) //nolint:bodyclose,noctx // it gets no answer
	assert.True(t, github.IsOutage(err), err)
}
