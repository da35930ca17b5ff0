// Package cloudtest is the contract test that every cloud.Provider must pass.
package cloudtest

import (
	"crypto/ed25519"
	"fmt"
	"slices"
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
	// SellsNothing is for a provider of machines that the user already has, one for each of HostNames.
	// It has no region, type, boot key, device, firewall or stranger, records any size, and leaves the fields below empty.
	SellsNothing bool

	Region      string
	OtherRegion string // that also has Type
	Type        string
	LargerType  string // of the same architecture
	ArmType     string // of another architecture than Type
	// PowerOff stops a machine as a user would in the console.
	PowerOff func(cloud.Machine)
	// AddStranger starts a server that has a name and no labels.
	AddStranger func(region, name string)
	// OpenPorts reads from the firewall's rules which ports of the machine the internet reaches.
	OpenPorts func(cloud.Machine) []string
}

var (
	longName  = strings.Repeat("a", 62)
	oddHosts  = []string{"_", "_a", "a-", "a-b", "a_b", longName + "_", longName + "b", longName + "c"}
	manyHosts = []string{"host-0", "host-1", "host-2", "host-3", "host-4", "host-5"}
)

// HostNames lists each host that the contract creates.
func HostNames() []string { return slices.Concat([]string{"eng"}, oddHosts, manyHosts) }

type part struct {
	name  string
	check func(*testing.T, Subject)
}

// Run checks the contract, with a new subject for each part.
func Run(t *testing.T, newSubject func(*testing.T) Subject) {
	sellsNothing := false
	for i, p := range slices.Concat(everyProvider, sellers) {
		if i == len(everyProvider) && sellsNothing {
			return
		}
		t.Run(p.name, func(t *testing.T) {
			s := newSubject(t)
			sellsNothing = s.SellsNothing
			p.check(t, s)
		})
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

// kept is the boot nonce of a machine that was created with this one.
func (s Subject) kept(nonce string) string {
	if s.SellsNothing {
		return ""
	}
	return nonce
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
