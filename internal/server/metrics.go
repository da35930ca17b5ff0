package server

import (
	"context"
	"math"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/clawup/clawup/internal/store"
)

// metrics are served to anyone, so every label comes from a fixed set: none names a repo, an agent or a person.
type metrics struct {
	handler  http.Handler
	webhooks *prometheus.CounterVec
	jobs     *prometheus.HistogramVec
}

func newMetrics(db *store.Store) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "clawup_jobs_unfinished", Help: "Jobs that wait, run or will be tried again."}, func() float64 {
		n, err := db.Unfinished(context.Background())
		if err != nil {
			return math.NaN()
		}
		return float64(n)
	})
	return &metrics{
		handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}),
		webhooks: add.NewCounterVec(prometheus.CounterOpts{
			Name: "clawup_webhooks_total", Help: "Webhooks received, by what became of them.",
		}, []string{"result"}),
		jobs: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "clawup_job_duration_seconds", Help: "How long each attempt at a job took.",
			Buckets: []float64{.1, .25, .5, 1, 2.5, 10, 30, 120, 600},
		}, []string{"kind", "result"}),
	}
}

func (m *metrics) observe(kind string, err error, took time.Duration) {
	result := "done"
	if err != nil {
		result = "error"
	}
	m.jobs.WithLabelValues(kind, result).Observe(took.Seconds())
}
