package cloudtest

import (
	"fmt"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/cloud"
)

var everyProvider = []part{
	{"a host is observed as it was created", observed},
	{"a repeated create changes nothing", repeated},
	{"a volume outlives its machine", outlives},
	{"a volume grows", grows},
	{"a generation is never lowered", generations},
	{"a volume records its tailnet device, and that it was destroyed or retired", node},
	{"only a volume with no machine is deleted", purged},
	{"another fleet's resources are refused", foreign},
	{"any agent's name survives", oddNames},
	{"hosts are created side by side", sideBySide},
}

func observed(t *testing.T, s Subject) {
	assert.Zero(t, s.Inventory(t))
	require.NoError(t, s.CheckStock(t.Context(), s.Region, s.Type))
	v, m := s.Host(t, "eng")

	owner := s.VolumeSpec("eng").Owner
	assert.Equal(t, cloud.Volume{Owner: owner, ID: v.ID, SizeGB: 10, Device: v.Device, Agents: cloud.Holdings{"eng": 0}}, v)
	assert.Equal(t, cloud.Machine{Owner: owner, ID: m.ID, Type: s.Type, Address: m.Address, Running: true, BootNonce: s.kept("nonce1")}, m)
	assert.NotEmpty(t, v.ID)
	assert.NotEmpty(t, m.ID)
	if s.SellsNothing {
		assert.Empty(t, v.Device)
	} else {
		assert.Regexp(t, "^/dev/", v.Device)
		_, _, err := net.SplitHostPort(m.Address)
		require.NoError(t, err)
	}
	strangers, err := s.Strangers(t.Context(), "prod-")
	require.NoError(t, err)
	assert.Empty(t, strangers)
	assert.Equal(t, only(v, m), s.Inventory(t))

	for range 2 {
		require.NoError(t, s.ForgetBootKey(t.Context(), m))
	}
	m.BootNonce = ""
	assert.Equal(t, only(v, m), s.Inventory(t))
}

func repeated(t *testing.T, s Subject) {
	v, m := s.Host(t, "eng")
	sameVolume, err := s.CreateVolume(t.Context(), s.VolumeSpec("eng"))
	require.NoError(t, err)
	spec := s.MachineSpec(v)
	spec.BootNonce = "nonce2"
	sameMachine, err := s.CreateMachine(t.Context(), spec)
	require.NoError(t, err)
	assert.Equal(t, only(v, m), only(sameVolume, sameMachine))
	assert.Equal(t, only(v, m), s.Inventory(t))
}

func outlives(t *testing.T, s Subject) {
	v, m := s.Host(t, "eng")
	for range 2 {
		require.NoError(t, s.DeleteMachine(t.Context(), m))
	}
	assert.Equal(t, cloud.Inventory{Volumes: []cloud.Volume{v}}, s.Inventory(t))

	spec := s.MachineSpec(v)
	spec.Type, spec.BootNonce = s.ArmType, "nonce2"
	next, err := s.CreateMachine(t.Context(), spec)
	require.NoError(t, err)
	assert.Equal(t, s.kept("nonce2"), next.BootNonce)
	if !s.SellsNothing {
		assert.NotEqual(t, m.ID, next.ID)
		require.NoError(t, s.DeleteMachine(t.Context(), m), "a late retry does not reach the successor")
	}
	assert.Equal(t, only(v, next), s.Inventory(t))
}

// update writes the volume twice, and expects it back as want.
func update(t *testing.T, s Subject, v, want cloud.Volume) {
	t.Helper()
	for range 2 {
		updated, err := s.UpdateVolume(t.Context(), v)
		require.NoError(t, err)
		assert.Equal(t, want, updated)
	}
	assert.Equal(t, []cloud.Volume{want}, s.Inventory(t).Volumes)
}

func grows(t *testing.T, s Subject) {
	v, m := s.Host(t, "eng")
	v.SizeGB, v.MachineID = 20, m.ID
	update(t, s, v, v)
}

func generations(t *testing.T, s Subject) {
	v, m := s.Host(t, "eng")
	v.Agents, v.MachineID = cloud.Holdings{"eng": 2, "qa": 3}, m.ID
	update(t, s, v, v)

	want := v
	v.Agents, want.Agents = cloud.Holdings{"eng": 1, "pm": 0}, cloud.Holdings{"eng": 2, "pm": 0, "qa": 3}
	update(t, s, v, want)
	v.Agents, want.Agents = cloud.Holdings{"qa": 10}, cloud.Holdings{"eng": 2, "pm": 0, "qa": 10}
	update(t, s, v, want)

	again, err := s.CreateVolume(t.Context(), s.VolumeSpec("eng"))
	require.NoError(t, err)
	assert.Equal(t, want, again, "a late retry takes nothing away")
}

