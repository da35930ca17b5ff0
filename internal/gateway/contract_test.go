package gateway_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/google/renameio/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fake/model"
	"github.com/clawup/clawup/internal/gateway"
)

const token = "token-for-tests-0001"

// rig is the files and address of a gateway under test.
type rig struct {
	home, address, modelURL string
}

func (r rig) configPath() string  { return filepath.Join(r.home, "openclaw.json") }
func (r rig) secretsPath() string { return filepath.Join(r.home, "secrets.json") }

func (r rig) dial(ctx context.Context) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", r.address)
}

// writeConfig writes the test config, with each pair of edits replaced in it.
func (r rig) writeConfig(t *testing.T, edits ...string) {
	t.Helper()
	template, err := os.ReadFile("testdata/openclaw.json")
	require.NoError(t, err)
	_, port, _ := strings.Cut(r.address, ":")
	config := strings.NewReplacer(append(edits, `"$PORT"`, port, "$HOME", r.home, "$MODEL", r.modelURL)...).Replace(string(template))
	require.NoError(t, renameio.WriteFile(r.configPath(), []byte(config), 0o600))
}

func (r rig) writeSecrets(t *testing.T, secrets string) {
	t.Helper()
	require.NoError(t, renameio.WriteFile(r.secretsPath(), []byte(secrets), 0o600))
}

func secretsWith(token string) string { return `{"gatewayToken":"` + token + `","modelKey":"key-1"}` }

