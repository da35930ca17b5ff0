package github

import (
	"context"
	"fmt"
	"iter"
	"time"

	gh "github.com/google/go-github/v62/github"
)

// Attempt is GitHub's record of one try to deliver a webhook.
type Attempt struct {
	ID            int64
	Delivery      string // the Delivery's ID, which all of its attempts share
	Event, Action string
	At            time.Time
	Redelivery    bool
	Code          int    // the HTTP status; zero if there was no answer
	Status        string // in GitHub's words
}

// OK reports whether the webhook was taken.
func (a Attempt) OK() bool { return a.Code/100 == 2 }

// Attempts yields the App's recent deliveries, newest first, asking for each page only when it is needed.
// An error is the last thing yielded.
func (a *App) Attempts(ctx context.Context) iter.Seq2[Attempt, error] {
	return func(yield func(Attempt, error) bool) {
		page := gh.ListCursorOptions{PerPage: 100}
		for {
			list, resp, err := a.sdk().Apps.ListHookDeliveries(ctx, &page)
			if err != nil {
				yield(Attempt{}, doing("listing the App's webhook deliveries", err))
				return
			}
			for _, d := range list {
				if !yield(Attempt{
					ID: d.GetID(), Delivery: d.GetGUID(), Event: d.GetEvent(), Action: d.GetAction(), At: d.GetDeliveredAt().Time,
					Redelivery: d.GetRedelivery(), Code: d.GetStatusCode(), Status: d.GetStatus(),
				}, nil) {
					return
				}
			}
			if page.Cursor = resp.Cursor; page.Cursor == "" || len(list) == 0 {
				return
			}
		}
	}
}

// Sent reads the webhook that an attempt carried. It comes from GitHub's API, and so needs no signature.
func (a *App) Sent(ctx context.Context, attempt Attempt) (Delivery, error) {
	d, _, err := a.sdk().Apps.GetHookDelivery(ctx, attempt.ID)
	if err != nil {
		return Delivery{}, fmt.Errorf("reading delivery %s: %w", attempt.Delivery, err)
	}
	sent := Delivery{ID: d.GetGUID(), Event: d.GetEvent()}
	if payload := d.GetRequest().GetRawPayload(); payload != nil {
		sent.Payload = payload
	}
	return sent, nil
}
