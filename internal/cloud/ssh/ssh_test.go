package ssh_test

import (
	"crypto/ed25519"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/cloud/cloudtest"
	"github.com/clawup/clawup/internal/cloud/ssh"
	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/host"
)

const labelsPath = "/var/lib/clawup/labels.json"

func keyOf(seed string) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed([]byte(strings.Repeat(seed, ed25519.SeedSize)))
}

type machines struct {
	ssh.Options
	t     *testing.T
	hosts *fakehost.Cloud
}

func start(t *testing.T, names ...string) *machines {
	m := &machines{t: t, hosts: fakehost.Start(t)}
	m.Options = ssh.Options{Machines: map[string]ssh.Machine{}, Key: keyOf("d"), Dial: m.hosts.Dial}
	for _, name := range names {
		entry, err := m.hosts.Own(name, "admin", host.AuthorizedKey(m.Key))
		require.NoError(t, err)
		m.Machines[name] = entry
	}
	return m
}

// subject is a new controller.
func (m *machines) subject() cloudtest.Subject {
	return cloudtest.Subject{Provider: ssh.New(m.Options), SellsNothing: true}
}

func (m *machines) path(path string) string { return m.hosts.Host("eng").Path(path) }

func (m *machines) write(path, data string) {
	require.NoError(m.t, os.MkdirAll(filepath.Dir(m.path(path)), 0o755))
	require.NoError(m.t, os.WriteFile(m.path(path), []byte(data), 0o644))
}

func (m *machines) edit(change func(*ssh.Machine)) {
	entry := m.Machines["eng"]
	change(&entry)
	m.Machines["eng"] = entry
}

func TestContract(t *testing.T) {
	cloudtest.Run(t, func(t *testing.T) cloudtest.Subject {
		// Each machine costs a shell at every observation, and most parts use only the first.
		if strings.Contains(t.Name(), "name_survives") || strings.Contains(t.Name(), "side_by_side") {
			return start(t, cloudtest.HostNames()...).subject()
		}
		return start(t, "eng").subject()
	})
}

func TestAMachineThatIsNotFit_IsRefusedAndLeftAsItIs(t *testing.T) {
	file := func(path, data string) func(*machines) { return func(m *machines) { m.write(path, data) } }
	for want, spoil := range map[string]func(*machines){
		"does not run systemd":          func(m *machines) { require.NoError(m.t, os.RemoveAll(m.path("/run/systemd"))) },
		"agent with the id 1001":        file("/etc/passwd", "agent:x:1001:1001::/home/agent:/bin/sh\n"),
		"agent with the id 1900":        file("/etc/passwd", "agent:x:1900:1900::/home/agent:/bin/sh\n"),
		"backup with the id 1901":       file("/etc/passwd", "backup:x:1901:100::/srv:/bin/sh\n"),
		"/etc/group has an entry":       file("/etc/group", "staff:x:1900:\n"),
		"needs the port 18789":          file("/proc/net/tcp", "   0: 0100007F:4965 00000000:0000 0A 00000000:00000000\n"),
		"holds files but no labels":     file("/var/lib/clawup/notes", "mine"),
		"its labels are gone":           file("/etc/clawup/setup", "stamp"),
		"sudo: a password is required":  file("/etc/sudo-asks", ""),
		"processor is x64":              func(m *machines) { m.edit(func(e *ssh.Machine) { e.Arch = "arm64" }) },
		"does not hold the hostKey":     func(m *machines) { m.edit(func(e *ssh.Machine) { e.HostKey = host.AuthorizedKey(keyOf("x")) }) },
		"`clawup key --ssh`":            func(m *machines) { m.Key = keyOf("x") },
		"the host eng is not under mac": func(m *machines) { clear(m.Machines) },
	} {
		t.Run(want, func(t *testing.T) {
			m := start(t, "eng")
			spoil(m)
			s := m.subject()
			_, err := s.CreateVolume(t.Context(), s.VolumeSpec("eng"))
			require.ErrorContains(t, err, want)
			assert.NoFileExists(t, m.path(labelsPath))
		})
	}
}

func TestRootNeedsNoSudo(t *testing.T) {
	m := start(t)
	entry, err := m.hosts.Own("eng", "root", host.AuthorizedKey(m.Key))
	require.NoError(t, err)
	m.Machines["eng"] = entry
	m.write("/etc/sudo-asks", "")
	m.subject().Host(t, "eng")
}

func TestAClaimedMachine_IsRefusedToOthers(t *testing.T) {
	m := start(t, "eng")
	s := m.subject()
	s.Host(t, "eng")
	before, err := os.ReadFile(m.path(labelsPath))
	require.NoError(t, err)

	spec := s.VolumeSpec("eng")
	spec.Fleet = "fleet2"
	_, err = s.CreateVolume(t.Context(), spec)
	require.ErrorContains(t, err, "another fleet has claimed it")

	m.Machines = map[string]ssh.Machine{"dev": m.Machines["eng"]}
	s = m.subject()
	require.ErrorContains(t, s.Inventory(t).Unread["dev"], "this fleet's host eng")
	_, err = s.CreateVolume(t.Context(), s.VolumeSpec("dev"))
	require.ErrorContains(t, err, "this fleet's host eng")

	after, err := os.ReadFile(m.path(labelsPath))
	require.NoError(t, err)
	assert.Equal(t, string(before), string(after))
}

func TestLabelsThatCannotBeUsed_DoNotPassForNone(t *testing.T) {
	m := start(t, "eng")
	s := m.subject()
	for text, want := range map[string]string{"": "damaged", `{"version":1`: "damaged", `{"version":2}`: "newer clawup"} {
		m.write(labelsPath, text)
		require.ErrorContains(t, s.Inventory(t).Unread["eng"], want)
		_, err := s.CreateVolume(t.Context(), s.VolumeSpec("eng"))
		require.ErrorContains(t, err, want)
	}
}

func TestControllersSideBySide_ShareOneMachineAndLoseNoLabel(t *testing.T) {
	m := start(t, "eng")
	want, ids := cloud.Holdings{}, make([]string, 5)
	var controllers sync.WaitGroup
	for i := range ids {
		agent := fmt.Sprint("agent-", i)
		want[agent] = i
		controllers.Go(func() {
			s := m.subject()
			spec := s.VolumeSpec("eng")
			spec.Agents = cloud.Holdings{agent: i}
			v, err := s.CreateVolume(t.Context(), spec)
			assert.NoError(t, err)
			machine, err := s.CreateMachine(t.Context(), s.MachineSpec(v))
			assert.NoError(t, err)
			ids[i] = machine.ID
		})
	}
	controllers.Wait()
	volume := m.subject().Inventory(t).Volumes[0]
	assert.Equal(t, want, volume.Agents)
	for _, id := range ids {
		assert.Equal(t, volume.MachineID, id)
	}
}

func TestARetiredHost_IsNotSetUpByAnApplyThatSawItActive(t *testing.T) {
	m := start(t, "eng")
	provider := ssh.New(m.Options)
	_, machine := cloudtest.Subject{Provider: provider, SellsNothing: true}.Host(t, "eng")
	session, err := provider.Open(t.Context(), machine, host.Act)
	require.NoError(t, err)
	defer session.Close()
	require.NoError(t, session.Setup(t.Context(), host.Volume{}))

	require.NoError(t, m.subject().DeleteMachine(t.Context(), machine))
	state, err := session.Probe(t.Context())
	require.NoError(t, err)
	assert.False(t, state.SetUp(host.Volume{}))
	require.ErrorContains(t, session.Setup(t.Context(), host.Volume{}), "has just retired the host")
}
