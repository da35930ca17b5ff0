package github

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

func (l *limits) hear(status int, header http.Header) *RateLimitError {
	return l.note(&http.Response{StatusCode: status, Header: header, Body: http.NoBody})
}

// The clock in these tests is simulated.

func TestManyWritesArePacedAndAFewAreNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l limits
		took := func(method string, calls int) time.Duration {
			began := time.Now()
			for range calls {
				require.NoError(t, l.wait(httptest.NewRequest(method, "/repos/acme/fleet/check-runs", nil), 0))
			}
			return time.Since(began)
		}
		assert.Zero(t, took(http.MethodPost, 200), "a server that shows no limits")
		require.Nil(t, l.hear(200, http.Header{"X-Ratelimit-Limit": {"5000"}}))
		assert.Zero(t, took(http.MethodPost, 20))
		assert.Zero(t, took(http.MethodGet, 200))
		assert.Equal(t, time.Minute, took(http.MethodPatch, 60))
	})
}

func TestSecondaryLimitThatComesBackIsWaitedOutLongerEachTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l limits
		for _, minutes := range []time.Duration{1, 2, 4, 8, 16, 16} {
			for range 3 { // calls side by side
				assert.Equal(t, minutes*time.Minute, time.Until(l.hear(429, nil).Until))
			}
			time.Sleep(minutes * time.Minute)
			require.Nil(t, l.hear(200, nil))
		}
		time.Sleep(time.Hour)
		require.Nil(t, l.hear(200, nil))
		assert.Equal(t, time.Minute, time.Until(l.hear(429, nil).Until))
	})
}

func TestResetIsReadOnGitHubsClockAndNoAnswerShortensAPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l limits
		there := time.Now().Add(-time.Hour)
		limit := l.hear(403, http.Header{
			"Date": {there.UTC().Format(http.TimeFormat)}, "X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {fmt.Sprint(there.Unix() + 300)},
		})
		assert.Equal(t, 301*time.Second, time.Until(limit.Until))
		assert.Equal(t, limit, l.hear(429, http.Header{"Retry-After": {"1"}}))
	})
}

func TestWriteThatWouldTimeOutInLineIsPutOffAndTakesNoTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l limits
		require.Nil(t, l.hear(200, http.Header{"X-Ratelimit-Limit": {"5000"}}))
		write := func() error {
			return l.wait(httptest.NewRequest(http.MethodPatch, "/repos/acme/fleet/check-runs/1", nil), 0)
		}
		began := time.Now()
		var writes errgroup.Group
		for range 200 {
			writes.Go(write)
		}
		require.ErrorAs(t, writes.Wait(), new(*RateLimitError))
		require.NoError(t, write())
		assert.Less(t, time.Since(began), requestTimeout)
	})
}

func TestPostsKeepTo500AnHourAndHoldUpNothingElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l limits
		require.Nil(t, l.hear(200, http.Header{"X-Ratelimit-Limit": {"5000"}}))
		send := func(method, path string) error {
			return l.wait(httptest.NewRequest(method, "/repos/acme/"+path, nil), 0)
		}
		posts := []string{"fleet/issues", "fleet/pulls", "fleet/issues/1/comments", "fleet/pulls/1/reviews", "fleet/pulls/1/comments/2/replies"}
		began := time.Now()
		for i := range 500 {
			require.NoError(t, send(http.MethodPost, posts[i%len(posts)]))
		}
		var limit *RateLimitError
		require.ErrorAs(t, send(http.MethodPost, posts[0]), &limit)
		assert.Equal(t, began.Add(time.Hour), limit.Until)
		require.NoError(t, send(http.MethodGet, "fleet/issues/1/comments"))
		require.NoError(t, send(http.MethodPatch, "fleet/issues/comments/2"))
		require.NoError(t, send(http.MethodPost, "issues/check-runs"))
		time.Sleep(time.Until(limit.Until))
		require.NoError(t, send(http.MethodPost, posts[0]))
	})
}
