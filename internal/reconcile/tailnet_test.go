//go:build e2e || long

package reconcile_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/cloud"
	fakehost "github.com/clawup/clawup/internal/fake/host"
	faketailscale "github.com/clawup/clawup/internal/fake/tailscale"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/tailnet"
)

// tailnetFleet is a fleet with a tailnet, in which a closed public port refuses the controller.
type tailnetFleet struct {
	*fleet
	tailnet     *faketailscale.Tailnet
	publicDials atomic.Int32
}

func newTailnetFleet(t *testing.T) *tailnetFleet {
	f := &tailnetFleet{fleet: newFleet(t), tailnet: faketailscale.Start(t)}
	f.cloud.UseTailnet(t, f.tailnet)
	f.useTailnet()
	f.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		f.publicDials.Add(1)
		if slices.ContainsFunc(f.inventory().Machines, func(m cloud.Machine) bool { return m.Address == address && m.Private }) {
			return nil, errors.New("the firewall drops this")
		}
		return f.cloud.Dial(ctx, network, address)
	}
	return f
}

func (f *tailnetFleet) useTailnet(changes ...func(*tailnet.Options)) {
	options := tailnet.Options{
		Credential: tailnet.Credential{ClientID: f.tailnet.ClientID, ClientSecret: f.tailnet.ClientSecret},
		Tag:        "tag:clawup", APIURL: f.tailnet.URL, ControlURL: f.tailnet.URL,
	}
	for _, change := range changes {
		change(&options)
	}
	network, err := tailnet.New(options)
	require.NoError(f.t, err)
	f.t.Cleanup(func() { assert.NoError(f.t, network.Close()) })
	f.Network = network
}

func (f *tailnetFleet) inventory() cloud.Inventory {
	inventory, err := f.Clouds["hetzner"].Observe(f.t.Context(), fleetID)
	assert.NoError(f.t, err)
	return inventory
}

func (f *tailnetFleet) tryOnTailnet(ctx context.Context, releases ...*release.Release) (reconcile.Report, error) {
	set := setOf(releases...)
	set.Network = release.Tailnet
	return f.Apply(ctx, set, f.nextRun())
}

func (f *tailnetFleet) applyOnTailnet(releases ...*release.Release) []reconcile.HostReport {
	f.t.Helper()
	report, err := f.tryOnTailnet(f.t.Context(), releases...)
	require.NoError(f.t, err)
	for _, h := range report.Hosts {
		require.Nil(f.t, h.Failure, "%s: %+v", h.Host, h.Failure)
	}
	return report.Hosts
}

func (f *tailnetFleet) failOnTailnet(r *release.Release) *reconcile.Failure {
	f.t.Helper()
	report, err := f.tryOnTailnet(f.t.Context(), r)
	require.NoError(f.t, err)
	require.NotNil(f.t, report.Hosts[0].Failure)
	return report.Hosts[0].Failure
}

// devices leaves out the controller's.
func (f *tailnetFleet) devices() []faketailscale.Device {
	return slices.DeleteFunc(f.tailnet.Devices(), func(d faketailscale.Device) bool { return d.Ephemeral })
}

// requirePrivate checks that the lone host is closed to the internet, and that its device is the newest of so many.
func (f *tailnetFleet) requirePrivate(devices int) faketailscale.Device {
	f.t.Helper()
	inventory := f.inventory()
	require.Len(f.t, inventory.Machines, 1)
	require.True(f.t, inventory.Machines[0].Private)
	require.Len(f.t, f.devices(), devices)
	device := f.devices()[devices-1]
	require.Equal(f.t, device.NodeID, inventory.Volumes[0].Node)
	require.Equal(f.t, device.Hostname+faketailscale.Domain, device.Name, "the name was not free")
	return device
}

func soulOf(text string) *release.Release { return lone("eng", files{"SOUL.md": text}) }

