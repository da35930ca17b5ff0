package tailnet_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"tailscale.com/client/tailscale/v2"

	faketailscale "github.com/clawup/clawup/internal/fake/tailscale"
	"github.com/clawup/clawup/internal/tailnet"
)

func options(fake *faketailscale.Tailnet) tailnet.Options {
	return tailnet.Options{
		Credential: tailnet.Credential{ClientID: fake.ClientID, ClientSecret: fake.ClientSecret},
		Tag:        "tag:clawup", APIURL: fake.URL, ControlURL: fake.URL,
	}
}

func open(t *testing.T, o tailnet.Options) *tailnet.Network {
	network, err := tailnet.New(o)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, network.Close()) })
	return network
}

// greeter is a node whose port 22 says hello.
func greeter(t *testing.T, fake *faketailscale.Tailnet) string {
	var request tailscale.CreateKeyRequest
	request.Capabilities.Devices.Create.Tags, request.Capabilities.Devices.Create.Preauthorized = []string{"tag:clawup"}, true
	base, err := url.Parse(fake.URL)
	require.NoError(t, err)
	key, err := (&tailscale.Client{BaseURL: base, APIKey: fake.APIKey}).Keys().CreateAuthKey(t.Context(), request)
	require.NoError(t, err)
	_, err = fake.Up(fake.URL, "greeter", key.Key, func(conn net.Conn) {
		_, _ = io.WriteString(conn, "hello")
		conn.Close()
	})
	require.NoError(t, err)
	_, err = fake.Up(fake.URL, "second", key.Key, nil)
	require.ErrorContains(t, err, "invalid key", "a key lets in one device")
	return fake.Devices()[0].NodeID
}

func greet(t *testing.T, network *tailnet.Network, node string) error {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	conn, err := network.Dial(ctx, node)
	if err != nil {
		return err
	}
	defer conn.Close()
	said, err := io.ReadAll(conn)
	assert.Equal(t, "hello", string(said))
	return err
}

func TestDial_TheControllerIsAMemberFromTheFirstDialUntilClose(t *testing.T) {
	fake := faketailscale.Start(t)
	node := greeter(t, fake)
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	network := open(t, options(fake))
	require.Len(t, fake.Devices(), 1)

	var dials errgroup.Group
	for range 8 {
		dials.Go(func() error { return greet(t, network, node) })
	}
	require.NoError(t, dials.Wait())
	require.Len(t, fake.Devices(), 2)
	first := fake.Devices()[1]
	assert.True(t, first.Ephemeral)
	assert.Equal(t, []string{"tag:clawup"}, first.Tags)

	// The tailnet forgets an ephemeral device that is offline for long.
	fake.RemoveDevice(first.NodeID)
	require.ErrorContains(t, greet(t, network, "nGone"), "no longer on the tailnet")
	require.NoError(t, greet(t, network, node))
	require.Len(t, fake.Devices(), 2)

	require.NoError(t, network.Remove(t.Context(), node))
	require.NoError(t, network.Remove(t.Context(), node))
	require.NoError(t, network.Close())
	assert.Empty(t, fake.Devices())
	left, err := os.ReadDir(scratch)
	require.NoError(t, err)
	assert.Empty(t, left)
	assert.ErrorIs(t, greet(t, network, node), net.ErrClosed)
}

func TestPool_KeepsOneDeviceBetweenUsers(t *testing.T) {
	fake := faketailscale.Start(t)
	node := greeter(t, fake)
	var pool tailnet.Pool
	stop := pool.Keep()
	for range 2 {
		network, release, err := pool.Get(options(fake))
		require.NoError(t, err)
		require.NoError(t, greet(t, network, node))
		release()
	}
	assert.Len(t, fake.Keys(), 2, "the greeter's and the controller's")
	assert.Len(t, fake.Devices(), 2)
	stop()
	assert.Len(t, fake.Devices(), 1)
}

func TestDial_ARefusalSaysWhatToMend(t *testing.T) {
	fake := faketailscale.Start(t)
	for want, change := range map[string]func(*tailnet.Options){
		"does not accept the OAuth client":                func(o *tailnet.Options) { o.ClientSecret = "tskey-client-old" },
		"such a key lasts at most 90 days":                func(o *tailnet.Options) { o.Credential = tailnet.Credential{APIKey: "tskey-api-old"} },
		`"tagOwners": {"tag:other": ["autogroup:admin"]}`: func(o *tailnet.Options) { o.Tag = "tag:other" },
		"Service Unavailable (503). Wait": func(*tailnet.Options) {
			fake.Intercept(func(*http.Request, func()) int { return http.StatusServiceUnavailable })
		},
	} {
		o := options(fake)
		fake.Intercept(nil)
		change(&o)
		err := greet(t, open(t, o), "n1")
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "tskey-")
		t.Log(err)
	}
	assert.Empty(t, fake.Devices())
}

func TestAPI_APassingFaultIsTriedAgainAndARefusalIsNot(t *testing.T) {
	fake := faketailscale.Start(t)
	network := open(t, options(fake))
	for status, want := range map[int]int32{429: 3, 500: 3, 502: 3, 403: 1} {
		for _, call := range []func(context.Context) error{network.Check, func(ctx context.Context) error { return network.Remove(ctx, "n1") }} {
			var calls atomic.Int32
			fake.Intercept(func(_ *http.Request, serve func()) int {
				if calls.Add(1) < 3 {
					return status
				}
				serve()
				return 0
			})
			err := call(t.Context())
			assert.Equal(t, want == 1, err != nil, "%d: %v", status, err)
			assert.Equal(t, want, calls.Load(), status)
		}
	}
}
