// Package gateway speaks the RPC of an OpenClaw gateway.
package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

const (
	protocol      = 4
	adminScope    = "operator.admin"
	maxFrameBytes = 25 << 20
)

// Client is one connection. It is safe for concurrent use, and each call lasts as long as its context allows.
type Client struct {
	Version string // of OpenClaw
	BootID  string // changes when the gateway restarts

	conn       *websocket.Conn
	challenged chan struct{}
	ended      chan struct{}
	cause      error // why the connection ended; set before ended is closed

	mu      sync.Mutex
	lastID  int
	pending map[string]chan frame
}

type request struct {
	Type   string `json:"type"`
	ID     string `json:"id"`
	Method string `json:"method"`
	Params any    `json:"params"`
}

type frame struct {
	Type    string          `json:"type"`
	Event   string          `json:"event"`
	ID      string          `json:"id"`
	OK      bool            `json:"ok"`
	Payload json.RawMessage `json:"payload"`
	Error   Error           `json:"error"`
}

// Connect logs in as an operator, with the first of the tokens that the gateway takes. ctx bounds only the handshake.
func Connect(ctx context.Context, dial DialFunc, tokens ...string) (*Client, error) {
	client, err := connect(ctx, dial, tokens[0])
	if len(tokens) > 1 && HasCode(err, CodeTokenMismatch) {
		return Connect(ctx, dial, tokens[1:]...)
	}
	return client, err
}

func connect(ctx context.Context, dial DialFunc, token string) (*Client, error) {
	conn, _, err := websocket.Dial(ctx, baseURL, &websocket.DialOptions{HTTPClient: dial.httpClient()}) //nolint:bodyclose // Dial owns the body
	if err != nil {
		return nil, unreachable(ctx, err)
	}
	conn.SetReadLimit(maxFrameBytes)
	c := &Client{conn: conn, challenged: make(chan struct{}), ended: make(chan struct{}), pending: map[string]chan frame{}}
	go c.read()
	if err := c.handshake(ctx, token); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close drops the connection and fails the calls under way. Runs that they started go on.
func (c *Client) Close() {
	_ = c.conn.CloseNow() // fails only if the connection has ended already
	<-c.ended
}

type connectParams struct {
	MinProtocol int        `json:"minProtocol"`
	MaxProtocol int        `json:"maxProtocol"`
	Client      clientInfo `json:"client"`
	Role        string     `json:"role"`
	Scopes      []string   `json:"scopes"`
	Auth        struct {
		Token string `json:"token"`
	} `json:"auth"`
}

type clientInfo struct {
	ID       string `json:"id"`
	Version  string `json:"version"`
	Platform string `json:"platform"`
	Mode     string `json:"mode"`
}

func (c *Client) handshake(ctx context.Context, token string) error {
	select {
	case <-c.challenged:
	case <-c.ended:
		return unreachable(ctx, c.cause)
	case <-ctx.Done():
		return fmt.Errorf("waiting for the gateway's greeting: %w", ctx.Err())
	}
	params := connectParams{
		MinProtocol: protocol, MaxProtocol: protocol, Role: "operator", Scopes: []string{adminScope},
		// Only this id and mode are let in from loopback without pairing a device.
		Client: clientInfo{ID: "gateway-client", Mode: "backend", Version: "clawup", Platform: "linux"},
	}
	params.Auth.Token = token
	var hello struct {
		Server struct {
			Version string `json:"version"`
			BootID  string `json:"bootId"`
		} `json:"server"`
		Auth struct {
			Scopes []string `json:"scopes"`
		} `json:"auth"`
	}
	if err := c.call(ctx, "connect", params, &hello); HasCode(err, CodeProtocolMismatch) {
		return fmt.Errorf("%w: clawup speaks protocol %d, and this OpenClaw does not: upgrade clawup, or change openclawVersion", err, protocol)
	} else if err != nil {
		return err
	}
	// The gateway lets in a client that it distrusts, and then refuses each of its calls.
	if !slices.Contains(hello.Auth.Scopes, adminScope) {
		return errors.New("the gateway took the token but did not grant " + adminScope + ": reach it on its loopback port, with no proxy between")
	}
	c.Version, c.BootID = hello.Server.Version, hello.Server.BootID
	return nil
}

// read runs for the life of the connection, which also keeps pings answered.
func (c *Client) read() {
	defer close(c.ended)
	defer c.conn.CloseNow() //nolint:errcheck // the cause of the end is already known
	challenge := sync.OnceFunc(func() { close(c.challenged) })
	for {
		var f frame
		if c.cause = wsjson.Read(context.Background(), c.conn, &f); c.cause != nil {
			if errors.Is(c.cause, websocket.ErrMessageTooBig) {
				c.cause = fmt.Errorf("it sent a message of over %d MiB", maxFrameBytes>>20)
			}
			return
		}
		switch {
		case f.Type == "res":
			c.mu.Lock()
			select {
			case c.pending[f.ID] <- f:
			default: // its caller has gone
			}
			c.mu.Unlock()
		case f.Event == "connect.challenge":
			challenge()
		}
	}
}

func (c *Client) call(ctx context.Context, method string, params, result any) error {
	return c.callUntil(ctx, method, params, result, func() bool { return true })
}

// callUntil decodes each reply to one request into result, until final says that it was the last.
func (c *Client) callUntil(ctx context.Context, method string, params, result any, final func() bool) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("gateway call %s: %w", method, err)
		}
	}()
	if err := ctx.Err(); err != nil {
		return err // a write under an ended context would close the connection for the other callers too
	}
	replies := make(chan frame, 2) // no method answers more than twice
	c.mu.Lock()
	c.lastID++
	id := strconv.Itoa(c.lastID)
	c.pending[id] = replies
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.pending, id)
	}()

	if err := wsjson.Write(ctx, c.conn, request{"req", id, method, params}); err != nil {
		return unreachable(ctx, err)
	}
	for {
		reply, err := c.next(ctx, replies)
		if err != nil {
			return err
		}
		if !reply.OK {
			return &reply.Error
		}
		if err := json.Unmarshal(reply.Payload, result); err != nil {
			return fmt.Errorf("reading the reply: %w", err)
		}
		if final() {
			return nil
		}
	}
}

func (c *Client) next(ctx context.Context, replies <-chan frame) (frame, error) {
	select {
	case reply := <-replies:
		return reply, nil
	case <-ctx.Done():
		return frame{}, ctx.Err()
	case <-c.ended:
		if len(replies) > 0 { // the gateway answers and then hangs up, as for a bad token
			return <-replies, nil
		}
		return frame{}, unreachable(ctx, c.cause)
	}
}