func TestTailnet_ANewHostClosesItsPortAndLeavesWhenRetired(t *testing.T) {
	f := newTailnetFleet(t)
	trace := f.host("eng").Trace()
	f.applyOnTailnet(soulOf("one"))
	device := f.requirePrivate(1)
	assert.Regexp(t, `^test-eng-[0-9a-f]{8}$`, device.Hostname)
	commands, err := os.ReadFile(trace)
	require.NoError(t, err)
	assert.Contains(t, string(commands), "--ssh=false --accept-dns=false")
	assert.NotContains(t, string(commands), "tskey-")
	for _, key := range f.tailnet.Keys() {
		assert.True(t, key.Used && !key.Reusable && time.Until(key.Expires) < time.Hour, "%+v", key)
	}

	f.publicDials.Store(0)
	f.tailnet.Intercept(func(*http.Request, func()) int { return http.StatusServiceUnavailable }) // an edit needs no API
	f.applyOnTailnet(soulOf("two"))
	assert.Equal(t, "two", f.read("SOUL.md"))
	assert.Equal(t, reconcile.Unchanged, f.applyOnTailnet(soulOf("two"))[0].Outcome)
	assert.True(t, f.status(soulOf("two"))[0].Machine.Private)
	assert.Zero(t, f.publicDials.Load())
	f.tailnet.Intercept(nil)

	f.write("eng", "eng", "MEMORY.md", "kept")
	f.applyOnTailnet(soulOf("two"), lone("pm", files{}))
	f.applyOnTailnet(lone("pm", files{}))
	require.Len(t, f.devices(), 1)
	assert.Contains(t, f.devices()[0].Hostname, "test-pm-")
	assert.Equal(t, "kept", f.read("MEMORY.md"))
}

// Tailscale gives a new device the suffix -1 while an old one holds its name.
func TestTailnet_ANewMachineTakesItsOwnNameAndNoStrangers(t *testing.T) {
	f := newTailnetFleet(t)
	stranger := f.tailnet.AddDevice("test-eng", "tag:clawup")
	f.applyOnTailnet(soulOf("one"))
	old := f.requirePrivate(2)
	f.write("eng", "eng", "MEMORY.md", "kept")

	require.NoError(t, f.Clouds["hetzner"].DeleteMachine(t.Context(), f.inventory().Machines[0]))
	f.applyOnTailnet(soulOf("two"))
	rebuilt := f.requirePrivate(2)
	assert.NotEqual(t, old.NodeID, rebuilt.NodeID)
	assert.Equal(t, old.Name, rebuilt.Name)

	namesake := f.tailnet.AddDevice(old.Hostname) // a member's own, with no tag
	onArm := soulOf("three")
	onArm.Machine.Type, onArm.Machine.Arch = "cax11", "arm64"
	f.applyOnTailnet(onArm)
	require.Len(t, f.devices(), 3)
	assert.Equal(t, []faketailscale.Device{stranger, namesake}, f.devices()[:2])
	assert.NotEqual(t, rebuilt.NodeID, f.devices()[2].NodeID)
	assert.Equal(t, "three kept", f.read("SOUL.md")+" "+f.read("MEMORY.md"))
}

func TestTailnet_AHostMovesOnAndOff(t *testing.T) {
	f := newTailnetFleet(t)
	f.apply(soulOf("one"))
	assert.Empty(t, f.tailnet.Keys())
	f.write("eng", "eng", "MEMORY.md", "kept")
	assert.Equal(t, reconcile.Updated, f.applyOnTailnet(soulOf("one"))[0].Outcome)
	f.requirePrivate(1)
	assert.DirExists(t, f.host("eng").Path("/opt/clawup-tailscale"))

	f.apply(soulOf("one"))
	assert.False(t, f.inventory().Machines[0].Private)
	assert.Empty(t, f.inventory().Volumes[0].Node)
	assert.Empty(t, f.devices())
	assert.NoDirExists(t, f.host("eng").Path("/opt/clawup-tailscale"))
	assert.NoDirExists(t, f.host("eng").Path("/var/lib/tailscale"))
	assert.Equal(t, "kept", f.read("MEMORY.md"))
	assert.Len(t, f.host("eng").Launches(), 1, "the gateway ran throughout")
}

func TestTailnet_AnApplyMendsARemovedDeviceAndAChangedTag(t *testing.T) {
	f := newTailnetFleet(t)
	f.applyOnTailnet(soulOf("one"))
	f.tailnet.RemoveDevice(f.requirePrivate(1).NodeID)
	// The end of the last connection may be lost with the device. A real sshd frees the lock after a minute.
	f.host("eng").KillSessions()
	f.useTailnet()
	f.applyOnTailnet(soulOf("two"))
	device := f.requirePrivate(1)

	f.useTailnet(func(o *tailnet.Options) {
		o.Tag, o.Credential = "tag:other", tailnet.Credential{APIKey: f.tailnet.APIKey}
	})
	f.applyOnTailnet(soulOf("three"))
	device.Tags = []string{"tag:other"}
	assert.Equal(t, device, f.requirePrivate(1))
	assert.Equal(t, "three", f.read("SOUL.md"))
}

