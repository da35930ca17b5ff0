package hetzner_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/cloud/hetzner"
	fake "github.com/clawup/clawup/internal/fake/hetzner"
)

// lifeCycle makes every kind of write: it creates a host, changes it, retires it and adds it again.
func lifeCycle(t *testing.T, p project) {
	v, m := p.Host(t, "eng")
	require.NoError(t, p.ForgetBootKey(t.Context(), m))
	v.SizeGB, v.Agents = 20, cloud.Holdings{"eng": 0, "qa": 0}
	_, err := p.UpdateVolume(t.Context(), v)
	require.NoError(t, err)
	_, err = p.Resize(t.Context(), m, p.LargerType)
	require.NoError(t, err)
	for _, private := range []bool{true, false} {
		_, err = p.SetPrivate(t.Context(), m, private)
		require.NoError(t, err)
		assert.Equal(t, private, len(p.OpenPorts(m)) == 0)
	}
	require.NoError(t, p.DeleteMachine(t.Context(), m))
	_, again := p.Host(t, "eng")

	v.MachineID = again.ID
	assert.Equal(t, cloud.Inventory{Machines: []cloud.Machine{again}, Volumes: []cloud.Volume{v}}, p.Inventory(t))
	assert.Len(t, p.standIn.Servers(), 1)
	assert.Len(t, p.standIn.Firewalls(), 2)
	require.Len(t, p.standIn.Volumes(), 1)
	assert.True(t, p.standIn.Volumes()[0].Protection.Delete)

	spare, err := p.CreateVolume(t.Context(), p.VolumeSpec("spare"))
	require.NoError(t, err)
	require.NoError(t, p.DeleteVolume(t.Context(), spare))
	assert.Len(t, p.standIn.Volumes(), 1)
}

func TestKilledSetPrivate_NeverOpensAnotherPortOrClaimsTooMuch(t *testing.T) {
	for _, private := range []bool{true, false} {
		for skip := range 3 {
			simulate(t, fake.Options{}, func(t *testing.T, p project) {
				_, m := p.Host(t, "eng")
				for _, before := range []bool{true, !private} {
					_, err := p.SetPrivate(t.Context(), m, before)
					require.NoError(t, err)
				}
				p.standIn.Inject(fake.Fault{Route: fake.AnyWrite, Skip: skip, Stall: make(chan struct{}), Times: 100})
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				_, err := p.SetPrivate(ctx, m, private)
				require.ErrorIs(t, err, context.DeadlineExceeded)
				p.standIn.ClearFaults()
				assert.Subset(t, []string{"22"}, p.OpenPorts(m))
				assert.False(t, p.Inventory(t).Machines[0].Private && len(p.OpenPorts(m)) > 0)

				got, err := p.SetPrivate(t.Context(), m, private)
				require.NoError(t, err)
				assert.Equal(t, private, got.Private)
				assert.Equal(t, private, len(p.OpenPorts(m)) == 0)
			})
		}
	}
}

func TestResize_KeepsTheSmallDiskForTheWayBack(t *testing.T) {
	simulate(t, fake.Options{}, func(t *testing.T, p project) {
		_, m := p.Host(t, "eng")
		for _, machineType := range []string{p.LargerType, p.Type} {
			_, err := p.Resize(t.Context(), m, machineType)
			require.NoError(t, err)
			assert.Equal(t, 80, p.standIn.Servers()[0].PrimaryDiskSize)
		}
	})
}

func TestFaultAtAnyWrite_EndsWithOneOfEach(t *testing.T) {
	var writes int
	simulate(t, fake.Options{}, func(t *testing.T, p project) {
		lifeCycle(t, p)
		writes = len(p.standIn.Writes())
	})
	require.Equal(t, 24, writes)
	for name, fault := range map[string]fake.Fault{
		"reply dropped": {DropReply: true},
		"locked":        {Code: "locked", Times: 8},
		"server error":  {Code: "server_error"},
		"stalled":       {},
	} {
		for skip := range writes {
			t.Run(fmt.Sprint(name, " at write ", skip+1), func(t *testing.T) {
				simulate(t, fake.Options{}, func(t *testing.T, p project) {
					if fault.Route, fault.Skip = fake.AnyWrite, skip; name == "stalled" {
						fault.Stall = make(chan struct{})
					}
					p.standIn.Inject(fault)
					lifeCycle(t, p)
					assert.Zero(t, p.standIn.ClearFaults())
				})
			})
		}
	}
}