func node(t *testing.T, s Subject) {
	v, m := s.Host(t, "eng")
	v.MachineID = m.ID
	for _, v.Node = range []string{"nFirst1CNTRL", "", "nSecond2CNTRL"} {
		v.Destroyed, v.Retired = v.Node != "", v.Node != "nFirst1CNTRL"
		update(t, s, v, v)
	}
	require.NoError(t, s.DeleteMachine(t.Context(), m))
	_, next := s.Host(t, "eng")
	assert.Equal(t, only(v, next), s.Inventory(t), "only UpdateVolume changes it")
}

func purged(t *testing.T, s Subject) {
	v, m := s.Host(t, "eng")
	v.Agents["qa"] = 1
	_, err := s.UpdateVolume(t.Context(), v)
	require.NoError(t, err)
	require.Error(t, s.DeleteVolume(t.Context(), v), "v is from before the machine")
	assert.Equal(t, only(v, m), s.Inventory(t))

	require.NoError(t, s.DeleteMachine(t.Context(), m))
	for range 2 {
		require.NoError(t, s.DeleteVolume(t.Context(), v))
	}
	assert.Zero(t, s.Inventory(t))

	fresh, next := s.Host(t, "eng")
	assert.Equal(t, cloud.Holdings{"eng": 0}, fresh.Agents)
	if !s.SellsNothing {
		require.NoError(t, s.DeleteVolume(t.Context(), v), "a late retry does not reach the successor")
	}
	assert.Equal(t, only(fresh, next), s.Inventory(t))
}

func foreign(t *testing.T, s Subject) {
	v, m := s.Host(t, "eng")
	want := only(v, m)
	v.Fleet, v.SizeGB, m.Fleet = "fleet2", 20, "fleet2"

	inventory, err := s.Observe(t.Context(), "fleet2")
	require.NoError(t, err)
	assert.Zero(t, inventory)
	_, err = s.Observe(t.Context(), "")
	assert.Error(t, err)
	_, err = s.UpdateVolume(t.Context(), v)
	assert.Error(t, err)
	_, err = s.CreateMachine(t.Context(), s.MachineSpec(v))
	assert.Error(t, err)
	if !s.SellsNothing {
		_, err = s.Resize(t.Context(), m, s.LargerType)
		assert.Error(t, err)
		_, err = s.SetPrivate(t.Context(), m, true)
		assert.Error(t, err)
		assert.Error(t, s.ForgetBootKey(t.Context(), m))
	}
	assert.Error(t, s.DeleteMachine(t.Context(), m))
	assert.Equal(t, want, s.Inventory(t))

	require.NoError(t, s.DeleteMachine(t.Context(), want.Machines[0]))
	assert.Error(t, s.DeleteVolume(t.Context(), v))
	assert.Len(t, s.Inventory(t).Volumes, 1)
}

func oddNames(t *testing.T, s Subject) {
	var last cloud.Volume
	for _, name := range oddHosts {
		v, m := s.Host(t, name)
		assert.Equal(t, name, m.Host)
		assert.Equal(t, cloud.Holdings{name: 0}, v.Agents)
		last = v
	}
	assert.Len(t, s.Inventory(t).Machines, len(oddHosts))

	for _, name := range oddHosts {
		last.Agents[name] = 0
	}
	for i := range 80 {
		last.Agents[fmt.Sprintf("squad-%02d", i)] = i % 3
	}
	updated, err := s.UpdateVolume(t.Context(), last)
	require.NoError(t, err)
	assert.Equal(t, last.Agents, updated.Agents)
}

func sideBySide(t *testing.T, s Subject) {
	s.Hosts(t, len(manyHosts))
	inventory := s.Inventory(t)
	require.Len(t, inventory.Volumes, len(manyHosts))
	require.Len(t, inventory.Machines, len(manyHosts))
	machines := map[string]string{}
	for _, m := range inventory.Machines {
		machines[m.Host] = m.ID
	}
	for _, v := range inventory.Volumes {
		assert.Equal(t, machines[v.Host], v.MachineID)
	}
}
