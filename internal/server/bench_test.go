package server_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	fake "github.com/clawup/clawup/internal/fake/github"
)

// BenchmarkWebhookToComment times a new pull request from its signed webhook until GitHub has answered the comment.
// cold-ms is the first plan of a new process, which also gets a token and clones the repo.
func BenchmarkWebhookToComment(b *testing.B) {
	for _, agents := range []int{3, 100, 1000} {
		for _, latency := range []time.Duration{0, 100 * time.Millisecond} {
			b.Run(fmt.Sprintf("agents=%d/latency=%s", agents, latency), func(b *testing.B) {
				files := fake.Files{}
				for path, text := range fakefleet.Files(agents) {
					files[path] = fake.Text(text)
				}
				a := newApp(b, private, files).start()
				a.github.Hold()
				a.github.SetLatency(latency)
				cold := a.timePlan(files, agents, 0)
				var total time.Duration
				var pulls, calls int
				for b.Loop() {
					pulls++
					total += a.timePlan(files, agents, pulls)
					calls += len(a.github.Calls())
				}
				b.ReportMetric(float64(total)/float64(pulls), "ns/op") // without the making of the pull request
				b.ReportMetric(float64(calls)/float64(pulls), "calls/op")
				b.ReportMetric(cold.Seconds()*1000, "cold-ms")
			})
		}
	}
}

func (a *app) timePlan(files fake.Files, agents, n int) time.Duration {
	soul, line := fakefleet.Dir(n%agents)+"/SOUL.md", fmt.Sprintf("Remember rule %d.", n)
	pull := a.open(fmt.Sprint("edit-", n), file(soul, files[soul].Data+line+"\n"))
	events := a.github.TakeHeld()
	opened := events[len(events)-1]
	require.Equal(a.t, "opened", opened.Action)
	a.github.ResetCalls()

	began := time.Now()
	require.NoError(a.t, a.github.Deliver(opened))
	_, err := pull.WaitComment(a.t.Context(), "+"+line)
	require.NoError(a.t, err)
	a.settle()
	for _, call := range a.github.Calls() {
		if call.Method == http.MethodPost && strings.HasSuffix(call.Path, "/comments") {
			return call.End.Sub(began)
		}
	}
	require.FailNow(a.t, "no comment was posted")
	return 0
}