func (r rig) connect(t *testing.T) *gateway.Client {
	t.Helper()
	c, err := gateway.Connect(t.Context(), r.dial, token)
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

var longAnswer = strings.Repeat("wörd ", 10_000) + "end"

// script is how agents answer in the contract. Two turns meet at the gate, which orders their answers.
func script(gate chan struct{}) func(task string) model.Reply {
	return func(task string) model.Reply {
		switch {
		case strings.Contains(task, "say-much"):
			return model.Reply{Text: longAnswer}
		case strings.Contains(task, "say-late"):
			gate <- struct{}{}
			<-gate
			return model.Reply{Text: "late"}
		case strings.Contains(task, "say-nothing"):
			return model.Reply{Status: http.StatusBadRequest}
		}
		return model.Reply{Text: "hello"}
	}
}

// runContract holds for the real gateway and for the stand-in. It ends with the first token revoked.
func runContract(t *testing.T, r rig, gate chan struct{}) {
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	defer cancel()
	require.NoError(t, gateway.Ready(ctx, r.dial))
	c := r.connect(t)
	assert.Regexp(t, `^\d{4}\.`, c.Version)
	assert.NotEmpty(t, c.BootID)

	t.Run("handshake", func(t *testing.T) { checkHandshake(ctx, t, r) })
	t.Run("jobs", func(t *testing.T) { checkJobs(ctx, t, c) })
	t.Run("write limit", func(t *testing.T) { checkWriteLimit(ctx, t, r.connect(t)) })
	t.Run("ask", func(t *testing.T) { checkAsk(ctx, t, c, gate) })
	t.Run("recall", func(t *testing.T) { checkRecall(ctx, t, c) })
	t.Run("usage", func(t *testing.T) { checkUsage(ctx, t, r.connect(t)) })
	t.Run("reload", func(t *testing.T) { checkReload(ctx, t, r, c) })
	t.Run("secrets", func(t *testing.T) { checkSecrets(ctx, t, r, c) })
}

func checkHandshake(ctx context.Context, t *testing.T, r rig) {
	_, err := gateway.Connect(ctx, r.dial, "not-the-right-token")
	require.True(t, gateway.HasCode(err, gateway.CodeTokenMismatch), err)
	assert.False(t, gateway.Retryable(err))
	assert.NotContains(t, err.Error(), "not-the-right-token")

	viaBrowser := func(ctx context.Context) (net.Conn, error) {
		conn, err := r.dial(ctx)
		return originConn{conn}, err
	}
	_, err = gateway.Connect(ctx, viaBrowser, token)
	require.ErrorContains(t, err, "did not grant operator.admin")

	conn, _, err := websocket.Dial(ctx, "ws://"+r.address, nil) //nolint:bodyclose // Dial owns the body
	require.NoError(t, err)
	defer conn.CloseNow() //nolint:errcheck // the gateway has closed it
	var reply struct{ Error gateway.Error }
	require.NoError(t, wsjson.Read(ctx, conn, &reply), "the challenge")
	require.NoError(t, conn.Write(ctx, websocket.MessageText, []byte(`{"type":"req","id":"1","method":"connect","params":{
		"minProtocol":99,"maxProtocol":99,"role":"operator","auth":{"token":"`+token+`"},
		"client":{"id":"gateway-client","version":"1","platform":"linux","mode":"backend"}}}`)))
	require.NoError(t, wsjson.Read(ctx, conn, &reply))
	assert.Equal(t, gateway.CodeProtocolMismatch, reply.Error.Details.Code)
}

// originConn adds an Origin header to the upgrade request, as a proxy might.
type originConn struct{ net.Conn }

func (c originConn) Write(p []byte) (int, error) {
	_, err := c.Conn.Write([]byte(strings.Replace(string(p), "\r\nHost:", "\r\nOrigin: http://127.0.0.1\r\nHost:", 1)))
	return len(p), err
}

func checkJobs(ctx context.Context, t *testing.T, c *gateway.Client) {
	sync := func(want ...gateway.Job) bool {
		t.Helper()
		changed, err := c.SyncJobs(ctx, "clawup:", want)
		require.NoError(t, err)
		return changed
	}
	stored := func(prefix string) (jobs []gateway.Job) {
		t.Helper()
		all, err := c.Jobs(ctx)
		require.NoError(t, err)
		for _, j := range all {
			if strings.HasPrefix(j.Key, prefix) {
				jobs = append(jobs, j.Job)
			}
		}
		return jobs
	}
	const leapDay = "7 3 29 2 *"
	own := gateway.Job{Key: "mine", Agent: "eng", Cron: leapDay, Message: "the agent's own"}
	require.NoError(t, c.AddJob(ctx, own))
	standup := gateway.Job{Key: "clawup:standup", Agent: "pm", Cron: leapDay, Timezone: "Europe/Berlin", Message: "\uFEFF look\n\naround\n"}
	assert.True(t, sync(standup))
	assert.False(t, sync(standup), "the gateway trims the message, and that is no change")

	standup.Message, standup.Timezone = "look again", ""
	assert.True(t, sync(standup))
	assert.Equal(t, []gateway.Job{standup}, stored("clawup:"))
	standup.Agent = "eng"
	assert.True(t, sync(standup))
	assert.Equal(t, []gateway.Job{standup}, stored("clawup:"))

	gateway.SetJobsPerPage(t, 5)
	var many []gateway.Job
	for i := range 12 {
		many = append(many, gateway.Job{Key: fmt.Sprint("clawup:", i), Agent: "pm", Cron: leapDay, Message: "m"})
	}
	assert.True(t, sync(many...))
	assert.ElementsMatch(t, many, stored("clawup:"))
	assert.False(t, sync(many...))
	assert.True(t, sync())
	assert.Empty(t, stored("clawup:"))
	assert.Equal(t, []gateway.Job{own}, stored("mine"))
	assert.Len(t, stored("heartbeat:"), 2)

	require.NoError(t, c.RemoveJob(ctx, "gone-already"))
	err := c.AddJob(ctx, gateway.Job{Key: "clawup:x", Agent: "pm", Cron: "often", Message: "m"})
	assert.True(t, gateway.HasCode(err, gateway.CodeInvalidRequest), err)
	err = c.AddJob(ctx, gateway.Job{Key: "clawup:x", Agent: "ghost", Cron: leapDay, Message: "m"})
	assert.True(t, gateway.HasCode(err, gateway.CodeUnavailable), err)
	assert.False(t, gateway.Retryable(err))
}

func checkWriteLimit(ctx context.Context, t *testing.T, c *gateway.Client) {
	for range 30 {
		require.NoError(t, c.RemoveJob(ctx, "gone-already"))
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	err := c.RemoveJob(ctx, "gone-already")
	require.ErrorContains(t, err, "rate limit exceeded for cron.remove")
	assert.True(t, gateway.Retryable(err))
}

func checkAsk(ctx context.Context, t *testing.T, c *gateway.Client, gate chan struct{}) {
	late := make(chan string, 1)
	go func() {
		answer, err := c.Ask(ctx, "pm", "slow", "say-late")
		assert.NoError(t, err)
		late <- answer
	}()
	select {
	case <-gate:
	case <-late:
		t.Fatal("the first turn never reached the model")
	}
	answer, err := c.Ask(ctx, "eng", "quick", "say-much")
	close(gate)
	require.NoError(t, err)
	assert.Equal(t, longAnswer, answer)
	assert.Equal(t, "late", <-late)

	_, err = c.Ask(ctx, "eng", "failing", "say-nothing")
	assert.True(t, gateway.HasCode(err, gateway.CodeUnavailable), err)
	assert.False(t, gateway.Retryable(err))
	_, err = c.Ask(ctx, "ghost", "main", "hi")
	assert.ErrorContains(t, err, "unknown agent")
}

func checkReload(ctx context.Context, t *testing.T, r rig, c *gateway.Client) {
	heartbeats := func() map[string]bool {
		t.Helper()
		health, err := c.Health(ctx)
		require.NoError(t, err)
		assert.True(t, health.OK)
		assert.Contains(t, health.Plugins.Loaded, "memory-core")
		assert.Empty(t, health.Plugins.Errors)
		agents := map[string]bool{}
		for _, a := range health.Agents {
			agents[a.ID] = a.Heartbeat.Enabled
		}
		return agents
	}
	first, err := c.Config(ctx)
	require.NoError(t, err)
	require.True(t, first.Live())
	assert.Equal(t, map[string]bool{"eng": false, "pm": false}, heartbeats())

	added := []string{`"entries": {"pm"`, `"entries": {"qa": {"workspace": "$HOME/qa", "heartbeat": {"every": "240h"}}, "pm"`}
	added[1] = strings.ReplaceAll(added[1], "$HOME", r.home)
	r.writeConfig(t, added...)
	second, err := c.WaitLive(ctx, first)
	require.NoError(t, err)
	assert.NotEqual(t, first.AppliedHash, second.AppliedHash)
	assert.Equal(t, map[string]bool{"eng": false, "pm": false, "qa": true}, heartbeats())

	r.writeConfig(t, `"ownership"`, `"list": [], "ownership"`)
	rejected, err := c.WaitLive(ctx, second)
	invalid, ok := errors.AsType[*gateway.ConfigError](err)
	require.True(t, ok, err)
	assert.EqualError(t, invalid, `the gateway rejected its config: agents: Unrecognized key: "list"`)
	assert.Equal(t, second.AppliedHash, rejected.AppliedHash)
	require.NoError(t, gateway.Ready(ctx, r.dial))

	r.writeConfig(t, added...)
	restored, err := c.WaitLive(ctx, rejected)
	require.NoError(t, err, "a rollback is live though the applied config never moved")
	assert.Equal(t, second.AppliedHash, restored.AppliedHash)

	r.writeConfig(t, append(added, "\n", "\n\n")...)
	_, err = c.WaitLive(ctx, restored)
	require.NoError(t, err, "so is a change of layout")
}

func checkSecrets(ctx context.Context, t *testing.T, r rig, c *gateway.Client) {
	r.writeSecrets(t, `{"gatewayToken":"`+token+`"}`)
	warnings, err := c.ReloadSecrets(ctx)
	require.NoError(t, err)
	assert.Equal(t, 1, warnings)

	r.writeSecrets(t, "{")
	_, err = c.ReloadSecrets(ctx)
	assert.True(t, gateway.HasCode(err, gateway.CodeUnavailable), err)

	r.writeSecrets(t, secretsWith("token-for-tests-0002"))
	r.connect(t) // the file is not watched
	warnings, err = c.ReloadSecrets(ctx)
	require.NoError(t, err)
	assert.Zero(t, warnings)
	_, err = c.Config(ctx)
	assert.True(t, gateway.Retryable(err), err)
	fresh, err := gateway.Connect(ctx, r.dial, "token-for-tests-0002")
	require.NoError(t, err)
	fresh.Close()
}
