// Package chat stands in for the calls with which a bot posts on Slack and on Telegram.
package chat

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"unicode/utf16"
)

// The only tokens that the server takes, and the chats that it starts with.
const (
	SlackToken    = "xoxb-1000-stand-in"
	TelegramToken = "1000:stand-in_token"
	SlackChannel  = "#agents"
	TelegramChat  = "12345"
)

// Server is both services, on loopback.
type Server struct {
	*httptest.Server

	mu                  sync.Mutex
	messages            map[string][]string // by chat
	moved               map[string]int64
	refusals, retryWait int
}

// Start returns a server whose chats are empty.
func Start() *Server {
	s := &Server{messages: map[string][]string{SlackChannel: nil, TelegramChat: nil}, moved: map[string]int64{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /api/chat.postMessage", s.handle(s.slack))
	mux.HandleFunc("POST /{bot}/sendMessage", s.handle(s.telegram))
	s.Server = httptest.NewServer(mux)
	return s
}

// Env has the variables that point a controller at the server.
func (s *Server) Env() map[string]string {
	return map[string]string{
		"CLAWUP_SLACK_API_URL": s.URL + "/api", "CLAWUP_SLACK_TOKEN": SlackToken,
		"CLAWUP_TELEGRAM_API_URL": s.URL, "CLAWUP_TELEGRAM_TOKEN": TelegramToken,
	}
}

// Messages returns what a chat has received, as it was sent.
func (s *Server) Messages(chat string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.messages[chat])
}

// Limit answers the next calls with 429, and a wait in seconds.
func (s *Server) Limit(calls, wait int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusals, s.retryWait = calls, wait
}

// Migrate turns a Telegram group into a supergroup with a new id.
func (s *Server) Migrate(chat string, to int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.moved[chat], s.messages[strconv.FormatInt(to, 10)] = to, nil
}

type message struct {
	Channel string `json:"channel"`
	Chat    string `json:"chat_id"`
	Text    string `json:"text"`
}

type answer map[string]any

func (s *Server) handle(serve func(http.ResponseWriter, *http.Request, message) answer) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var m message
		if err := json.NewDecoder(r.Body).Decode(&m); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		_ = json.NewEncoder(w).Encode(serve(w, r, m))
	}
}

// slack gives every refusal but a rate limit the status 200.
func (s *Server) slack(w http.ResponseWriter, r *http.Request, m message) answer {
	refuse := func(why string) answer { return answer{"ok": false, "error": why} }
	switch _, exists := s.messages[m.Channel]; {
	case r.Header.Get("Authorization") != "Bearer "+SlackToken:
		return refuse("invalid_auth")
	case s.refusals > 0:
		s.refusals--
		w.Header().Set("Retry-After", strconv.Itoa(s.retryWait))
		w.WriteHeader(http.StatusTooManyRequests)
		return refuse("ratelimited")
	case !exists:
		return refuse("channel_not_found")
	case m.Text == "":
		return refuse("no_text")
	}
	text := []rune(m.Text)
	s.messages[m.Channel] = append(s.messages[m.Channel], string(text[:min(len(text), 40_000)]))
	return answer{"ok": true}
}

func (s *Server) telegram(w http.ResponseWriter, r *http.Request, m message) answer {
	refuse := func(code int, why string, parameters answer) answer {
		w.WriteHeader(code)
		return answer{"ok": false, "error_code": code, "description": why, "parameters": parameters}
	}
	switch _, exists := s.messages[m.Chat]; {
	case r.PathValue("bot") != "bot"+TelegramToken:
		return refuse(http.StatusUnauthorized, "Unauthorized", nil)
	case s.refusals > 0:
		s.refusals--
		return refuse(http.StatusTooManyRequests, "Too Many Requests", answer{"retry_after": s.retryWait})
	case !exists:
		return refuse(http.StatusBadRequest, "Bad Request: chat not found", nil)
	case s.moved[m.Chat] != 0:
		return refuse(http.StatusBadRequest, "Bad Request: group chat was upgraded to a supergroup chat", answer{"migrate_to_chat_id": s.moved[m.Chat]})
	case m.Text == "":
		return refuse(http.StatusBadRequest, "Bad Request: message text is empty", nil)
	case len(utf16.Encode([]rune(m.Text))) > 4096:
		return refuse(http.StatusBadRequest, "Bad Request: message is too long", nil)
	}
	s.messages[m.Chat] = append(s.messages[m.Chat], m.Text)
	return answer{"ok": true, "result": answer{"message_id": len(s.messages[m.Chat])}}
}
