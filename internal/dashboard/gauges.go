package dashboard

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// A scraper has the hosts read no more often than this.
const scrapePace = 5 * time.Minute

// Gauges has the last sight of each fleet. It names repos and agents, so it is only for a scraper that is known.
func (d *Dashboard) Gauges(ctx context.Context) (prometheus.Gatherer, error) {
	registry := prometheus.NewRegistry()
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return promauto.With(registry).NewGaugeVec(prometheus.GaugeOpts{Name: "clawup_" + name, Help: help}, append([]string{"repo"}, labels...))
	}
	seen := gauge("fleet_seen_timestamp_seconds", "When the hosts were read for the other gauges of the fleet.")
	cost := gauge("fleet_monthly_cost", "What the machines and volumes cost a month, at list prices.", "currency")
	up := gauge("agent_up", "Whether the agent's gateway answers. A disabled agent has none.", "agent")
	drift := gauge("agent_drift", "Ways in which the agent's host differs from the repo.", "agent")
	active := gauge("agent_runs_active", "Runs under way.", "agent")
	queued := gauge("agent_tickets_queued", "Tickets that wait for their turn.", "agent")
	breaker := gauge("agent_breaker_open", "Whether the agent's circuit breaker is open.", "agent")
	today := gauge("agent_tokens_today", "Tokens of the owner's day, as a budget counts them.", "agent")
	paused := gauge("agent_paused", "Whether the agent has used up its daily budget.", "agent")
	for _, fleet := range d.Fleets {
		s, err := d.see(ctx, fleet, scrapePace)
		if err != nil {
			return nil, err
		} else if s.At.IsZero() {
			continue
		}
		seen.WithLabelValues(fleet).Set(float64(s.At.Unix()))
		for currency, amount := range s.Bills {
			cost.WithLabelValues(fleet, currency).Set(amount)
		}
		for _, a := range s.Agents {
			set := func(g *prometheus.GaugeVec, value int) { g.WithLabelValues(fleet, a.Name).Set(float64(value)) }
			if set(drift, len(a.Drift)); a.Health != disabled {
				set(up, rank(a.Health == healthy))
			}
			if !a.Unread {
				set(active, len(a.Active))
				set(queued, a.Waiting)
				set(breaker, rank(a.Breaker != nil))
				set(paused, rank(a.Paused))
				set(today, a.Today())
			}
		}
	}
	return registry, nil
}
