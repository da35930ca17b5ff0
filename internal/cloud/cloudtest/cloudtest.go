// Package cloudtest is the contract test that every cloud.Provider must pass.
package cloudtest

import (
	"crypto/ed25519"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/clawup/clawup/internal/cloud"
)

const fleet = "fleet1"

// Subject is a provider on an empty account, and what the contract must know of it.
type Subject struct {
	cloud.Provider
	Region     string
	Type       string
	LargerType string // of the same architecture
	ArmType    string // of another architecture than Type
	// PowerOff stops a machine as a user would in the console.
	PowerOff func(cloud.Machine)
}

// Run checks the contract, with a new subject for each part.
func Run(t *testing.T, newSubject func(*testing.T) Subject) {
	for name, check := range map[string]func(*testing.T, Subject){
		"a host is observed as it was created":  observed,
		"a repeated create changes nothing":     repeated,
		"a volume outlives its machine":         outlives,
		"a volume grows and never shrinks":      grows,
		"a stopped machine is started":          restarted,
		"a machine is resized up and back":      resized,
		"another fleet's resources are refused": foreign,
		"any agent's name survives":             oddNames,
		"hosts are created side by side":        sideBySide,
		"an unknown type is refused":            unknownType,
	} {
		t.Run(name, func(t *testing.T) { check(t, newSubject(t)) })
	}
}

// VolumeSpec describes the volume of a host with one agent of the same name.
func (s Subject) VolumeSpec(host string) cloud.VolumeSpec {
	return cloud.VolumeSpec{Owner: cloud.Owner{Fleet: fleet, Stack: "prod", Host: host, Region: s.Region}, SizeGB: 10, Agents: cloud.Holdings{host: 0}, MachineType: s.Type}
}

var deployKey = sync.OnceValue(func() string {
	key, err := ssh.NewPublicKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)).Public())
	if err != nil {
		panic(err)
	}
	return string(ssh.MarshalAuthorizedKey(key))
})

// MachineSpec describes a machine for the volume.
func (s Subject) MachineSpec(v cloud.Volume) cloud.MachineSpec {
	return cloud.MachineSpec{Volume: v, Type: s.Type, UserData: []byte("#cloud-config\n"), BootNonce: "nonce1", DeployKey: deployKey()}
}

// Host creates a host, and returns its volume as it was before the machine.
func (s Subject) Host(t *testing.T, host string) (cloud.Volume, cloud.Machine) {
	t.Helper()
	v, err := s.CreateVolume(t.Context(), s.VolumeSpec(host))
	require.NoError(t, err)
	m, err := s.CreateMachine(t.Context(), s.MachineSpec(v))
	require.NoError(t, err)
	return v, m
}

// Hosts creates n hosts at once.
func (s Subject) Hosts(t *testing.T, n int) {
	var hosts sync.WaitGroup
	for i := range n {
		hosts.Go(func() {
			v, err := s.CreateVolume(t.Context(), s.VolumeSpec(fmt.Sprint("host-", i)))
			if err == nil {
				_, err = s.CreateMachine(t.Context(), s.MachineSpec(v))
			}
			assert.NoError(t, err)
		})
	}
	hosts.Wait()
}

// Inventory observes the fleet that the specs belong to.
func (s Subject) Inventory(t *testing.T) cloud.Inventory {
	t.Helper()
	inventory, err := s.Observe(t.Context(), fleet)
	require.NoError(t, err)
	return inventory
}

func only(v cloud.Volume, m cloud.Machine) cloud.Inventory {
	v.MachineID = m.ID
	return cloud.Inventory{Machines: []cloud.Machine{m}, Volumes: []cloud.Volume{v}}
}

func observed(t *testing.T, s Subject) {
	assert.Zero(t, s.Inventory(t))
	require.NoError(t, s.CheckStock(t.Context(), s.Region, s.Type))
	v, m := s.Host(t, "eng")

	owner := s.VolumeSpec("eng").Owner
	assert.Equal(t, cloud.Volume{Owner: owner, ID: v.ID, SizeGB: 10, Device: v.Device, Agents: cloud.Holdings{"eng": 0}}, v)
	assert.Equal(t, cloud.Machine{Owner: owner, ID: m.ID, Type: s.Type, Address: m.Address, Running: true, BootNonce: "nonce1"}, m)
	assert.Regexp(t, "^/dev/", v.Device)
	_, _, err := net.SplitHostPort(m.Address)
	require.NoError(t, err)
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
	assert.NotEqual(t, m.ID, next.ID)
	assert.Equal(t, "nonce2", next.BootNonce)
	require.NoError(t, s.DeleteMachine(t.Context(), m), "a late retry does not reach the successor")
	assert.Equal(t, only(v, next), s.Inventory(t))
}

func grows(t *testing.T, s Subject) {
	v, m := s.Host(t, "eng")
	v.SizeGB, v.Agents, v.MachineID = 20, cloud.Holdings{"eng": 0, "qa": 3}, m.ID
	for range 2 {
		updated, err := s.UpdateVolume(t.Context(), v)
		require.NoError(t, err)
		assert.Equal(t, v, updated)
	}
	smaller := v
	smaller.SizeGB = 15
	_, err := s.UpdateVolume(t.Context(), smaller)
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
	_, err = s.Resize(t.Context(), m, s.LargerType)
	assert.Error(t, err)
	assert.Error(t, s.ForgetBootKey(t.Context(), m))
	assert.Error(t, s.DeleteMachine(t.Context(), m))
	assert.Equal(t, want, s.Inventory(t))
}

func oddNames(t *testing.T, s Subject) {
	long := strings.Repeat("a", 62)
	names := []string{"_", "_a", "a-", "a-b", "a_b", long + "_", long + "b", long + "c"}
	var last cloud.Volume
	for _, name := range names {
		v, m := s.Host(t, name)
		assert.Equal(t, name, m.Host)
		assert.Equal(t, cloud.Holdings{name: 0}, v.Agents)
		last = v
	}
	assert.Len(t, s.Inventory(t).Machines, len(names))

	for _, name := range names {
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
	s.Hosts(t, 6)
	inventory := s.Inventory(t)
	require.Len(t, inventory.Volumes, 6)
	require.Len(t, inventory.Machines, 6)
	machines := map[string]string{}
	for _, m := range inventory.Machines {
		machines[m.Host] = m.ID
	}
	for _, v := range inventory.Volumes {
		assert.Equal(t, machines[v.Host], v.MachineID)
	}
}

func unknownType(t *testing.T, s Subject) {
	require.ErrorContains(t, s.CheckStock(t.Context(), s.Region, "abacus"), "abacus")
	v, m := s.Host(t, "eng")
	_, err := s.Resize(t.Context(), m, "abacus")
	require.ErrorContains(t, err, "abacus")
	assert.Equal(t, only(v, m), s.Inventory(t))
}
