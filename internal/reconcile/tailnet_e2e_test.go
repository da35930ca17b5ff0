//go:build e2e && linux

package reconcile_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/fake/machine"
	faketailscale "github.com/clawup/clawup/internal/fake/tailscale"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/tailnet"
)

// The real scripts, unit and tailscaled on a booted machine. No gateway is needed for that.
func TestRealHost_JoinsTheTailnetAndIsBackAfterAReboot(t *testing.T) {
	f, ctx := newReconciler(t), t.Context()
	network := machine.NewNetwork(t)
	fake := faketailscale.StartAt(t, machine.BridgeAddress)
	archive, err := exec.Command("tar", "-C", machine.Cache(), "-I", "gzip -1", "-c", "tailscale").Output()
	require.NoError(t, err, "run .ci/e2e-setup")
	mirror := http.NewServeMux()
	mirror.HandleFunc("/tailscale_1.102.4_amd64.tgz", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(archive) })
	options := tailnet.Options{
		Credential: tailnet.Credential{APIKey: fake.APIKey}, Tag: "tag:clawup", APIURL: fake.URL, ControlURL: fake.URL, Mirror: network.Serve(mirror),
	}
	open := func() *tailnet.Network {
		n, err := tailnet.New(options)
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, n.Close()) })
		return n
	}

	key := f.Keys.HostKey("eng")
	m, err := network.Boot(machine.Spec{UserData: host.UserData(host.Keys{Deploy: f.Keys.DeployKey(), Boot: key})})
	require.NoError(t, err)
	require.NoError(t, m.Wait(ctx))
	sh := func(script string) string {
		out, err := m.Run(ctx, script)
		require.NoError(t, err, out)
		return out
	}
	public := host.Target{Address: m.Address + ":22", Dial: new(net.Dialer).DialContext, Deploy: f.Keys.DeployKey(), HostKey: key}
	enter := func(target host.Target) *host.Session {
		session, err := target.Open(ctx, host.Look)
		require.NoError(t, err)
		t.Cleanup(session.Close)
		return session
	}
	session, owner := enter(public), cloud.Owner{Fleet: fleetID, Stack: "test", Host: "eng"}

	_, err = open().Join(ctx, session, owner, "")
	require.ErrorContains(t, err, "does not match its checksum")
	options.SHA256 = fmt.Sprintf("%x", sha256.Sum256(archive))
	controller := open()
	node, err := controller.Join(ctx, session, owner, "")
	require.NoError(t, err)
	private := public
	private.Dial = func(ctx context.Context, _, _ string) (net.Conn, error) { return controller.Dial(ctx, node) }
	enter(private)

	tailscale := "/opt/clawup-tailscale/current/tailscale"
	prefs := sh(tailscale + " debug prefs")
	assert.Contains(t, prefs, `"RunSSH": false`)
	assert.Contains(t, prefs, `"CorpDNS": false`)
	assert.Equal(t, "tailscale\n", sh("ps -o user:20= -C tailscaled"))
	assert.Contains(t, sh("runuser -u clawup -- "+tailscale+" status 2>&1 || true"), "permission denied")
	assert.NotContains(t, sh("ip address; ip route show table all"), "100.64.")
	assert.NotContains(t, sh("journalctl -u clawup-tailscale"), fake.Keys()[0].Secret)

	require.NoError(t, m.PowerOff())
	require.NoError(t, m.PowerOn())
	require.NoError(t, m.Wait(ctx))
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		session, err := private.Open(ctx, host.Look)
		require.NoError(c, err)
		session.Close()
	}, time.Minute, time.Second)
	// Of the machine's loopback ports, tailscaled may pass on only that of SSH.
	connect := "runuser -u tailscale -- bash -c ': </dev/tcp/127.0.0.1/%d' 2>&1 && echo connected || true"
	sh("systemd-run --socket-property=ListenStream=127.0.0.1:18789 sleep infinity; : </dev/tcp/127.0.0.1/18789")
	assert.Contains(t, sh(fmt.Sprintf(connect, 22)), "connected")
	assert.Contains(t, sh(fmt.Sprintf(connect, 18789)), "refused")

	session = enter(public)
	again, err := controller.Join(ctx, session, owner, node)
	require.NoError(t, err)
	assert.Equal(t, node, again)

	require.NoError(t, controller.Remove(ctx, node))
	node, err = controller.Join(ctx, session, owner, node)
	require.NoError(t, err)
	assert.NotEqual(t, again, node)
	enter(private)

	require.NoError(t, controller.Uninstall(ctx, session))
	require.NoError(t, controller.Uninstall(ctx, session))
	assert.NotContains(t, sh("ps -e; nft list tables; ls /opt /etc /var/lib /etc/systemd/system/*.wants"), "tailscale")
}
