//go:build e2e && linux

package machine_test

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/clawup/clawup/internal/fake/hetzner"
	"github.com/clawup/clawup/internal/fake/machine"
	"github.com/clawup/clawup/internal/fake/mirror"
)

func TestMain(m *testing.M) { machine.Main(m) }

func TestHostAcceptsSSHWithPinnedKeysAndInstallsFromTheMirror(t *testing.T) {
	network := machine.NewNetwork(t)
	packages, err := mirror.New(machine.Cache())
	require.NoError(t, err)
	runtime := packages.Runtime(network.Serve(packages))
	hostKey, hostPEM := newKey(t)
	userKey, _ := newKey(t)
	host := boot(t, network, machine.Spec{UserData: fmt.Appendf(nil, `#cloud-config
users: [{name: claw, shell: /bin/bash, ssh_authorized_keys: [%q]}]
ssh_keys: {ed25519_private: %q, ed25519_public: %q}
`, publicKey(userKey), hostPEM, publicKey(hostKey))})

	client, err := ssh.Dial("tcp", net.JoinHostPort(host.Address, "22"), &ssh.ClientConfig{
		User:              "claw",
		Auth:              []ssh.AuthMethod{ssh.PublicKeys(userKey)},
		HostKeyCallback:   ssh.FixedHostKey(hostKey.PublicKey()),
		HostKeyAlgorithms: []string{ssh.KeyAlgoED25519},
	})
	require.NoError(t, err)
	defer client.Close()
	session, err := client.NewSession()
	require.NoError(t, err)
	out, err := session.CombinedOutput(fmt.Sprintf(`set -e
		curl -fsSo node.tar.gz %s
		echo '%s node.tar.gz' | sha256sum --check --quiet
		mkdir node && tar -C node --strip-components=1 -xf node.tar.gz
		export PATH=$PWD/node/bin:$PATH npm_config_registry=%s
		node --version
		npm view openclaw@%s dist.integrity
		npm install --loglevel=error @openclaw/fs-safe@0.18.1 >/dev/null
		ls node_modules/@openclaw`,
		runtime.NodeURL, runtime.NodeSHA256, runtime.NPMRegistry, runtime.OpenClawVersion))
	require.NoError(t, err, "%s", out)
	assert.Equal(t, []string{"v" + runtime.NodeVersion, runtime.OpenClawIntegrity, "fs-safe", "fs-safe-linux-x64-gnu"}, strings.Fields(string(out)))
	assert.Empty(t, run(t, host, "ip route show default"))
}

func TestHetznerVolumeOutlivesARebootAndItsServer(t *testing.T) {
	ctx := t.Context()
	network := machine.NewNetwork(t)
	backend := network.Hetzner()
	start := func(id int64, volumes ...hetzner.Volume) *machine.Machine {
		address, err := backend.Boot(ctx, hetzner.Machine{ID: id, UserData: "#cloud-config\n{}\n", Volumes: volumes})
		require.NoError(t, err)
		return network.Machine(address)
	}
	volume := hetzner.Volume{ID: 7, SizeGB: 10}
	require.NoError(t, backend.CreateVolume(ctx, volume))
	first, second := start(1, volume), start(2)
	require.NoError(t, backend.PowerOff(ctx, 2))
	require.NoError(t, first.Wait(ctx))

	run(t, first, fmt.Sprintf(`mkfs.ext4 -q %[1]s
		mkdir /data && echo '%[1]s /data ext4 nofail 0 0' >>/etc/fstab && mount /data
		echo remembered >/data/memory
		systemctl start nftables && nft list table inet filter
		touch /run/first-boot
		systemd-run --on-active=1s --timer-property=AccuracySec=1ms systemctl reboot`, volume.Device()))
	require.Eventually(t, func() bool {
		_, err := first.Run(ctx, "test -d /run/systemd/system && test ! -e /run/first-boot")
		return err == nil
	}, 2*time.Minute, 100*time.Millisecond)
	require.NoError(t, first.Wait(ctx))
	assert.Equal(t, "remembered\n", run(t, first, "cat /data/memory"))
	assert.Empty(t, run(t, first, "nft list tables"))
	assert.Contains(t, first.Journal(), "Mounted data.mount")

	require.NoError(t, backend.Destroy(ctx, 1))
	assert.False(t, first.Running())
	volume.SizeGB = 11
	require.NoError(t, backend.GrowVolume(ctx, volume))
	require.Same(t, second, start(2, volume))
	require.NoError(t, second.Wait(ctx))
	assert.Equal(t, fmt.Sprintf("remembered\n%d\n", 11<<30),
		run(t, second, fmt.Sprintf("mount %[1]s /mnt; cat /mnt/memory; blockdev --getsize64 %[1]s", volume.Device())))
}

func boot(t *testing.T, network *machine.Network, spec machine.Spec) *machine.Machine {
	t.Helper()
	m, err := network.Boot(spec)
	require.NoError(t, err)
	require.NoError(t, m.Wait(t.Context()))
	return m
}

func run(t *testing.T, m *machine.Machine, script string) string {
	t.Helper()
	out, err := m.Run(t.Context(), script)
	require.NoError(t, err)
	return out
}

func newKey(t *testing.T) (ssh.Signer, []byte) {
	t.Helper()
	_, key, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	require.NoError(t, err)
	block, err := ssh.MarshalPrivateKey(key, "")
	require.NoError(t, err)
	return signer, pem.EncodeToMemory(block)
}

func publicKey(s ssh.Signer) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(s.PublicKey())))
}
