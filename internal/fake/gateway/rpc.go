package gateway

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

const loginMethod = "connect"

// object is a reply. Replies share no types with the client, so that the two cannot agree on a wrong name.
type object = map[string]any

type refusal struct {
	RetryAfterMs int64  `json:"retryAfterMs,omitempty"`
	Retryable    bool   `json:"retryable,omitempty"`
	Code         string `json:"code"`
	Message      string `json:"message"`
	Details      struct {
		Code string `json:"code,omitempty"`
	} `json:"details"`
}

func refuse(code, detail, message string) *refusal {
	r := &refusal{Code: code, Message: message}
	r.Details.Code = detail
	return r
}

func invalid(message string) *refusal { return refuse("INVALID_REQUEST", "", message) }

func encode(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

type request struct {
	Type, ID, Method string
	Params           json.RawMessage
}

// handle calls a method with its params, of which it must know every one.
func handle[P any](req request, method func(P) (object, *refusal)) (object, *refusal) {
	var params P
	decoder := json.NewDecoder(bytes.NewReader(req.Params))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&params); err != nil {
		return nil, invalid(fmt.Sprintf("invalid %s params: %v", req.Method, err))
	}
	return method(params)
}

// session is one client's connection.
type session struct {
	*Server
	conn      *websocket.Conn
	hasOrigin bool
	loginWith string
	admin     bool
	windows   map[string]window
}

// window counts the calls of one method.
type window struct {
	ends  time.Time
	calls int
}

// limited is handle for a method that the gateway rations.
func limited[P any](c *session, req request, method func(P) (object, *refusal)) (object, *refusal) {
	w := c.windows[req.Method]
	if !time.Now().Before(w.ends) {
		w = window{ends: time.Now().Add(cmp.Or(c.opts.WriteWindow, time.Minute))}
	}
	w.calls++
	c.windows[req.Method] = w
	if w.calls > 30 {
		return nil, &refusal{
			Code: "UNAVAILABLE", Message: "rate limit exceeded for " + req.Method,
			Retryable: true, RetryAfterMs: max(0, time.Until(w.ends).Milliseconds()) + 1,
		}
	}
	return handle(req, method)
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	conn.SetReadLimit(25 << 20)
	c := &session{Server: s, conn: conn, windows: map[string]window{}, hasOrigin: r.Header.Get("Origin") != ""}
	_ = conn.Close(c.serve(r.Context())) // the peer may be gone
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, conn)
}

func (c *session) serve(ctx context.Context) (websocket.StatusCode, string) {
	c.send(object{"type": "event", "event": "connect.challenge", "payload": object{"nonce": rand.Text()}})
	for {
		var req request
		if err := wsjson.Read(ctx, c.conn, &req); err != nil || req.Type != "req" {
			return websocket.StatusPolicyViolation, "invalid frame"
		}
		c.mu.Lock()
		c.watch()
		payload, run, failure := c.dispatch(req)
		token := c.token
		c.mu.Unlock()

		c.reply(req.ID, payload, failure)
		switch {
		case failure != nil && failure.Details.Code == "PROTOCOL_MISMATCH":
			return websocket.StatusProtocolError, failure.Message
		case c.loginWith == "":
			return websocket.StatusPolicyViolation, "unauthorized"
		case c.loginWith != token:
			return 4001, "gateway auth changed"
		case run != nil:
			go run()
		}
	}
}

// dispatch answers a request. If a second reply is due, run sends it.
func (c *session) dispatch(req request) (payload object, run func(), failure *refusal) {
	switch {
	case c.bootID == "" || c.loginWith != "" && !c.conns[c.conn]:
		c.loginWith = ""
		return nil, nil, &refusal{Code: "UNAVAILABLE", Message: "gateway restarting", Retryable: true}
	case c.loginWith == "" && req.Method != loginMethod:
		failure = invalid("invalid handshake: first request must be connect")
	case c.loginWith == "":
		payload, failure = handle(req, c.connect)
	case !c.admin:
		failure = refuse("FORBIDDEN", "MISSING_SCOPE", "missing scope: operator.admin")
	case req.Method == "health":
		payload, failure = handle(req, c.health)
	case req.Method == "config.get":
		payload, failure = handle(req, c.configGet)
	case req.Method == "secrets.reload":
		payload, failure = handle(req, c.secretsReload)
	case req.Method == "cron.list":
		payload, failure = handle(req, c.cronList)
	case req.Method == "cron.add":
		payload, failure = limited(c, req, c.cronAdd)
	case req.Method == "cron.remove":
		payload, failure = limited(c, req, c.cronRemove)
	case req.Method == "cron.update":
		payload, failure = limited(c, req, c.cronUpdate)
	case req.Method == "channels.start" || req.Method == "channels.stop":
		payload, failure = handle(req, c.switchChat(req.Method == "channels.start"))
	case req.Method == "usage.cost":
		payload, failure = handle(req, c.usageCost)
	case req.Method == "cron.run":
		payload, failure = handle(req, c.cronRun)
	case req.Method == "cron.runs":
		payload, failure = handle(req, c.cronRuns)
	case req.Method == "agent":
		payload, failure = handle(req, func(p agentParams) (first object, failure *refusal) {
			first, run, failure = c.agent(req.ID, p)
			return first, failure
		})
	case req.Method == "chat.history":
		payload, failure = handle(req, c.chatHistory)
	case req.Method == "chat.abort":
		payload, failure = handle(req, c.chatAbort)
	case req.Method == "sessions.abort":
		payload, failure = handle(req, c.sessionsAbort)
	case req.Method == "sessions.delete":
		payload, failure = handle(req, c.sessionsDelete)
	case req.Method == "tasks.list":
		payload, failure = handle(req, c.tasksList)
	case req.Method == "tasks.cancel":
		payload, failure = handle(req, c.tasksCancel)
	default:
		failure = invalid("unknown method: " + req.Method)
	}
	return payload, run, failure
}

func (c *session) reply(id string, payload object, failure *refusal) {
	if failure != nil {
		c.send(object{"type": "res", "id": id, "ok": false, "error": failure})
		return
	}
	c.send(object{"type": "res", "id": id, "ok": true, "payload": payload})
}

func (c *session) send(frame object) {
	_ = c.conn.Write(context.Background(), websocket.MessageText, encode(frame)) // the next read fails too
}

type connectParams struct {
	MinProtocol, MaxProtocol int
	Client                   struct{ ID, Version, Platform, Mode string }
	Role                     string
	Scopes                   []string
	Auth                     struct{ Token string }
}

func (c *session) connect(p connectParams) (object, *refusal) {
	switch {
	case p.Client.ID != "gateway-client" || p.Client.Mode != "backend" || p.Client.Version == "" || p.Client.Platform == "" || p.Role != "operator":
		return nil, invalid("invalid connect params: at /client")
	case p.MinProtocol > 4 || p.MaxProtocol < 4:
		return nil, refuse("INVALID_REQUEST", "PROTOCOL_MISMATCH", "protocol mismatch")
	case p.Auth.Token != c.token:
		return nil, refuse("INVALID_REQUEST", "AUTH_TOKEN_MISMATCH", "unauthorized: gateway token mismatch")
	}
	if c.hasOrigin {
		p.Scopes = nil
	}
	c.loginWith, c.admin, c.conns[c.conn] = c.token, slices.Contains(p.Scopes, "operator.admin"), true
	return object{
		"type": "hello-ok", "protocol": 4,
		"server": object{"version": Version, "bootId": c.bootID},
		"auth":   object{"role": p.Role, "scopes": p.Scopes},
	}, nil
}
