package server_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
	"github.com/clawup/clawup/internal/fake/shop"
	"github.com/clawup/clawup/internal/server"
)

// BenchmarkLinearTicketToAgent times a new ticket from its signed webhook until the agent's turn begins on a warm stand-in host,
// at 100 ms a call to Linear and GitHub.
func BenchmarkLinearTicketToAgent(b *testing.B) {
	const latency = 100 * time.Millisecond
	for _, agents := range []int{3, 100} {
		b.Run(fmt.Sprint(agents, "-agents"), func(b *testing.B) {
			d := newDesk(b, agents)
			d.config.Log = slog.New(slog.DiscardHandler)
			d.start()
			d.use("system: linear, team: ENG, " + seldom)
			asked := make(chan time.Time, 1)
			d.gateway.Answer(func(turn fakegateway.Turn) (string, error) {
				asked <- time.Now()
				return shop.Acknowledge(turn)
			})
			d.github.SetLatency(latency)
			d.beforeLinear.Store(new(func(*http.Request) { time.Sleep(latency) }))
			measure := func() time.Duration {
				time.Sleep(time.Second) // or the writes would be paced
				began := time.Now()
				require.Equal(b, http.StatusOK, d.fromLinear(server.LinearPath, hookSecret, d.linear.Open("ENG", "ada", "Count", forPM)))
				defer d.settle()
				return (<-asked).Sub(began)
			}
			measure()
			var total time.Duration
			for b.Loop() {
				total += measure()
			}
			b.ReportMetric(float64(total)/float64(b.N), "ns/op")
		})
	}
}
