package gateway

import (
	"context"
	"encoding/json"
)

// Mark returns text that changes with each message of the session, a tool's call or result included.
func (c *Client) Mark(ctx context.Context, s Session) (string, error) {
	var page struct {
		Messages json.RawMessage `json:"messages"` // the newest, with its id and time
	}
	err := c.call(ctx, "chat.history", struct {
		SessionKey string `json:"sessionKey"`
		Limit      int    `json:"limit"`
	}{s.key(), 1}, &page)
	return string(page.Messages), err
}
