package cloudtest

import (
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/cloud"
)

var sellers = []part{
	{"a volume never shrinks", neverShrinks},
	{"a stopped machine is started", restarted},
	{"a machine is resized up and back", resized},
	{"an unknown type is refused", unknownType},
	{"one host is in two regions at once", twoRegions},
	{"SSH is closed and opened again", private},
	{"strangers are found in every region", strangers},
}

func neverShrinks(t *testing.T, s Subject) {
	v, m := s.Host(t, "eng")
	v.SizeGB = 20
	_, err := s.UpdateVolume(t.Context(), v)
	require.NoError(t, err)
	smaller := v
	smaller.SizeGB = 15
	_, err = s.UpdateVolume(t.Context(), smaller)
	require.ErrorContains(t, err, "cannot shrink")
	_, err = s.CreateVolume(t.Context(), s.VolumeSpec("eng"))
	require.NoError(t, err, "a late retry takes nothing away")
	assert.Equal(t, only(v, m), s.Inventory(t))
}

func restarted(t *testing.T, s Subject) {
	v, m := s.Host(t, "eng")
	s.PowerOff(m)
	assert.False(t, s.Inventory(t).Machines[0].Running)
	again, err := s.CreateMachine(t.Context(), s.MachineSpec(v))
	require.NoError(t, err)
	assert.Equal(t, m.ID, again.ID)
	assert.True(t, again.Running)
	assert.Equal(t, only(v, again), s.Inventory(t))
}

func resized(t *testing.T, s Subject) {
	v, m := s.Host(t, "eng")
	for _, machineType := range []string{s.LargerType, s.LargerType, s.Type} {
		got, err := s.Resize(t.Context(), m, machineType)
		require.NoError(t, err)
		m.Type, m.Address = machineType, got.Address
		assert.Equal(t, m, got)
	}
	_, err := s.Resize(t.Context(), m, s.ArmType)
	require.ErrorContains(t, err, "architecture")
	assert.Equal(t, only(v, m), s.Inventory(t))
}

func unknownType(t *testing.T, s Subject) {
	require.ErrorContains(t, s.CheckStock(t.Context(), s.Region, "abacus"), "abacus")
	v, m := s.Host(t, "eng")
	_, err := s.Resize(t.Context(), m, "abacus")
	require.ErrorContains(t, err, "abacus")
	assert.Equal(t, only(v, m), s.Inventory(t))
}

func twoRegions(t *testing.T, s Subject) {
	there := s
	there.Region = s.OtherRegion
	oldVolume, oldMachine := s.Host(t, "eng")
	v, m := there.Host(t, "eng")
	assert.Equal(t, s.OtherRegion, v.Region)
	assert.Equal(t, s.OtherRegion, m.Region)

	v.Agents = cloud.Holdings{"eng": 1}
	v, err := s.UpdateVolume(t.Context(), v)
	require.NoError(t, err)
	oldVolume.MachineID = oldMachine.ID
	inventory := s.Inventory(t)
	assert.ElementsMatch(t, []cloud.Machine{oldMachine, m}, inventory.Machines)
	assert.ElementsMatch(t, []cloud.Volume{oldVolume, v}, inventory.Volumes)

	require.NoError(t, s.DeleteMachine(t.Context(), oldMachine))
	require.NoError(t, s.DeleteVolume(t.Context(), oldVolume))
	assert.Equal(t, only(v, m), s.Inventory(t))
}

func private(t *testing.T, s Subject) {
	_, neighbour := s.Host(t, "host-0")
	v, m := s.Host(t, "eng")
	for _, m.Private = range []bool{false, true, true, false, true} {
		got, err := s.SetPrivate(t.Context(), m, m.Private)
		require.NoError(t, err)
		assert.Equal(t, m, got)
		assert.Contains(t, s.Inventory(t).Machines, m)
		assert.Equal(t, map[bool][]string{false: {"22"}}[m.Private], s.OpenPorts(m))
	}
	assert.Equal(t, []string{"22"}, s.OpenPorts(neighbour))

	s.PowerOff(m)
	again, err := s.CreateMachine(t.Context(), s.MachineSpec(v))
	require.NoError(t, err)
	assert.True(t, again.Private)
	assert.Empty(t, s.OpenPorts(again), "a start opens no port")

	require.NoError(t, s.DeleteMachine(t.Context(), m))
	_, next := s.Host(t, "eng")
	assert.False(t, next.Private)
	assert.Equal(t, []string{"22"}, s.OpenPorts(next))
}

func strangers(t *testing.T, s Subject) {
	s.Host(t, "eng")
	s.AddStranger(s.Region, "prod-pm")
	s.AddStranger(s.OtherRegion, "prod-qa")
	s.AddStranger(s.Region, "not-prod-pm")
	found, err := s.Strangers(t.Context(), "prod-")
	require.NoError(t, err)
	var names []string
	for _, stranger := range found {
		names = append(names, stranger.Name)
		_, _, err := net.SplitHostPort(stranger.Address)
		require.NoError(t, err)
	}
	assert.ElementsMatch(t, []string{"prod-pm", "prod-qa"}, names)
	assert.Len(t, s.Inventory(t).Machines, 1)

	found, err = s.Strangers(t.Context(), "*")
	require.NoError(t, err)
	assert.Empty(t, found, "a prefix is no pattern")
}
