package gateway

import (
	"context"
	"errors"
)

// chatAccount is one login to a chat service.
type chatAccount struct {
	Channel string `json:"channel"`
	Account string `json:"accountId,omitempty"` // empty for the channel's only one
}

// EnableChat connects or disconnects the chat accounts that lead to an agent. A restart of the gateway connects them again.
func (c *Client) EnableChat(ctx context.Context, agent string, on bool) error {
	var file struct {
		Config struct {
			Bindings []struct {
				Agent string      `json:"agentId"`
				Match chatAccount `json:"match"`
			} `json:"bindings"`
		} `json:"config"`
	}
	err := c.call(ctx, "config.get", struct{}{}, &file)
	method := "channels.stop"
	if on {
		method = "channels.start"
	}
	for _, b := range file.Config.Bindings {
		if b.Match.Account == "*" {
			b.Match.Account = ""
		}
		if b.Agent == agent {
			err = errors.Join(err, c.call(ctx, method, b.Match, &struct{}{}))
		}
	}
	return err
}
