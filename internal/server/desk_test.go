package server_test

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
	fake "github.com/clawup/clawup/internal/fake/github"
	fakelinear "github.com/clawup/clawup/internal/fake/linear"
	"github.com/clawup/clawup/internal/fake/shop"
	faketrello "github.com/clawup/clawup/internal/fake/trello"
	"github.com/clawup/clawup/internal/flow/gitops"
	"github.com/clawup/clawup/internal/server"
)

const (
	hookSecret = "the board's signing secret"
	forPM      = "agent:pm"
	// With this, only a webhook, a push or a start leads to a look at the board.
	seldom = "poll: 6h"
)

// desk is an App whose agents share one host, with a stand-in for each task system.
type desk struct {
	*app
	gateway *fakegateway.Server
	issues  *fake.Issues
	linear  *fakelinear.Server
	trello  *faketrello.Server
	agents  string

	dials        atomic.Int64
	beforeLinear atomic.Pointer[func(*http.Request)] // sees each call first
}

func newDesk(t testing.TB, agents int) *desk {
	d := &desk{linear: fakelinear.Start(), trello: faketrello.Start("To Do", "Done"), agents: "agents:\n  - {name: pm, identity: ./pm, host: studio}\n"}
	t.Cleanup(d.linear.Close)
	t.Cleanup(d.trello.Close)
	slowLinear := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // only then does the server notice a client that has gone
		r.Body = io.NopCloser(bytes.NewReader(body))
		if before := d.beforeLinear.Load(); before != nil {
			(*before)(r)
		}
		d.linear.Config.Handler.ServeHTTP(w, r)
	}))
	t.Cleanup(slowLinear.Close)
	for i := 1; i < agents; i++ {
		d.agents += fmt.Sprintf("  - {name: pm-%d, identity: ./pm, host: studio}\n", i)
	}
	d.app = newApp(t, private, filesOf(t, fakefleet.Repo{"pm/identity.yaml": fakefleet.Identity("pm"), "pm/SOUL.md": "Be brief.\n"})).withCloud()
	d.issues = d.github.ServeTickets()
	secrets := map[string]string{
		"ANTHROPIC_API_KEY": "a key for the model", "LINEAR_API_KEY": d.linear.AddUser("ada"), "LINEAR_WEBHOOK_SECRET": hookSecret,
		"TRELLO_API_KEY": faketrello.Key, "TRELLO_TOKEN": d.trello.AddMember("ada", "admin"), "TRELLO_API_SECRET": hookSecret,
	}
	c := &d.config.Controller
	c.Fallback = func(name string) (string, error) { return secrets[name], nil }
	c.Getenv = func(name string) string {
		return map[string]string{"LINEAR_API_URL": slowLinear.URL, "TRELLO_API_URL": d.trello.URL}[name]
	}
	c.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		d.dials.Add(1)
		return d.cloud.Dial(ctx, network, address)
	}
	return d
}

// use deploys the fleet with these tasks.
func (d *desk) use(tasks string) {
	d.t.Helper()
	d.repo.Commit("main", "Choose a board", file("clawup.yaml", fakefleet.Header+d.agents+"tasks: {"+tasks+"}\n"))
	check := d.check(d.repo.Tip("main"), gitops.ApplyCheck)
	require.Equal(d.t, "success", check.Conclusion, check.Summary)
	if d.gateway == nil {
		d.gateway = d.cloud.Host(shop.Host).Gateway
		d.gateway.Answer(shop.Acknowledge)
	}
}

// worked settles, and counts the turns that were about a ticket.
func (d *desk) worked(title string) (turns int) {
	d.t.Helper()
	d.settle()
	return d.turnsOn(title)
}

func (d *desk) turnsOn(title string) (turns int) {
	for _, turn := range d.gateway.Turns() {
		if strings.Contains(turn.Message, title) {
			turns++
		}
	}
	return turns
}

func (d *desk) post(path, body string, header ...string) int {
	request, err := http.NewRequest(http.MethodPost, d.url+path, strings.NewReader(body))
	require.NoError(d.t, err)
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	resp, err := http.DefaultClient.Do(request)
	require.NoError(d.t, err)
	resp.Body.Close()
	return resp.StatusCode
}

func (d *desk) fromLinear(path, secret, ticket string) int {
	body := fmt.Sprintf(`{"type": "Issue", "webhookTimestamp": %d, "data": {"id": %q}}`, time.Now().UnixMilli(), ticket)
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	return d.post(path, body, "Linear-Signature", fmt.Sprintf("%x", mac.Sum(nil)), "Linear-Delivery", "about "+ticket)
}

func (d *desk) fromTrello(secret, card string) int {
	body := fmt.Sprintf(`{"action": {"id": "about %s", "data": {"card": {"id": %[1]q}}}}`, card)
	mac := hmac.New(sha1.New, []byte(secret))
	mac.Write([]byte(body + d.url + server.TrelloPath))
	return d.post(server.TrelloPath, body, "X-Trello-Webhook", base64.StdEncoding.EncodeToString(mac.Sum(nil)))
}

// stallLinear holds the first call that cause leads to, until release is called or the caller gives up.
func (d *desk) stallLinear(cause func()) (release func()) {
	stalled, released := make(chan struct{}), make(chan struct{})
	d.beforeLinear.Store(new(func(r *http.Request) {
		if d.beforeLinear.Swap(nil) != nil {
			close(stalled)
			select {
			case <-released:
			case <-r.Context().Done():
			}
		}
	}))
	cause()
	d.await(stalled)
	return func() { close(released) }
}

// assertCallsNobody is for requests that must be dropped.
func (d *desk) assertCallsNobody(do func()) {
	d.t.Helper()
	count := func() []int {
		d.settle()
		return []int{len(d.github.Calls()), len(d.linear.Requests()), len(d.trello.Calls()), d.done("route")}
	}
	before := count()
	do()
	assert.Equal(d.t, before, count())
}
