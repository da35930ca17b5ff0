package hetzner_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/cloud"
	fake "github.com/clawup/clawup/internal/fake/hetzner"
)

func TestNamesAndLabels_KeepTheirStoredFormat(t *testing.T) {
	simulate(t, fake.Options{}, func(t *testing.T, p project) {
		spec := p.VolumeSpec("studio")
		spec.Agents = cloud.Holdings{"pm": 0, "eng": 0}
		_, err := p.CreateVolume(t.Context(), spec)
		require.NoError(t, err)
		p.Host(t, "qa_")

		volume, server, firewall := p.standIn.Volumes()[0], p.standIn.Servers()[0], p.standIn.Firewalls()[0]
		assert.Equal(t, "prod-studio-fsn1", volume.Name)
		assert.Equal(t, map[string]string{
			"clawup/format": "1", "clawup/fleet": "fleet1", "clawup/stack": "prod", "clawup/region": "fsn1", "clawup/host": "studio", "clawup/agents": "eng.pm",
		}, volume.Labels)
		assert.Nil(t, volume.Format)
		assert.Equal(t, "prod-qa-fsn1-53e88f75", server.Name)
		assert.Equal(t, map[string]string{
			"clawup/format": "1", "clawup/fleet": "fleet1", "clawup/stack": "prod", "clawup/region": "fsn1", "clawup/host.0": "OFQV6", "clawup/boot": "nonce1",
		}, server.Labels)
		assert.Equal(t, "clawup-fleet1", firewall.Name)
		require.Len(t, firewall.Rules, 1)
		rule := firewall.Rules[0]
		assert.Equal(t, "in tcp 22 [0.0.0.0/0 ::/0]", fmt.Sprintf("%s %s %s %s", rule.Direction, rule.Protocol, *rule.Port, rule.SourceIPs))
	})
}

func TestNamesake_IsAnErrorAndStaysUntouched(t *testing.T) {
	for kind, create := range map[string]func(context.Context, *hcloud.Client) error{
		"volume": func(ctx context.Context, console *hcloud.Client) error {
			_, _, err := console.Volume.Create(ctx, hcloud.VolumeCreateOpts{Name: "prod-eng-fsn1", Size: 10, Location: &hcloud.Location{Name: "fsn1"}})
			return err
		},
		"server": func(ctx context.Context, console *hcloud.Client) error {
			_, _, err := console.Server.Create(ctx, hcloud.ServerCreateOpts{
				Name: "prod-eng-fsn1", ServerType: &hcloud.ServerType{Name: "cx23"}, Image: &hcloud.Image{Name: "ubuntu-24.04"},
				Labels: map[string]string{"clawup/format": "1", "clawup/fleet": "fleet2", "clawup/stack": "prod", "clawup/region": "fsn1", "clawup/host": "eng"},
			})
			return err
		},
		"firewall": func(ctx context.Context, console *hcloud.Client) error {
			_, _, err := console.Firewall.Create(ctx, hcloud.FirewallCreateOpts{Name: "clawup-fleet1"})
			return err
		},
	} {
		t.Run(kind, func(t *testing.T) {
			simulate(t, fake.Options{}, func(t *testing.T, p project) {
				require.NoError(t, create(t.Context(), p.console))
				v, err := p.CreateVolume(t.Context(), p.VolumeSpec("eng"))
				if err == nil {
					_, err = p.CreateMachine(t.Context(), p.MachineSpec(v))
				}
				require.ErrorContains(t, err, "already has a "+kind+" named")
				for _, route := range p.routesSince(1) {
					assert.NotContains(t, route, "/"+kind+"s")
				}
			})
		})
	}
}

func TestUsersNamesAndLabels_AreKept(t *testing.T) {
	simulate(t, fake.Options{}, func(t *testing.T, p project) {
		v, m := p.Host(t, "eng")
		serverLabels, volumeLabels := p.standIn.Servers()[0].Labels, p.standIn.Volumes()[0].Labels
		serverLabels["team"], volumeLabels["team"] = "blue", "blue"
		_, _, err := p.console.Server.Update(t.Context(), p.server(m), hcloud.ServerUpdateOpts{Name: "mine", Labels: serverLabels})
		require.NoError(t, err)
		_, _, err = p.console.Volume.Update(t.Context(), p.volume(v), hcloud.VolumeUpdateOpts{Name: "mine", Labels: volumeLabels})
		require.NoError(t, err)

		before := len(p.standIn.Writes())
		p.Host(t, "eng")
		assert.Empty(t, p.routesSince(before))

		require.NoError(t, p.ForgetBootKey(t.Context(), m))
		for _, v.Agents = range []cloud.Holdings{{"pm": 0}, {"qa": 0}} {
			_, err = p.UpdateVolume(t.Context(), v)
			require.NoError(t, err)
		}
		delete(serverLabels, "clawup/boot")
		volumeLabels["clawup/agents"] = "eng.pm.qa"
		assert.Equal(t, serverLabels, p.standIn.Servers()[0].Labels)
		assert.Equal(t, volumeLabels, p.standIn.Volumes()[0].Labels)
	})
}

func TestUnreadableLabels_AreNeverAnEmptyFleet(t *testing.T) {
	for _, c := range []struct{ key, value, want string }{
		{"clawup/format", "2", "upgrade clawup"},
		{"clawup/host", "", "has lost its"},
	} {
		simulate(t, fake.Options{}, func(t *testing.T, p project) {
			v, _ := p.Host(t, "eng")
			labels := p.standIn.Volumes()[0].Labels
			labels[c.key] = c.value
			_, _, err := p.console.Volume.Update(t.Context(), p.volume(v), hcloud.VolumeUpdateOpts{Labels: labels})
			require.NoError(t, err)

			before := len(p.standIn.Writes())
			_, err = p.Observe(t.Context(), v.Fleet)
			require.ErrorContains(t, err, c.want)
			_, err = p.CreateVolume(t.Context(), p.VolumeSpec("eng"))
			require.Error(t, err)
			assert.Empty(t, p.routesSince(before))
		})
	}
}

