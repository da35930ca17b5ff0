// Package model is a stand-in for a model provider: OpenAI's chat completions, answered by a script.
package model

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// Request is one call to the model.
type Request struct {
	Model    string    `json:"model"`
	Messages []Message `json:"messages"`
	Tools    []Tool    `json:"tools"`
	APIKey   string    `json:"-"`
}

// Tool is one that the model is offered.
type Tool struct {
	Function struct {
		Name string `json:"name"`
	} `json:"function"`
}

// Call is a call of any tool, with its arguments in JSON.
type Call struct{ Tool, Arguments string }

// Message is one entry of the conversation.
type Message struct {
	Role    string `json:"role"`
	Content Text   `json:"content"`
}

// Text is a message's content, which arrives as a string or as a list of parts.
type Text string

// UnmarshalJSON joins the parts of a list.
func (t *Text) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(t))
	}
	var parts []struct {
		Text Text `json:"text"`
	}
	err := json.Unmarshal(data, &parts)
	for _, part := range parts {
		*t += part.Text
	}
	return err
}

// Text is all that the model was shown, system prompt included.
func (r Request) Text() string {
	var all strings.Builder
	for _, m := range r.Messages {
		all.WriteString(string(m.Content) + "\n")
	}
	return all.String()
}

// Task is the newest message from the user, with whatever OpenClaw put around it.
func (r Request) Task() string {
	for _, m := range slices.Backward(r.Messages) {
		if m.isTask() {
			return string(m.Content)
		}
	}
	return ""
}

// ToolOutput is the result of the last command run for the current task, if there was one.
func (r Request) ToolOutput() (output string, ran bool) {
	for _, m := range slices.Backward(r.Messages) {
		if m.Role == "tool" {
			return string(m.Content), true
		}
		if m.isTask() {
			break
		}
	}
	return "", false
}

// OpenClaw sends context of its own as a user message after the task.
func (m Message) isTask() bool {
	return m.Role == "user" && !strings.HasPrefix(string(m.Content), "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>")
}

// Reply is the model's answer. Set one field.
type Reply struct {
	Text   string // ends the turn; OpenClaw asks again if it is empty
	Exec   string // a shell command to run in the workspace; the next request holds its output
	Call   Call   // likewise
	Status int    // an HTTP error; OpenClaw gives up at once on 400, and retries a 500 for a minute
}

// Server serves POST /v1/chat/completions.
type Server struct {
	script func(Request) Reply

	mu       sync.Mutex
	requests []Request
}

// New returns a model that answers with script, which may be called concurrently.
func New(script func(Request) Reply) *Server { return &Server{script: script} }

// Requests returns the calls so far, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost || r.URL.Path != "/v1/chat/completions" {
		http.NotFound(w, r)
		return
	}
	req := Request{APIKey: strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")}
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	s.requests = append(s.requests, req)
	number := len(s.requests)
	s.mu.Unlock()

	reply := s.script(req)
	if reply.Status != 0 {
		http.Error(w, `{"error":{"message":"scripted failure"}}`, reply.Status)
		return
	}
	delta, finish := `"content":`+quote(reply.Text), "stop"
	if reply.Exec != "" {
		reply.Call = Call{"exec", `{"command":` + quote(reply.Exec) + `}`}
	}
	if reply.Call.Tool != "" {
		delta, finish = fmt.Sprintf(`"tool_calls":[{"index":0,"id":"call%d","type":"function","function":{"name":%s,"arguments":%s}}]`,
			number, quote(reply.Call.Tool), quote(reply.Call.Arguments)), "tool_calls"
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, stream, delta, finish)
}

const stream = `data: {"choices":[{"index":0,"delta":{"role":"assistant",%s},"finish_reason":%q}]}

data: {"choices":[],"usage":{"prompt_tokens":100,"completion_tokens":7,"total_tokens":107}}

data: [DONE]

`

func quote(s string) string {
	quoted, _ := json.Marshal(s) // a string always encodes
	return string(quoted)
}
