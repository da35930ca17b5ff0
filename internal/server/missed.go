package server

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/clawup/clawup/internal/dispatch"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
)

const (
	// A person who has had no answer for this long may no longer want what they asked for.
	// Other events only say where to look, and so do no harm when late.
	requestLife = time.Hour
	// GitHub can list an attempt some minutes after later ones.
	listingLag = 15 * time.Minute
	// Bounds on a round: the attempts listed, and the payloads read.
	mostListed, mostReplayed = 10_000, 300
	mostFailures             = 5
	// bookmarkKey is no repo's name.
	bookmarkKey = "deliveries"
)

// bookmark is how far this database has followed GitHub's list of deliveries.
type bookmark struct {
	Began   time.Time `json:"began"`   // what failed before may have been recovered into another database
	Through time.Time `json:"through"` // on GitHub's clock
}

// advance moves the bookmark forward, never back, and returns it.
func (c *catcher) advance(ctx context.Context, through time.Time) (mark bookmark, err error) {
	err = c.store.UpdateWatch(ctx, bookmarkKey, func(state string) (string, error) {
		if json.Unmarshal([]byte(state), &mark) != nil {
			mark = bookmark{Began: time.Now().Truncate(time.Second)}
		}
		if through.After(mark.Through) {
			mark.Through = through
		}
		text, err := json.Marshal(mark)
		return string(text), err
	})
	return mark, err
}

// replayMissed reads each webhook that never arrived from GitHub's API. Unlike a redelivery, that works while the App's address does not.
func (c *catcher) replayMissed(ctx context.Context) error {
	mark, err := c.advance(ctx, time.Time{})
	if err != nil {
		return err
	}
	missed, through, err := c.missedSince(ctx, mark.Through.Add(-listingLag))
	if err != nil {
		return err
	}
	var errs []error
	for i, attempt := range missed {
		if i < mostReplayed {
			if err = c.replay(ctx, attempt, mark.Began); err == nil {
				continue
			}
			errs = append(errs, err)
		}
		if attempt.At.Before(through) {
			through = attempt.At
		}
		if i >= mostReplayed || github.IsRateLimit(err) || ctx.Err() != nil {
			break
		}
	}
	_, err = c.advance(ctx, through)
	if len(errs) > 0 {
		return errs[0]
	}
	return err
}

// missedSince returns the first attempt of each delivery that is still owed, oldest first, and the time of the newest attempt of all.
func (c *catcher) missedSince(ctx context.Context, since time.Time) (missed []github.Attempt, newest time.Time, _ error) {
	arrived, listed := map[string]bool{}, 0
	for attempt, err := range c.app.Attempts(ctx) {
		if err != nil {
			return nil, newest, err
		}
		if attempt.At.Before(since) {
			break
		}
		if listed++; listed > mostListed {
			c.Log.Warn("too many webhooks to look through; older ones are not recovered", "before", attempt.At)
			break
		}
		if attempt.At.After(newest) {
			newest = attempt.At
		}
		arrived[attempt.Delivery] = arrived[attempt.Delivery] || attempt.OK()
		if arrived[attempt.Delivery] || attempt.Redelivery || isEcho(attempt) {
			continue
		}
		settled, err := c.store.Delivered(ctx, attempt.Delivery)
		if err == nil && !settled {
			settled, err = c.store.Delivered(ctx, lookedAt(attempt))
		}
		if err != nil {
			return nil, newest, err
		} else if !settled {
			missed = append(missed, attempt)
		}
	}
	slices.Reverse(missed)
	return missed, newest, nil
}

// lookedAt is not the delivery's own id, so that one which was given up or ignored can still be redelivered by hand.
func lookedAt(attempt github.Attempt) string { return "looked at " + attempt.Delivery }

// isEcho picks out the many events that only tell of checks and deployments. All others are read, so a new flow needs nothing here.
func isEcho(attempt github.Attempt) bool {
	switch attempt.Event {
	case "check_run", "check_suite":
		return slices.Contains([]string{"created", "requested", "completed"}, attempt.Action)
	case "deployment", "deployment_status", "ping":
		return true
	}
	return false
}

// replay returns an error if the delivery should be tried again. Otherwise it is noted, with or without jobs.
func (c *catcher) replay(ctx context.Context, attempt github.Attempt, began time.Time) error {
	log := c.Log.With("delivery", attempt.Delivery, "event", attempt.Event, "status", attempt.Status)
	delivery, err := c.app.Sent(ctx, attempt)
	switch {
	case github.IsRateLimit(err) || ctx.Err() != nil:
		return errors.Join(err, ctx.Err())
	case err != nil && c.early: // or seconds of an outage would use up its tries
		return err
	case err != nil:
		if c.failures[attempt.Delivery]++; c.failures[attempt.Delivery] < mostFailures {
			return err
		}
		log.Warn("gave up on a missed webhook that GitHub does not hand out", "error", err)
	case leadsTo(delivery, flow.Apply{}) && attempt.At.Before(began):
		// It may have been applied, and have failed. The survey finds out.
	case leadsTo(delivery, flow.Command{}, flow.Rerun{}, flow.Retest{}) && (time.Since(attempt.At) > requestLife || attempt.At.Before(began)):
		log.Warn("dropped a missed command or re-run that is too old to carry out", "sent", attempt.At)
	default:
		switch answer := c.receive(c.signed(ctx, delivery)); {
		case answer.status >= http.StatusInternalServerError:
			return errors.New(answer.text)
		case answer.status >= http.StatusBadRequest:
			log.Warn("refused a missed webhook", "error", answer.text)
		case answer.status == http.StatusAccepted:
			log.Info("recovered a missed webhook")
			c.metrics.webhooks.WithLabelValues("recovered").Inc()
		}
	}
	delete(c.failures, attempt.Delivery)
	_, err = c.once(ctx, lookedAt(attempt))
	return err
}

// leadsTo reports whether a delivery has a job of one of these kinds.
func leadsTo(delivery github.Delivery, kinds ...flow.Job) bool {
	event, _ := github.Parse(delivery.Event, delivery.Payload) // what is no event has no jobs
	return slices.ContainsFunc(dispatch.JobsFor(event), func(job flow.Job) bool {
		return slices.ContainsFunc(kinds, func(kind flow.Job) bool { return kind.Kind() == job.Kind() })
	})
}

// signed makes the request that GitHub would have sent, so that a recovered webhook meets every rule that a delivered one does.
func (c *catcher) signed(ctx context.Context, delivery github.Delivery) *http.Request {
	r, _ := http.NewRequestWithContext(ctx, http.MethodPost, HookPath, bytes.NewReader(delivery.Payload)) // method and path are constants
	mac := hmac.New(sha256.New, []byte(c.WebhookSecret))
	mac.Write(delivery.Payload)
	r.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	r.Header.Set("X-GitHub-Event", delivery.Event)
	r.Header.Set("X-GitHub-Delivery", delivery.ID)
	return r
}
