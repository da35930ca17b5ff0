package trello

import (
	"context"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/clawup/clawup/internal/tracker"
)

// MaxWebhook is the most bytes of a body that the caller should read.
const MaxWebhook = 1 << 20

// Verify checks a webhook with the application's secret, which is not the token. The callback URL is the one that was registered,
// to the letter, and never the request's. Answer a HEAD with 200 and no check: Trello sends one when the webhook is registered.
func Verify(secret, callbackURL string, header http.Header, body []byte) (tracker.Hint, error) {
	mac := hmac.New(sha1.New, []byte(secret))
	mac.Write(body)
	mac.Write([]byte(callbackURL))
	given, err := base64.StdEncoding.DecodeString(header.Get("X-Trello-Webhook"))
	var event struct{ Action action }
	if secret == "" || err != nil || !hmac.Equal(given, mac.Sum(nil)) || json.Unmarshal(body, &event) != nil || event.Action.ID == "" {
		return tracker.Hint{}, tracker.ErrSignature
	}
	return tracker.Hint{Delivery: event.Action.ID, Ticket: event.Action.Data.Card.ID}, nil
}

type hookable struct {
	tracker.Board
	board *board
}

// RegisterHook leaves it to Trello to know a repeat, since the call that lists a token's webhooks has the token in its address.
func (h hookable) RegisterHook(ctx context.Context, callbackURL string) error {
	l, err := h.board.layout(ctx)
	if err == nil {
		_, err = send(ctx, h.board.Shared(), http.MethodPost, "/webhooks", fields{"idModel": l.ID, "callbackURL": callbackURL, "description": "clawup"}, nil)
	}
	if err != nil && !strings.Contains(err.Error(), "callback, model, and token already exists") {
		return fmt.Errorf("registering a webhook on Trello: %w", err)
	}
	return nil
}
