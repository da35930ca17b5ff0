package gateway

import (
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"strings"
	"time"
)

// Ask gives an agent one turn and returns the whole of its answer. Turns with the same session name share a
// history. The gateway ends the run at ctx's deadline; a run outlives a mere cancellation.
func (c *Client) Ask(ctx context.Context, agent, session, message string) (string, error) {
	params := struct {
		Agent          string `json:"agentId"`
		SessionKey     string `json:"sessionKey"`
		Message        string `json:"message"`
		IdempotencyKey string `json:"idempotencyKey"`
		Deliver        bool   `json:"deliver"`
		TimeoutSeconds int    `json:"timeout,omitempty"`
	}{Agent: agent, SessionKey: "agent:" + agent + ":" + session, Message: message, IdempotencyKey: rand.Text()}
	if deadline, ok := ctx.Deadline(); ok {
		params.TimeoutSeconds = max(1, int(math.Ceil(time.Until(deadline).Seconds())))
	}
	// The second reply to this call is the only place with the whole text: agent.wait cuts it short.
	var run struct {
		Status string `json:"status"`
		Result struct {
			Payloads []struct {
				Text    string `json:"text"`
				IsError bool   `json:"isError"`
			} `json:"payloads"`
		} `json:"result"`
	}
	if err := c.callUntil(ctx, "agent", params, &run, func() bool { return run.Status != "accepted" }); err != nil {
		return "", fmt.Errorf("asking %s: %w", agent, err)
	}
	var answer, failures []string
	for _, p := range run.Result.Payloads {
		if p.IsError {
			failures = append(failures, p.Text)
		} else {
			answer = append(answer, p.Text)
		}
	}
	if run.Status != "ok" || len(answer) == 0 && len(failures) > 0 {
		return "", fmt.Errorf("asking %s: the run gave no answer (status %s): %s", agent, run.Status, strings.Join(failures, "; "))
	}
	return strings.Join(answer, "\n\n"), nil
}
