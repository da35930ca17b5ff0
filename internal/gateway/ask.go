package gateway

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
)

// Session is a conversation of one agent. Its turns share a history, and run one at a time.
type Session struct{ Agent, Name string }

func (s Session) key() string { return strings.ToLower("agent:" + s.Agent + ":" + s.Name) }

// Turn is one message for an agent.
type Turn struct {
	Session
	// Key is unique to the turn. Sending it again is harmless only until it is delivered, so ask Recall first.
	Key     string
	Message string
	Timeout time.Duration // zero for the gateway's own
}

// Reply is how a turn ended.
type Reply struct {
	Text    string
	Usage   Usage
	Failure string // why there is no answer
}

// MaxAnswer is more than a model writes in one go, in bytes. To search a longer text for secrets would take seconds.
const MaxAnswer = 1 << 20

func (r Reply) capped() Reply {
	if max(len(r.Text), len(r.Failure)) > MaxAnswer {
		r.Text, r.Failure = "", fmt.Sprintf("the answer is longer than %d MiB", MaxAnswer>>20)
	}
	return r
}

// ErrInFlight means that the turn is under way already, and that its reply goes to whoever sent it first.
var ErrInFlight = errors.New("the turn is under way")

// Send starts a turn, calls accepted once the gateway has taken it, and waits for its end. The turn outlives ctx.
// A failure of all the agent's models is an Error with CodeUnavailable that is not retryable.
func (c *Client) Send(ctx context.Context, t Turn, accepted func()) (Reply, error) {
	params := struct {
		Agent          string `json:"agentId"`
		SessionKey     string `json:"sessionKey"`
		Message        string `json:"message"`
		IdempotencyKey string `json:"idempotencyKey"`
		Deliver        bool   `json:"deliver"`
		TimeoutSeconds int    `json:"timeout,omitempty"`
	}{Agent: t.Agent, SessionKey: t.key(), Message: t.Message, IdempotencyKey: t.Key, TimeoutSeconds: int(math.Ceil(t.Timeout.Seconds()))}
	// The second reply to this call has the whole text: agent.wait cuts it short.
	var run struct {
		Status string `json:"status"`
		Result struct {
			Payloads []struct {
				Text    string `json:"text"`
				IsError bool   `json:"isError"`
			} `json:"payloads"`
			Meta struct {
				AgentMeta struct {
					Usage Usage `json:"usage"`
				} `json:"agentMeta"`
			} `json:"meta"`
		} `json:"result"`
	}
	err := c.callUntil(ctx, "agent", params, &run, func() bool {
		if run.Status == "accepted" {
			accepted()
		}
		return run.Status != "accepted"
	})
	if err != nil {
		return Reply{}, err
	} else if run.Status == "in_flight" {
		return Reply{}, ErrInFlight
	}
	var answer, failures []string
	for _, p := range run.Result.Payloads {
		if p.IsError {
			failures = append(failures, p.Text)
		} else {
			answer = append(answer, p.Text)
		}
	}
	reply := Reply{Text: strings.Join(answer, "\n\n"), Usage: run.Result.Meta.AgentMeta.Usage}
	if run.Status != "ok" || len(answer) == 0 && len(failures) > 0 {
		reply.Failure = strings.Join(append([]string{"the run gave no answer (status " + run.Status + ")"}, failures...), ": ")
	}
	return reply.capped(), nil
}

// Ask gives an agent one turn and returns the whole of its answer. Turns with the same session name share a
// history. The gateway ends the run at ctx's deadline; a run outlives a mere cancellation.
func (c *Client) Ask(ctx context.Context, agent, session, message string) (string, error) {
	turn := Turn{Session: Session{agent, session}, Key: rand.Text(), Message: message}
	if deadline, ok := ctx.Deadline(); ok {
		turn.Timeout = max(time.Second, time.Until(deadline))
	}
	reply, err := c.Send(ctx, turn, func() {})
	if err == nil && reply.Failure != "" {
		err = errors.New(reply.Failure)
	}
	if err != nil {
		return "", fmt.Errorf("asking %s: %w", agent, err)
	}
	return reply.Text, nil
}

// Tell gives an agent a message in its main session, and returns once the gateway has taken it. The answer stays there.
func (c *Client) Tell(ctx context.Context, agent, message string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	taken := false
	_, err := c.Send(ctx, Turn{Session: Session{agent, "main"}, Key: rand.Text(), Message: message}, func() {
		taken = true
		cancel()
	})
	if taken {
		return nil
	}
	return err
}
