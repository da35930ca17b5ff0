package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
)

// Stage is how far a turn has got.
type Stage int

// The stages.
const (
	Unsent      Stage = iota
	Busy              // the session has a turn under way, which may be this one
	Resuming          // a crash cut the turn short, and the gateway means to take it up again
	Interrupted       // it was cut short for good
	Ended
)

type message struct {
	Role       string          `json:"role"`
	Content    json.RawMessage `json:"content"`
	Key        string          `json:"idempotencyKey"`
	StopReason string          `json:"stopReason"`
	Error      string          `json:"errorMessage"`
	Usage      Usage           `json:"usage"`
	Provenance struct {
		Tool string `json:"sourceTool"`
	} `json:"provenance"`
	Meta struct {
		TurnBoundary bool `json:"turnBoundary"`
	} `json:"__openclaw"`
}

func (m message) text() (text string) {
	var parts []struct{ Type, Text string }
	if json.Unmarshal(m.Content, &parts) != nil {
		_ = json.Unmarshal(m.Content, &text) // any other content has no text
	}
	for _, part := range parts {
		if part.Type == "text" {
			text += part.Text
		}
	}
	return text
}

// startsTurn is false for the message with which the gateway resumes a turn after a crash.
func (m message) startsTurn() bool {
	return m.Meta.TurnBoundary || m.Role == "user" && m.Provenance.Tool != "main_session_restart_recovery"
}

type historyPage struct {
	Messages   []message `json:"messages"`
	HasMore    bool      `json:"hasMore"`
	NextOffset int       `json:"nextOffset"`
	Session    struct {
		Status string `json:"status"`
		Active bool   `json:"hasActiveRun"`
		Error  string `json:"lastRunError"`
	} `json:"sessionInfo"`
}

// mostChars is the most of a text that the gateway hands out from its history. It cuts off the rest.
const mostChars = 500_000

func (c *Client) history(ctx context.Context, s Session, limit, offset int) (page historyPage, err error) {
	err = c.call(ctx, "chat.history", struct {
		SessionKey string `json:"sessionKey"`
		Limit      int    `json:"limit"`
		Offset     int    `json:"offset,omitempty"`
		MaxChars   int    `json:"maxChars"`
	}{s.key(), limit, offset, mostChars}, &page)
	return page, err
}

// Recall finds out what became of a turn from what the gateway has stored, which outlasts its restarts.
func (c *Client) Recall(ctx context.Context, s Session, key string) (Stage, Reply, error) {
	newest, err := c.history(ctx, s, 1, 0)
	if err != nil || newest.Session.Active {
		return Busy, Reply{}, err
	}
	var messages []message
	start := -1
	for page, offset := (historyPage{HasMore: true}), 0; start < 0 && page.HasMore; offset = page.NextOffset {
		if page, err = c.history(ctx, s, 200, offset); err != nil || page.Session.Active {
			return Busy, Reply{}, err
		}
		page.HasMore = page.HasMore && page.NextOffset > offset
		messages = append(page.Messages, messages...)
		start = slices.IndexFunc(page.Messages, func(m message) bool { return m.Key == key+":user" })
	}
	if start < 0 {
		return c.recallUndelivered(ctx, s, key)
	}
	messages = messages[start+1:]
	if next := slices.IndexFunc(messages, message.startsTurn); next >= 0 {
		messages, newest = messages[:next], historyPage{} // the session's state is that of a later turn
	}
	var reply Reply
	var last message
	for _, last = range messages {
		reply.Usage = reply.Usage.Add(last.Usage)
	}
	switch {
	case last.Role == "assistant" && (last.StopReason == "stop" || last.StopReason == "length"):
		if reply.Text = last.text(); len(reply.Text) >= mostChars {
			reply.Text, reply.Failure = "", "the answer is too long to be read back from the gateway's history"
		}
	case newest.Session.Status == "running":
		return Resuming, reply, nil
	case newest.Session.Error != "" || last.StopReason == "error":
		reply.Failure = cmp.Or(newest.Session.Error, last.Error, last.text(), "the model failed")
	default:
		return Interrupted, reply, nil
	}
	return Ended, reply.capped(), nil
}

// recallUndelivered is for a turn that is not in the history, which it is not if it failed before it began.
func (c *Client) recallUndelivered(ctx context.Context, s Session, key string) (Stage, Reply, error) {
	tasks, err := c.tasks(ctx, s)
	i := slices.IndexFunc(tasks, func(t task) bool { return t.RunID == key })
	switch {
	case i < 0:
		return Unsent, Reply{}, err
	case tasks[i].live():
		return Busy, Reply{}, nil
	case tasks[i].Status == "failed":
		return Ended, Reply{Failure: cmp.Or(tasks[i].Error, "the turn failed")}.capped(), nil
	}
	return Interrupted, Reply{}, nil
}
