package server_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
	fake "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/fake/shop"
	"github.com/clawup/clawup/internal/server"
)

// BenchmarkTicketToAgent times a new ticket from its signed webhook until the agent's turn begins on a warm stand-in host.
// The latency is that of each call to the board.
func BenchmarkTicketToAgent(b *testing.B) {
	for _, agents := range []int{3, 100} {
		for _, system := range []string{"github", "linear"} {
			b.Run(fmt.Sprintf("%d/%s", agents, system), func(b *testing.B) {
				d := newDesk(b, agents)
				d.config.Log = slog.New(slog.DiscardHandler)
				d.start()
				d.use(map[string]string{"github": "system: github, ", "linear": "system: linear, team: ENG, "}[system] + seldom)
				asked := make(chan time.Time, 1)
				d.gateway.Answer(func(turn fakegateway.Turn) (string, error) {
					asked <- time.Now()
					return shop.Acknowledge(turn)
				})
				d.github.Hold()
				measure := func(b *testing.B) time.Duration {
					time.Sleep(time.Second) // or the writes would be paced
					began := time.Now()
					if system == "linear" {
						require.Equal(b, http.StatusOK, d.fromLinear(server.LinearPath, hookSecret, d.linear.Open("ENG", "ada", "Count", forPM)))
					} else {
						d.github.TakeHeld()
						d.issues.Open(d.repo, fake.Maintainer, "Count", forPM)
						require.NoError(b, d.github.Deliver(d.github.TakeHeld()...))
					}
					defer d.settle()
					return (<-asked).Sub(began)
				}
				measure(b)
				for _, latency := range []time.Duration{0, 100 * time.Millisecond} {
					b.Run(latency.String(), func(b *testing.B) {
						d.github.SetLatency(latency)
						d.beforeLinear.Store(new(func(*http.Request) { time.Sleep(latency) }))
						var total time.Duration
						for b.Loop() {
							total += measure(b)
						}
						b.ReportMetric(float64(total)/float64(b.N), "ns/op")
					})
				}
			})
		}
	}
}
