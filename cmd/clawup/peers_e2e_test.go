//go:build e2e && linux

package main_test

import (
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/release"
)

const peerFile = "PEER.md"

// OpenSSH's default key exchange costs far more CPU time than this one, which is clawup's with these hosts.
const sshConfig = `User clawup
IdentityFile %[1]s/key
UserKnownHostsFile %[1]s/known_hosts
BatchMode yes
KexAlgorithms curve25519-sha256
`

const ansibleConfig = `[defaults]
inventory = inventory
forks = 50
gathering = explicit
interpreter_python = /usr/bin/python3
[ssh_connection]
pipelining = true
transfer_method = piped
usetty = false
control_path_dir = /run/ansible
ssh_args = -F %s/ssh_config -o ControlMaster=auto -o ControlPersist=10m
`

// The check is raw, which starts no Python on the host.
const playbook = `- hosts: all
  tasks:
    - become: true
      copy: {src: "{{ soul }}", dest: "{{ workspace }}/%s", owner: agent, group: agent, mode: "644"}
    - raw: curl -fsS http://127.0.0.1:%d/readyz
`

// peers are other ways to bring a file to a fleet's hosts.
type peers struct {
	b     *testing.B
	fleet *benchFleet
	dir   string
}

func newPeers(b *testing.B, f *benchFleet) peers {
	p := peers{b, f, b.TempDir()}
	key, err := ssh.MarshalPrivateKey(f.keys.DeployKey(), "")
	require.NoError(b, err)
	var known, inventory strings.Builder
	for i, m := range f.hosts {
		fmt.Fprintln(&known, m.Address, host.AuthorizedKey(f.keys.HostKey(fakefleet.Name(i))))
		fmt.Fprintf(&inventory, "%s soul=%s workspace=%s\n", m.Address, filepath.Join(f.dir, soulOf(i)), workspaceOf(i))
	}
	for name, text := range map[string]string{
		"key": string(pem.EncodeToMemory(key)), "known_hosts": known.String(), "ssh_config": fmt.Sprintf(sshConfig, p.dir),
		"inventory": inventory.String(), "ansible.cfg": fmt.Sprintf(ansibleConfig, p.dir), "edit.yaml": fmt.Sprintf(playbook, peerFile, release.GatewayPort),
	} {
		require.NoError(b, os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o600))
	}
	return p
}

// ssh is the floor: one login to each host, which writes the file as the agents' user.
func (p peers) ssh() []*exec.Cmd {
	var cmds []*exec.Cmd
	for i, m := range p.fleet.hosts {
		soul, err := os.ReadFile(filepath.Join(p.fleet.dir, soulOf(i)))
		require.NoError(p.b, err)
		cmd := p.fleet.command("ssh", "-F", p.dir+"/ssh_config", m.Address, "sudo -u agent dd status=none of="+workspaceOf(i)+"/"+peerFile)
		cmd.Stdin = strings.NewReader(string(soul))
		cmds = append(cmds, cmd)
	}
	return cmds
}

func (p peers) ansible() []*exec.Cmd {
	cmd := p.fleet.command("ansible-playbook", "edit.yaml")
	cmd.Dir = p.dir
	return []*exec.Cmd{cmd}
}