func TestTailnet_AFailureSaysWhatToMendAndOpensNoPort(t *testing.T) {
	f := newTailnetFleet(t)
	f.apply(soulOf("one"))
	f.host("eng").SetFaults(fakehost.Faults{CorruptDownload: true})
	assert.Contains(t, f.failOnTailnet(soulOf("one")).What, "the download of Tailscale does not match its checksum")
	f.host("eng").SetFaults(fakehost.Faults{})

	f.useTailnet(func(o *tailnet.Options) { o.Tag = "tag:other" })
	assert.Contains(t, f.failOnTailnet(soulOf("one")).Next, `"tagOwners": {"tag:other"`)
	assert.False(t, f.inventory().Machines[0].Private)

	f.useTailnet()
	f.applyOnTailnet(soulOf("one"))
	f.useTailnet(func(o *tailnet.Options) { o.ClientSecret = "tskey-client-old" })
	assert.Equal(t, "reaching the host through the tailnet failed: Tailscale does not accept the OAuth client", f.failOnTailnet(soulOf("two")).What)
	f.Network = nil
	assert.Contains(t, f.failOnTailnet(soulOf("two")).What, "no credential for the tailnet")
	f.requirePrivate(1)
}

// killedAfterJoin ends the apply once the machine is a member, and before anything records that.
type killedAfterJoin struct {
	reconcile.Network
	kill func()
}

func (k killedAfterJoin) Join(ctx context.Context, session *host.Session, owner cloud.Owner, former string) (string, error) {
	defer k.kill()
	return k.Network.Join(ctx, session, owner, former)
}

func TestTailnet_ADeviceThatWasNeverRecordedIsFoundAgain(t *testing.T) {
	f := newTailnetFleet(t)
	network := f.Network
	kill := func() faketailscale.Device {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		f.Network = killedAfterJoin{network, cancel}
		_, err := f.tryOnTailnet(ctx, soulOf("one"))
		require.ErrorIs(t, err, context.Canceled)
		f.Network = network
		require.Len(t, f.devices(), 1)
		require.NotEqual(t, f.devices()[0].NodeID, f.inventory().Volumes[0].Node)
		return f.devices()[0]
	}
	first := kill()
	assert.Equal(t, first, kill(), "a member does not join again")

	require.NoError(t, f.Clouds["hetzner"].DeleteMachine(t.Context(), f.inventory().Machines[0]))
	assert.NotEqual(t, first.NodeID, kill().NodeID)

	f.apply(soulOf("one"))
	assert.Empty(t, f.devices())
}

// Each round is killed one call later, of the cloud's or the tailnet's, on the way onto the tailnet and off it.
func TestTailnet_AKillAtEachCallLeavesOneDevice(t *testing.T) {
	f := newTailnetFleet(t)
	f.apply(soulOf("one"))
	var calls, killAt atomic.Int32
	var kill atomic.Value
	count := func() {
		if calls.Add(1) == killAt.Load() {
			kill.Load().(context.CancelFunc)()
		}
	}
	f.tailnet.Intercept(func(_ *http.Request, serve func()) int {
		serve()
		count()
		return 0
	})
	f.Clouds["hetzner"] = countedCloud{f.Clouds["hetzner"], count}
	killed := func(at int32, network string) bool {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		kill.Store(cancel)
		calls.Store(0)
		killAt.Store(at)
		defer killAt.Store(0)
		set := setOf(soulOf("one"))
		set.Network = network
		_, _ = f.Apply(ctx, set, f.nextRun()) // the next apply is the one to judge
		return ctx.Err() != nil
	}
	at := int32(1)
	for more := true; more; at++ {
		more = killed(at, release.Tailnet)
		f.applyOnTailnet(soulOf("one"))
		f.requirePrivate(1)

		more = killed(at, release.Public) || more
		f.apply(soulOf("one"))
		require.Empty(t, f.devices(), "killed at call %d", at)
		require.False(t, f.inventory().Machines[0].Private)
	}
	assert.Greater(t, at, int32(5))
}

type countedCloud struct {
	cloud.Provider
	count func()
}

func (c countedCloud) UpdateVolume(ctx context.Context, v cloud.Volume) (cloud.Volume, error) {
	defer c.count()
	return c.Provider.UpdateVolume(ctx, v)
}

func (c countedCloud) SetPrivate(ctx context.Context, m cloud.Machine, private bool) (cloud.Machine, error) {
	defer c.count()
	return c.Provider.SetPrivate(ctx, m, private)
}
