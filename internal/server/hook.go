package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/clawup/clawup/internal/dispatch"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/store"
)

// Anyone can send a payload, and it is all in memory before its signature can be checked. Few real ones are larger than this.
const largePayload = 1 << 20

// reply is the answer to a webhook. GitHub shows its text in the App's list of deliveries.
type reply struct {
	status int
	result string // for metrics
	text   string
}

func (s *server) answer(receive func(*http.Request) reply) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		answer := receive(r)
		s.metrics.webhooks.WithLabelValues(answer.result).Inc()
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.WriteHeader(answer.status)
		fmt.Fprintln(w, answer.text)
	}
}

func (s *server) receive(r *http.Request) reply {
	if r.ContentLength < 0 || r.ContentLength > largePayload {
		select {
		case s.large <- struct{}{}:
			defer func() { <-s.large }()
		case <-r.Context().Done():
			return reply{http.StatusServiceUnavailable, "error", "too many large payloads at once"}
		}
	}
	delivery, err := github.Verify(r, s.WebhookSecret)
	switch {
	case errors.Is(err, github.ErrSignature):
		return reply{http.StatusUnauthorized, "bad_signature", err.Error()}
	case errors.Is(err, github.ErrTooLarge):
		return reply{http.StatusRequestEntityTooLarge, "malformed", err.Error()}
	case err != nil:
		return reply{http.StatusBadRequest, "malformed", err.Error()}
	}

	event, err := github.Parse(delivery.Event, delivery.Payload)
	if err != nil && !errors.Is(err, github.ErrIgnored) {
		return reply{http.StatusBadRequest, "malformed", err.Error()}
	}
	jobs, routes := dispatch.JobsFor(event), s.routesFor(r.Context(), event)
	if len(jobs) > 0 {
		jobs = s.jobsFor(r.Context(), event, jobs)
		if repo := event.From().Repo; len(jobs)+len(routes) == 0 && !s.serves(repo) {
			// The App is also installed where identities live, so this is no fault of the sender's.
			s.Log.Info("ignored an event of a repo that is not in CLAWUP_REPOS, and has no work for an agent", "repo", repo)
			return reply{http.StatusOK, "foreign_repo", "ignored: this repo is not in CLAWUP_REPOS, and the event is no work for an agent"}
		}
	}
	switch jobs = append(jobs, routes...); {
	case len(jobs) == 0:
		return reply{http.StatusOK, "ignored", github.ErrIgnored.Error()}
	case event.From().Installation == 0:
		return reply{http.StatusBadRequest, "malformed", "this webhook is not the App's: set the URL in the App's settings, not the repo's"}
	}
	return s.deliver(r.Context(), delivery.ID, jobs...)
}

func (s *server) deliver(ctx context.Context, id string, jobs ...flow.Job) reply {
	switch err := s.store.Deliver(ctx, id, entries(jobs)...); {
	case errors.Is(err, store.ErrDuplicate):
		return reply{http.StatusOK, "duplicate", err.Error()}
	case err != nil:
		s.Log.Error("could not store a webhook", "delivery", id, "error", err)
		return reply{http.StatusServiceUnavailable, "error", "could not store the job: see the App's log, then redeliver"}
	}
	return reply{http.StatusAccepted, "queued", "queued"}
}
