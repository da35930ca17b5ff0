package gateway

import "context"

// Health is what the gateway says of itself.
type Health struct {
	OK      bool          `json:"ok"`
	Agents  []AgentHealth `json:"agents"`
	Plugins struct {
		Loaded      []string        `json:"loaded"`
		Errors      []PluginFailure `json:"errors"`
		Unavailable []PluginFailure `json:"unavailable"`
	} `json:"plugins"`
}

// AgentHealth is an agent that the gateway serves.
type AgentHealth struct {
	ID        string `json:"agentId"`
	Heartbeat struct {
		Enabled bool `json:"enabled"`
	} `json:"heartbeat"`
}

// PluginFailure is a plugin that did not load.
type PluginFailure struct {
	ID    string `json:"id"`
	Error string `json:"error"` // empty for one that is unavailable
}

// Health asks for a fresh report, as the cached one can describe an earlier config.
func (c *Client) Health(ctx context.Context) (Health, error) {
	var health Health
	err := c.call(ctx, "health", struct {
		Probe bool `json:"probe"`
	}{true}, &health)
	return health, err
}
