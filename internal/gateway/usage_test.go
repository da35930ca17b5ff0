package gateway_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/gateway"
)

func checkUsage(ctx context.Context, t *testing.T, c *gateway.Client) {
	from := time.Now().AddDate(0, 0, -2).Format(time.DateOnly)
	spent := func() (sum int) {
		days, whole, err := c.Daily(ctx, "eng", "Pacific/Auckland", from, time.Minute)
		require.NoError(t, err)
		require.True(t, whole)
		for _, day := range days {
			sum += day.Total()
		}
		return sum
	}
	before := spent()
	_, err := c.Ask(ctx, "eng", "counted", "greet")
	require.NoError(t, err)
	require.NoError(t, c.DeleteSession(ctx, gateway.Session{Agent: "eng", Name: "counted"}))
	assert.Equal(t, 107, spent()-before, "no earlier answer is repeated, and a deleted session counts")

	want := []gateway.Job{{Key: "budget:beat", Agent: "eng", Cron: "0 0 1 1 *", Message: "beat"}}
	sync := func(off ...string) gateway.StoredJob {
		_, err := c.SyncJobs(ctx, "budget:", want, off...)
		require.NoError(t, err)
		jobs, err := c.Jobs(ctx)
		require.NoError(t, err)
		return jobs[slices.IndexFunc(jobs, func(j gateway.StoredJob) bool { return j.Key == want[0].Key })]
	}
	assert.True(t, sync().Enabled)
	job := sync("eng")
	assert.False(t, job.Enabled)
	require.NoError(t, c.EnableJob(ctx, job.ID, true))
	changed, err := c.SyncJobs(ctx, "budget:", want)
	require.NoError(t, err)
	assert.False(t, changed)
	require.NoError(t, c.RemoveJob(ctx, job.ID))
}