func TestKilledCreate_IsFinishedByTheNextOne(t *testing.T) {
	simulate(t, fake.Options{}, func(t *testing.T, p project) {
		briefly := func() context.Context {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			t.Cleanup(cancel)
			return ctx
		}
		_, err := p.CreateVolume(briefly(), p.VolumeSpec("eng"))
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.ErrorContains(t, err, "creating the volume of eng")
		require.False(t, p.standIn.Volumes()[0].Protection.Delete)

		spec := p.MachineSpec(p.Inventory(t).Volumes[0])
		for len(p.standIn.Servers()) == 0 {
			_, err = p.CreateMachine(briefly(), spec)
			require.ErrorIs(t, err, context.DeadlineExceeded)
		}
		spec.BootNonce = "nonce2"
		m, err := p.CreateMachine(t.Context(), spec)
		require.NoError(t, err)
		assert.Equal(t, "nonce1", m.BootNonce)
		assert.Len(t, p.standIn.Servers(), 1)
		assert.True(t, p.standIn.Volumes()[0].Protection.Delete)
	})
}

func TestFiftySlowHosts_FitTheRequestBudget(t *testing.T) {
	simulate(t, fake.Options{ActionTime: 90 * time.Second}, func(t *testing.T, p project) {
		p.Hosts(t, 50)
		t.Logf("%d requests", p.standIn.Requests())
		assert.Less(t, p.standIn.Requests(), 1800, "half the budget, without counting its refill")
		assert.Len(t, p.standIn.Firewalls(), 1)
		assert.Len(t, p.standIn.Writes(), 50*3+2)

		before := p.standIn.Requests()
		assert.Len(t, p.Inventory(t).Machines, 50)
		assert.Equal(t, 2, p.standIn.Requests()-before)
	})
}

func TestRateLimit_IsWaitedOut(t *testing.T) {
	simulate(t, fake.Options{}, func(t *testing.T, p project) {
		p.standIn.SetBudget(0)
		p.standIn.Inject(fake.Fault{Route: "POST /servers", Code: "rate_limit_exceeded", Times: 20})
		began := time.Now()
		p.Hosts(t, 10)
		assert.Zero(t, p.standIn.ClearFaults())
		assert.Len(t, p.standIn.Servers(), 10)
		assert.Less(t, time.Since(began), 10*time.Minute, "on the simulated clock; the budget is full again only after an hour")
	})
}

func TestObserve_ReadsEveryPage(t *testing.T) {
	simulate(t, fake.Options{}, func(t *testing.T, p project) {
		var want []cloud.Volume
		for i := range 101 {
			v, err := p.CreateVolume(t.Context(), p.VolumeSpec(fmt.Sprint("host-", i)))
			require.NoError(t, err)
			want = append(want, v)
		}
		p.standIn.Inject(fake.Fault{Route: "GET /volumes", Skip: 1, Code: "bad_gateway"})
		assert.Equal(t, want, p.Inventory(t).Volumes)

		p.standIn.Inject(fake.Fault{Route: "GET /volumes", Skip: 1, Code: "server_error", Times: 100})
		inventory, err := p.Observe(t.Context(), "fleet1")
		require.ErrorContains(t, err, "server_error")
		assert.Zero(t, inventory)
	})
}

func TestHungServer_LosesPowerOnlyAfterTheGrace(t *testing.T) {
	simulate(t, fake.Options{IgnoreShutdown: true}, func(t *testing.T, p project) {
		_, m := p.Host(t, "eng")
		before, began := len(p.standIn.Writes()), time.Now()
		require.NoError(t, p.DeleteMachine(t.Context(), m))
		assert.Equal(t, []string{"POST /servers/{id}/actions/shutdown", "POST /servers/{id}/actions/poweroff", "DELETE /servers/{id}"}, p.routesSince(before))
		assert.Greater(t, time.Since(began), 330*time.Second)
	})
}

