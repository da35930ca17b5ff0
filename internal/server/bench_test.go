//go:build linux

package server_test

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	fake "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/fake/served"
	"github.com/clawup/clawup/internal/source"
)

var rest = flag.Duration("rest", 0, "leave the server idle this long after the plans, and then report its memory and one more plan")

// BenchmarkWebhookToComment times a new pull request from its signed webhook until GitHub has answered the comment.
// The server is a process of its own, so the CPU time and memory are its alone. docs/performance.md explains the columns.
func BenchmarkWebhookToComment(b *testing.B) {
	binary := build(b)
	for _, agents := range []int{3, 100, 1000} {
		for _, latency := range []time.Duration{0, 100 * time.Millisecond} {
			b.Run(fmt.Sprintf("agents=%d/latency=%s", agents, latency), func(b *testing.B) { benchPlans(b, binary, agents, latency) })
		}
	}
}

func build(b *testing.B) string {
	binary := filepath.Join(b.TempDir(), "clawup")
	out, err := exec.Command("go", "build", "-o", binary, "../../cmd/clawup").CombinedOutput()
	require.NoError(b, err, string(out))
	return binary
}

func benchPlans(b *testing.B, binary string, agents int, latency time.Duration) {
	files := fake.Files{}
	for path, text := range fakefleet.Files(agents) {
		files[path] = fake.Text(text)
	}
	a := newApp(b, private, files)
	a.github.AgeDeliveries(30 * 24 * time.Hour) // or the App would recover the first push, and apply beside the first plan
	a.packOnce()
	process := a.spawn(binary)
	megabytes := func(field string) float64 { return a.megabytes(process, field) }
	a.github.Hold()
	a.github.SetLatency(latency)
	started := megabytes("VmRSS")
	cold := a.timePlan(files, agents, 0)

	var total time.Duration
	var pulls, calls, inARow int
	cpuBefore := a.cpuSeconds()
	for b.Loop() {
		pulls++
		total += a.timePlan(files, agents, pulls)
		calls += len(a.github.Calls())
		inARow = max(inARow, fake.InARow(a.github.Calls(), a.commentCall().End))
	}
	b.ReportMetric(float64(total)/float64(pulls), "ns/op") // without the making of the pull request
	b.ReportMetric(1000*(a.cpuSeconds()-cpuBefore)/float64(pulls), "cpu-ms/op")
	b.ReportMetric(float64(calls)/float64(pulls), "calls/op")
	if latency > 0 { // without it, calls that run side by side need not overlap
		b.ReportMetric(float64(inARow), "calls-in-a-row")
	}
	b.ReportMetric(cold.Seconds()*1000, "cold-ms")
	b.ReportMetric(started, "start-MB")
	b.ReportMetric(megabytes("VmHWM"), "peak-MB")
	if *rest > 0 {
		time.Sleep(*rest)
		b.ReportMetric(megabytes("VmRSS"), "rest-MB")
		cpuBefore = a.cpuSeconds()
		b.ReportMetric(a.timePlan(files, agents, pulls+1).Seconds()*1000, "rested-ms")
		b.ReportMetric(1000*(a.cpuSeconds()-cpuBefore), "rested-cpu-ms")
	}
}

// spawn starts the App as `clawup serve`.
func (a *app) spawn(binary string) *served.App {
	process := served.Start(a.t, binary, a.github, "CLAWUP_DATA_DIR="+a.config.DataDir, "CLAWUP_DATABASE_URL="+a.config.DatabaseURL).Connect()
	a.url = process.URL
	return process
}

func (a *app) megabytes(process *served.App, field string) float64 {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.PID()))
	require.NoError(a.t, err)
	_, rest, _ := strings.Cut(string(text), field+":")
	var kilobytes float64
	_, err = fmt.Sscan(rest, &kilobytes)
	require.NoError(a.t, err)
	return kilobytes / 1024
}

func (a *app) cpuSeconds() float64 { return served.Metric(a.t, a.url, "process_cpu_seconds_total") }

// packOnce has the stand-in compress the repo, which GitHub would have done long before.
func (a *app) packOnce() {
	token := a.repo.PersonalToken("reader", fake.Read)
	clone, err := source.NewCache(a.t.TempDir(), source.CacheOptions{}).Repo(a.repo.CloneURL, func(context.Context) (string, error) { return token, nil })
	require.NoError(a.t, err)
	_, err = clone.Fetch(a.t.Context(), source.BranchRef("main"))
	require.NoError(a.t, err)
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
	return a.commentCall().End.Sub(began)
}

func (a *app) commentCall() fake.Call {
	for _, call := range a.github.Calls() {
		if call.Method == http.MethodPost && strings.HasSuffix(call.Path, "/comments") {
			return call
		}
	}
	require.FailNow(a.t, "no comment was posted")
	return fake.Call{}
}
