package server

import (
	"context"
	"crypto/subtle"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/clawup/clawup/internal/store"
)

// metrics are served to anyone, so every label comes from a fixed set: none names a repo, an agent or a person.
type metrics struct {
	registry *prometheus.Registry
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
		registry: registry,
		handler:  promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}),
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

// scrape adds the gauges that name repos and agents for a scraper with the token. A wrong one is refused, so that the mistake shows.
func (s *server) scrape(w http.ResponseWriter, r *http.Request) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if s.MetricsToken == "" || !strings.EqualFold(scheme, "Bearer") {
		s.metrics.handler.ServeHTTP(w, r)
		return
	}
	if subtle.ConstantTimeCompare([]byte(token), []byte(s.MetricsToken)) != 1 {
		w.Header().Set("WWW-Authenticate", "Bearer")
		http.Error(w, "this is not the token in CLAWUP_METRICS_TOKEN", http.StatusUnauthorized)
		return
	}
	gauges, err := s.dashboard.Gauges(r.Context())
	if err != nil {
		s.Log.Error("the database does not answer", "error", err)
		http.Error(w, "the database does not answer", http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Cache-Control", "no-store")
	promhttp.HandlerFor(prometheus.Gatherers{s.metrics.registry, gauges}, promhttp.HandlerOpts{}).ServeHTTP(w, r)
}