func TestCreateMachine_UndoesChangesMadeInTheConsole(t *testing.T) {
	simulate(t, fake.Options{}, undoConsoleChanges)
}

func undoConsoleChanges(t *testing.T, p project) {
	v, m := p.Host(t, "eng")
	want := p.Inventory(t)
	firewall := &hcloud.Firewall{ID: p.standIn.Firewalls()[0].ID}
	office := []net.IPNet{{IP: net.IPv4(192, 0, 2, 0), Mask: net.CIDRMask(24, 32)}}
	p.awaitAll(p.console.Firewall.SetRules(t.Context(), firewall, hcloud.FirewallSetRulesOpts{Rules: []hcloud.FirewallRule{
		{Direction: "in", Protocol: "tcp", Port: new("22"), SourceIPs: office},
		{Direction: "in", Protocol: "tcp", Port: new("18789"), SourceIPs: office},
	}}))
	p.awaitAll(p.console.Firewall.RemoveResources(t.Context(), firewall,
		[]hcloud.FirewallResource{{Type: "server", Server: &hcloud.FirewallResourceServer{ID: p.id(m.ID)}}}))
	p.PowerOff(m)
	p.await(p.console.Volume.Detach(t.Context(), p.volume(v)))

	p.Host(t, "eng")
	assert.Equal(t, want, p.Inventory(t))
	assert.Len(t, p.standIn.Servers()[0].PublicNet.Firewalls, 1)
	rules := p.standIn.Firewalls()[0].Rules
	require.Len(t, rules, 1)
	assert.Equal(t, []string{"192.0.2.0/24"}, rules[0].SourceIPs, "narrowing SSH is the user's to do")

	_, err := p.SetPrivate(t.Context(), m, true)
	require.NoError(t, err)
	p.awaitAll(p.console.Firewall.SetRules(t.Context(), &hcloud.Firewall{ID: p.standIn.Firewalls()[1].ID}, hcloud.FirewallSetRulesOpts{Rules: []hcloud.FirewallRule{
		{Direction: "in", Protocol: "tcp", Port: new("22"), SourceIPs: office},
	}}))
	p.Host(t, "eng")
	assert.Empty(t, p.OpenPorts(m))
}

func TestVolumeOnAnotherServer_IsNotTaken(t *testing.T) {
	simulate(t, fake.Options{}, func(t *testing.T, p project) {
		_, other := p.Host(t, "rescue")
		v, err := p.CreateVolume(t.Context(), p.VolumeSpec("eng"))
		require.NoError(t, err)
		p.await(p.console.Volume.Attach(t.Context(), p.volume(v), p.server(other)))
		_, err = p.CreateMachine(t.Context(), p.MachineSpec(v))
		require.ErrorContains(t, err, "attached to server prod-rescue")
	})
}

func TestProtectedServer_IsNotShutDown(t *testing.T) {
	simulate(t, fake.Options{}, func(t *testing.T, p project) {
		_, m := p.Host(t, "eng")
		p.await(p.console.Server.ChangeProtection(t.Context(), p.server(m), hcloud.ServerChangeProtectionOpts{Delete: new(true), Rebuild: new(true)}))
		require.ErrorContains(t, p.DeleteMachine(t.Context(), m), "protected from deletion")
		assert.True(t, p.Inventory(t).Machines[0].Running)
	})
}

// diary is a Backend that notes its calls.
type diary struct {
	mu      sync.Mutex
	entries []string
}

func (d *diary) note(entry ...any) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.entries = append(d.entries, strings.TrimSpace(fmt.Sprintln(entry...)))
	return nil
}

func (d *diary) CreateVolume(_ context.Context, v fake.Volume) error {
	return d.note("create", v.SizeGB)
}
func (d *diary) GrowVolume(_ context.Context, v fake.Volume) error { return d.note("grow", v.SizeGB) }
func (d *diary) PowerOff(context.Context, int64) error             { return d.note("off") }
func (d *diary) Destroy(context.Context, int64) error              { return d.note("destroy") }

func (d *diary) Boot(_ context.Context, m fake.Machine) (string, error) {
	if m.Name == "prod-broken-fsn1" {
		return "", errors.New("no kernel")
	}
	return "127.0.0.9", d.note("boot", m.Name, m.Volumes[0].SizeGB, m.UserData)
}

func TestBackend_SeesEachServersLife(t *testing.T) {
	backend := &diary{}
	simulate(t, fake.Options{Backend: backend}, func(t *testing.T, p project) {
		lifeCycle(t, p)
		assert.Equal(t, "127.0.0.9:22", p.Inventory(t).Machines[0].Address)
		assert.Equal(t, []string{
			"create 10", "boot prod-eng-fsn1 10 #cloud-config", "grow 20", "off", "boot prod-eng-fsn1 20 #cloud-config",
			"off", "destroy", "boot prod-eng-fsn1 20 #cloud-config", "create 10",
		}, backend.entries)

		v, err := p.CreateVolume(t.Context(), p.VolumeSpec("broken"))
		require.NoError(t, err)
		_, err = p.CreateMachine(t.Context(), p.MachineSpec(v))
		require.ErrorContains(t, err, "no kernel")
	})
}
