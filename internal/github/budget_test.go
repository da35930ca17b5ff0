package github_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/github"
)

func TestSpentBudgetIsWaitedOutUntilItsReset(t *testing.T) {
	rest := func(_ world, c *github.Client) error { _, err := c.Settings(t.Context()); return err }
	graph := func(w world, c *github.Client) error {
		_, err := c.ReviewThreads(t.Context(), w.pull.Number)
		return err
	}
	for name, call := range map[string]func(world, *github.Client) error{"REST": rest, "GraphQL": graph} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.LimitRates(2, time.Hour)
			token, err := w.client.Token(t.Context())
			require.NoError(t, err)
			replica := github.NewClient(w.client.Endpoints, "acme/fleet", token, "")
			require.NoError(t, call(w, w.client))
			require.NoError(t, call(w, w.client))

			// One has seen the budget run out, and the other is refused once.
			w.ResetCalls()
			for _, client := range []*github.Client{w.client, replica, replica} {
				var limit *github.RateLimitError
				require.ErrorAs(t, call(w, client), &limit)
				assert.WithinDuration(t, time.Now().Add(time.Hour), limit.Until, time.Minute)
			}
			assert.Len(t, w.Calls(), 1)
			if name == "GraphQL" {
				assert.NoError(t, rest(w, w.client), "plans and applies have a budget of their own")
				assert.NoError(t, rest(w, replica))
			}
		})
	}
}

func TestBudgetThatIsSoonRenewedCostsNoCall(t *testing.T) {
	w := newWorld(t)
	w.LimitRates(2, time.Second)
	for range 3 {
		_, err := w.client.Settings(t.Context())
		require.NoError(t, err)
	}
	assert.Len(t, w.calls("/fleet"), 3)
}