func TestFailedResize_LeavesTheServerRunning(t *testing.T) {
	simulate(t, fake.Options{}, func(t *testing.T, p project) {
		_, m := p.Host(t, "eng")
		before := len(p.standIn.Writes())
		_, err := p.Resize(t.Context(), m, "cpx12")
		require.ErrorContains(t, err, "disk has 80 GB and cannot shrink")
		p.standIn.SetStock("fsn1", "cpx42", false)
		_, err = p.Resize(t.Context(), m, "cpx42")
		require.ErrorContains(t, err, "cpx42 is out of stock in fsn1 (in stock in: nbg1, hel1, sin)")
		assert.Empty(t, p.routesSince(before))

		p.standIn.Inject(fake.Fault{Route: "POST /servers/{id}/actions/change_type", ActionCode: "resource_unavailable"})
		_, err = p.Resize(t.Context(), m, "cpx32")
		require.ErrorContains(t, err, "out of stock")
		assert.Equal(t, []cloud.Machine{m}, p.Inventory(t).Machines)
	})
}

func TestRefusals_AreInAnOperatorsWords(t *testing.T) {
	for name, c := range map[string]struct {
		token string
		fault fake.Fault
		spoil func(*cloud.VolumeSpec)
		want  string
	}{
		"bad token":        {token: "a-revoked-token", want: "HCLOUD_TOKEN is wrong or has been revoked"},
		"read-only token":  {token: "a-token-for-reading", want: "probably read-only"},
		"token with break": {token: "first-half\nsecond-half", want: "token contains invalid characters"},
		"quota":            {fault: fake.Fault{Route: "POST /servers", Code: "resource_limit_exceeded"}, want: "quota is used up"},
		"no placement":     {fault: fake.Fault{Route: "POST /servers", ActionCode: "placement_error"}, want: "out of stock"},
		"no room":          {fault: fake.Fault{Route: "POST /volumes", Code: "no_space_left_in_location"}, want: "no room for the volume"},
		"echoed token":     {fault: fake.Fault{Route: "POST /volumes", Code: token}, want: "[redacted]"},
		"tiny volume":      {spoil: func(s *cloud.VolumeSpec) { s.SizeGB = 5 }, want: "set volumeSize between 10 and 10240"},
		"unknown region":   {spoil: func(s *cloud.VolumeSpec) { s.Region = "mars" }, want: "location: unknown location"},
		"type not sold":    {spoil: func(s *cloud.VolumeSpec) { s.Region = "ash" }, want: "cpx22 is not sold in ash"},
		"selector as id":   {spoil: func(s *cloud.VolumeSpec) { s.Fleet = "a,b" }, want: "cannot be a label"},
		"too many agents": {spoil: func(s *cloud.VolumeSpec) {
			for i := range 300 {
				s.Agents[fmt.Sprint("agent-", i)] = 0
			}
		}, want: "put some on another host"},
	} {
		t.Run(name, func(t *testing.T) {
			if c.token == "" {
				c.token = token
			}
			simulateWithToken(t, fake.Options{ReadOnlyToken: "a-token-for-reading"}, c.token, func(t *testing.T, p project) {
				p.standIn.Inject(c.fault)
				spec := p.VolumeSpec("eng")
				if c.spoil != nil {
					c.spoil(&spec)
				}
				v, err := p.CreateVolume(t.Context(), spec)
				if err == nil {
					_, err = p.CreateMachine(t.Context(), p.MachineSpec(v))
				}
				require.ErrorContains(t, err, c.want)
				assert.NotContains(t, fmt.Sprintf("%v %#v", err, err), c.token)
				assert.Empty(t, p.standIn.Servers())
			})
		})
	}
}

func TestNew_NamesTheBadSetting(t *testing.T) {
	_, err := hetzner.New(hetzner.Options{Token: " \n", Endpoint: "http://127.0.0.1"})
	require.ErrorContains(t, err, "HCLOUD_TOKEN is not set")
	_, err = hetzner.New(hetzner.Options{Token: token, Endpoint: "127.0.0.1:80"})
	require.ErrorContains(t, err, "HCLOUD_ENDPOINT must be a URL")
}
