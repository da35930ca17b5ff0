package reconcile_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/cloud/ssh"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/secret"
)

// rotation has the keyrings of a controller with only the old key, and of one with only the new key at each stage.
type rotation struct{ old, offered, switching, settled secret.Keyring }

func newRotation(t testing.TB) (r rotation) {
	old, err := secret.GenerateKey()
	require.NoError(t, err)
	next, err := secret.GenerateKey()
	require.NoError(t, err)
	file := secret.NewFile(old)
	after := func(step error) secret.Keyring {
		require.NoError(t, step)
		key, err := file.Unlock(next)
		require.NoError(t, err)
		return key.Keyring(fleetID)
	}
	return rotation{old.Keyring(fleetID), after(file.Offer(old, next)), after(file.Switch(next)), after(file.Settle(next))}
}

func (f *fleet) healthyWith(keys secret.Keyring, r *release.Release) bool {
	f.Keys = keys
	status := f.status(r)[0]
	return status.Healthy && status.State == reconcile.StateCurrent
}

func (f *fleet) rekey(keys rotation, r *release.Release) reconcile.HostReport {
	f.t.Helper()
	f.Keys = keys.switching
	report, err := f.Rekey(f.t.Context(), setOf(r), reconcile.Run{})
	require.NoError(f.t, err)
	require.Nil(f.t, report.Hosts[0].Failure)
	return report.Hosts[0]
}

// mortal is a connection of a controller that dies as soon as dead says so.
type mortal struct {
	net.Conn
	dead func() bool
}

func (m mortal) Write(p []byte) (int, error) {
	if m.dead() {
		m.Close()
	}
	return m.Conn.Write(p)
}

func TestRekey_KilledAfterEachChangeLocksNobodyOut(t *testing.T) {
	f, keys, eng := newFleet(t), newRotation(t), lone("eng", nil)
	f.Keys = keys.old
	f.apply(eng)
	read := func(path string) string {
		data, _ := os.ReadFile(f.host("eng").Path(path))
		return string(data)
	}
	oldHostKey := read("/etc/ssh/ssh_host_ed25519_key")
	state := func() string {
		logins := read("/etc/ssh/authorized_keys/clawup")
		return fmt.Sprint(read("/etc/ssh/ssh_host_ed25519_key") != oldHostKey,
			strings.Contains(logins, host.AuthorizedKey(keys.settled.DeployKey())),
			!strings.Contains(logins, host.AuthorizedKey(keys.old.DeployKey())),
			strings.Contains(read("/etc/clawup/live/secrets.json"), keys.settled.GatewayToken("eng")))
	}

	for _, want := range []string{"true false false false", "true true false false", "true true true false", "true true true true"} {
		ctx, kill := context.WithCancel(t.Context())
		before, died := state(), atomic.Bool{}
		dying := *f.Reconciler
		dying.Keys, dying.Dial = keys.switching, func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := f.cloud.Dial(ctx, network, address)
			return mortal{conn, func() bool {
				if state() != before {
					died.Store(true)
					kill()
				}
				return died.Load()
			}}, err
		}
		_, err := dying.Rekey(ctx, setOf(eng), reconcile.Run{})
		kill()
		require.ErrorIs(t, err, context.Canceled)
		require.Equal(t, want, state())
		assert.True(t, f.healthyWith(keys.offered, eng), "a controller one commit behind, at %s", want)
		assert.True(t, f.healthyWith(keys.switching, eng), want)
	}

	assert.False(t, f.rekey(keys, eng).Restarted)
	assert.Equal(t, reconcile.Unchanged, f.rekey(keys, eng).Outcome)
	assert.True(t, f.healthyWith(keys.settled, eng))
	assert.False(t, f.healthyWith(keys.old, eng))
}

func TestRekey_ReachesAMachineThatWasMadeMeanwhileOnAnOldVolume(t *testing.T) {
	f, keys, eng := newFleet(t), newRotation(t), lone("eng", nil)
	f.Keys = keys.old
	f.apply(eng)
	f.write("eng", "eng", "MEMORY.md", "kept")
	_, err := f.Destroy(t.Context(), setOf(eng), reconcile.Run{})
	require.NoError(t, err)

	// A controller one commit behind makes a machine, and dies before its first login.
	ctx, kill := context.WithCancel(t.Context())
	f.Keys = keys.offered
	_, err = f.Apply(ctx, setOf(eng), reconcile.Run{Progress: func(h reconcile.HostReport) {
		if strings.Contains(h.Step, "boot") {
			kill()
		}
	}})
	require.ErrorIs(t, err, context.Canceled)
	leftovers, err := f.Leftovers(t.Context(), setOf(eng))
	require.NoError(t, err)
	assert.Empty(t, leftovers)

	f.rekey(keys, eng)
	f.Keys = keys.settled
	f.apply(eng)
	assert.Equal(t, "kept", f.read("MEMORY.md"))
}

func TestRekey_AnOwnMachineThatWasAwayGetsTheNewKeyWhenItReturns(t *testing.T) {
	f, keys, eng := newFleet(t), newRotation(t), lone("eng", nil)
	eng.Machine = release.Machine{Provider: "ssh", Arch: "x64"}
	machine, err := f.cloud.Own("away", "admin", host.AuthorizedKey(keys.old.DeployKey()))
	require.NoError(t, err)
	logins, others := f.cloud.Host("away").Path("/etc/ssh/authorized_keys/admin"), "ssh-ed25519 AAAA a person's\n"
	restricted := func(k secret.Keyring) string { return "no-pty " + host.AuthorizedKey(k.DeployKey()) + " note\n" }
	require.NoError(t, os.WriteFile(logins, []byte(others+restricted(keys.old)+host.AuthorizedKey(keys.old.DeployKey())), 0o600))

	f.Keys = keys.settled
	f.Clouds = map[string]cloud.Provider{"ssh": ssh.New(ssh.Options{
		Machines: map[string]ssh.Machine{"eng": machine}, Dial: f.cloud.Dial,
		Key: f.Keys.DeployKey(), Spare: f.Keys.SpareDeployKeys(), Former: f.Keys.FormerDeployKeys(),
	})}
	f.apply(eng)
	after, err := os.ReadFile(logins)
	require.NoError(t, err)
	assert.Equal(t, others+restricted(keys.settled)+host.AuthorizedKey(f.Keys.DeployKey())+"\n", string(after))
}
