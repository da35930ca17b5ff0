package gateway

import (
	"context"
	"fmt"
)

// Config is the state of the config file, as the gateway last read it. That lags a write by a moment.
// The hashes are keyed by the gateway, so they compare only with each other.
type Config struct {
	Valid       bool    `json:"valid"`
	Issues      []Issue `json:"issues"`
	FileHash    string  `json:"hash"`               // of the file's bytes
	Revision    string  `json:"configRevisionHash"` // of the file's meaning; empty if it is invalid
	AppliedHash string  `json:"appliedConfigHash"`  // the Revision being served
}

// Issue is a reason to reject a config.
type Issue struct {
	Path    string `json:"path"`
	Message string `json:"message"`
}

// Live reports whether the gateway serves the file that it last read.
func (c Config) Live() bool { return c.Valid && c.AppliedHash != "" && c.AppliedHash == c.Revision }

// Config returns the state of the config file.
func (c *Client) Config(ctx context.Context) (Config, error) {
	var config Config
	err := c.call(ctx, "config.get", struct{}{}, &config)
	return config, err
}

// WaitLive waits until the gateway serves a config file whose bytes differ from those that before describes.
// Take before from Config ahead of the write, or pass the zero value after a restart. A rejected file gives a
// *ConfigError. The last state seen is returned with any error, and is the before of a rollback.
func (c *Client) WaitLive(ctx context.Context, before Config) (Config, error) {
	last := before
	for attempt := 0; ; attempt++ {
		now, err := c.Config(ctx)
		if err == nil {
			last = now
			// The file's hash tells old from new, where the applied one would not move: when a rejected
			// file is taken back, or only the layout changed.
			switch noticed := now.FileHash != before.FileHash; {
			case noticed && !now.Valid:
				return now, &ConfigError{now.Issues}
			case noticed && now.Live():
				return now, nil
			}
			err = pause(ctx, attempt)
		}
		if err != nil && ctx.Err() != nil {
			return last, fmt.Errorf("the gateway still serves the old config: %w", ctx.Err())
		}
		if err != nil {
			return last, err
		}
	}
}

// ReloadSecrets makes the gateway read its secrets file, which it does not watch. It returns the number of
// warnings, such as for a secret that the config names and the file lacks.
// If the gateway's own token changed, the gateway then drops the connection.
func (c *Client) ReloadSecrets(ctx context.Context) (warnings int, err error) {
	var result struct {
		WarningCount int `json:"warningCount"`
	}
	err = c.call(ctx, "secrets.reload", struct{}{}, &result)
	return result.WarningCount, err
}
