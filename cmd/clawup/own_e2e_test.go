//go:build e2e && linux

package main_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	sshprovider "github.com/clawup/clawup/internal/cloud/ssh"
	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	"github.com/clawup/clawup/internal/fake/machine"
	"github.com/clawup/clawup/internal/fake/model"
	"github.com/clawup/clawup/internal/gateway"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/release"
)

const (
	localRoot    = "/home/owner/.local/share/clawup/local/team/agent-eng"
	ownWorkspace = "/var/lib/clawup/home/.openclaw/workspaces/agent-eng"

	// The computer has a user with no sudo who runs clawup, one with sudo whose login is chatty, and rules of its own.
	computerUserData = `#cloud-config
users:
  - {name: owner, shell: /bin/bash}
  - {name: admin, shell: /bin/bash, sudo: "ALL=(ALL) NOPASSWD:ALL"}
runcmd:
  - echo 'echo Welcome' >/home/admin/.bashrc
  - nft add table inet theirs
  - runuser -l owner -c 'mkdir .openclaw; echo "{}" >.openclaw/openclaw.json; echo private-words >diary'
`
	listTheirOpenClaw = `find /home/owner/.openclaw -printf '%p %s %T@ %C@\n'`
	showHostKey       = `cat /etc/ssh/ssh_host_ed25519_key.pub`
	listTheirSSHD     = `cat /etc/ssh/sshd_config /etc/ssh/ssh_host_*; ls /etc/ssh/sshd_config.d`
)

// computer is a booted machine on which the built program runs, and which is also the fleet's host.
type computer struct {
	*realWorld
	machine  *machine.Machine
	modelURL string
}

func newComputer(t *testing.T) *computer {
	c := &computer{realWorld: newRealWorld(t)}
	// The model calls the tool that is named between two §, with the arguments that follow, and answers with its output.
	c.model = model.New(func(r model.Request) model.Reply {
		if output, ran := r.ToolOutput(); ran {
			return model.Reply{Text: "output: " + output}
		}
		tool, arguments, _ := strings.Cut(strings.Split(r.Task()+"§§", "§")[1], " ")
		return model.Reply{Text: "done", Call: model.Call{Tool: tool, Arguments: arguments}}
	})
	c.modelURL = c.network.Serve(c.model)
	var err error
	c.machine, err = c.network.Boot(machine.Spec{UserData: []byte(computerUserData)})
	require.NoError(t, err)
	require.NoError(t, c.machine.Wait(c.context()))
	program, err := os.ReadFile(c.binary)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(c.machine.Path("/usr/local/bin/clawup"), program, 0o755))
	c.write("secrets.yaml", c.secrets("SCRIPTED_API_KEY"))
	for name, text := range fakefleet.Small() {
		c.write(name, text)
	}
	return c
}

func (c *computer) write(name, text string) {
	path := c.machine.Path("/home/owner/fleet/" + name)
	require.NoError(c.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(c.t, os.WriteFile(path, []byte(text), 0o644))
}

// use puts the one agent on a provider.
func (c *computer) use(provider, user, keyType string) {
	mirror, _, _ := strings.Cut(c.settings, "\n")
	c.write("clawup.yaml", fmt.Sprintf(`stackName: team
provider: %s
ownerName: Owner
defaultModel: scripted/main
modelProviders: {scripted: {baseUrl: %s/v1}}
%s
machines:
  agent-eng: {address: 127.0.0.1, user: %s, hostKey: %q}
agents: [{identity: ./eng}]
`, provider, c.modelURL, mirror, user, c.root("ssh-keyscan -t "+keyType+" 127.0.0.1")))
}

func (c *computer) root(script string) string {
	c.t.Helper()
	out, err := c.machine.Run(c.context(), script)
	require.NoError(c.t, err, out)
	return strings.TrimSpace(out)
}

// try runs the program as the owner, and returns all that it printed.
func (c *computer) try(args string) (string, error) {
	began := time.Now()
	out, err := c.machine.Run(c.context(), fmt.Sprintf("setpriv --reuid=owner --regid=owner --clear-groups --reset-env "+
		"env AWS_EC2_METADATA_DISABLED=true CLAWUP_KEY=%s clawup -C /home/owner/fleet %s 2>&1", c.key.Reveal(), args))
	c.t.Logf("clawup %s took %s:\n%s", args, time.Since(began).Round(time.Millisecond), out)
	return out, err
}

func (c *computer) clawup(args string) string {
	c.t.Helper()
	out, err := c.try(args)
	require.NoError(c.t, err)
	return out
}

// call has the agent, whose gateway is on this port of the computer, call a tool.
func (c *computer) call(port int, tool, arguments string) string {
	c.t.Helper()
	keys := c.key.Keyring(c.file.FleetID)
	deployKey, err := ssh.NewSignerFromKey(keys.DeployKey())
	require.NoError(c.t, err)
	hostKey, _, _, _, err := ssh.ParseAuthorizedKey([]byte(c.root(showHostKey)))
	require.NoError(c.t, err)
	conn, err := ssh.Dial("tcp", c.machine.Address+":22", &ssh.ClientConfig{
		User: "admin", Auth: []ssh.AuthMethod{ssh.PublicKeys(deployKey)},
		HostKeyCallback: ssh.FixedHostKey(hostKey), HostKeyAlgorithms: []string{hostKey.Type()},
	})
	require.NoError(c.t, err)
	defer conn.Close()
	client, err := gateway.Connect(c.context(), func(ctx context.Context) (net.Conn, error) {
		return conn.DialContext(ctx, "tcp", fmt.Sprint("127.0.0.1:", port))
	}, keys.GatewayToken("agent-eng"))
	require.NoError(c.t, err)
	defer client.Close()
	c.serial++
	answer, err := client.Ask(c.context(), "agent-eng", fmt.Sprint("test-", c.serial), "§"+tool+" "+arguments+"§")
	require.NoError(c.t, err)
	c.t.Logf("%s %s: %s", tool, arguments, answer)
	return answer
}

// The steps share one computer and one download, because an install takes a minute.
func TestOwnComputer(t *testing.T) {
	c := newComputer(t)
	step := func(name string, test func(t *testing.T)) {
		if !t.Run(name, func(t *testing.T) { c.t = t; test(t) }) {
			t.FailNow()
		}
	}
	port := release.LocalPort("team", "agent-eng")
	theirOpenClaw, theirSSHD := c.root(listTheirOpenClaw), c.root(listTheirSSHD)
	holdingSecrets := func(dirs string) string {
		return c.root("grep -rlsF " + secretValue("SCRIPTED_API_KEY") + " " + dirs + " || true")
	}

	step("local: an agent runs as a user with no root, and is confined", func(t *testing.T) {
		c.use("local", "admin", "ed25519")
		line := c.clawup("key --ssh")
		assert.True(t, strings.HasPrefix(line, host.AuthorizedKey(c.key.Keyring(c.file.FleetID).DeployKey())))
		c.root(fmt.Sprintf("for home in /home/admin /root; do mkdir -p $home/.ssh; echo '%s' >$home/.ssh/authorized_keys; done", line))
		assert.Contains(t, c.clawup("apply"), "agent-eng: created")

		c.call(port, "write", `{"path":"MEMORY.md","content":"remember me"}`)
		assert.Contains(t, c.call(port, "read", `{"path":"MEMORY.md"}`), "remember me")
		assert.Equal(t, "remember me", c.root("cat "+localRoot+ownWorkspace+"/MEMORY.md"))
		c.call(port, "exec", `{"command":"touch /home/owner/ran"}`)
		c.call(port, "write", `{"path":"/home/owner/written","content":"x"}`)
		assert.NotContains(t, c.call(port, "read", `{"path":"/home/owner/diary"}`), "private-words")
		assert.NotContains(t, c.call(port, "read", `{"path":"../secrets.json"}`), secretValue("SCRIPTED_API_KEY"))
		assert.Equal(t, "diary\nfleet", c.root("ls /home/owner"))
		for _, tool := range c.model.Requests()[0].Tools {
			assert.NotContains(t, []string{"exec", "process"}, tool.Function.Name)
		}

		listeners := c.root(fmt.Sprint("ss -Hltn sport = :", port, " | awk '{print $4}'"))
		assert.Regexp(t, `^((127\.0\.0\.1|\[::1\]):\d+\s*)+$`, listeners)
		assert.NotContains(t, c.root("for id in $(pgrep -u owner); do cat /proc/$id/environ || true; done"), c.key.Reveal())

		c.write("eng/SOUL.md", "Be kind.\n")
		assert.Contains(t, c.clawup("apply"), "agent-eng: updated")
		assert.Contains(t, c.clawup("status"), "healthy")
		assert.NotEmpty(t, holdingSecrets(localRoot+"/etc"))
	})

	step("ssh: a machine that is not fit is refused, and the agent stays", func(t *testing.T) {
		c.use("ssh", "admin", "rsa")
		for _, tt := range []struct{ spoil, mend, want string }{
			{"useradd agent", "userdel agent", "needs the name agent"},
			{"echo AllowTcpForwarding no >/etc/ssh/sshd_config.d/no.conf", "rm /etc/ssh/sshd_config.d/no.conf", "forwards no port"},
		} {
			c.root(tt.spoil + "; systemctl restart ssh")
			out, err := c.try("apply")
			require.Error(t, err)
			assert.Contains(t, out, tt.want)
			c.root(tt.mend + "; systemctl restart ssh; test ! -e /var/lib/clawup; pgrep -u owner")
		}
	})

	step("ssh: the agent moves there, and leaves no process behind", func(t *testing.T) {
		c.root("cp -a " + localRoot + "/opt/clawup /opt/; chown -hR root:root /opt/clawup")
		c.clawup("apply")
		assert.Contains(t, c.call(release.GatewayPort, "exec", `{"command":"id -un; cat MEMORY.md"}`), "agent\nremember me")
		assert.Empty(t, c.root("pgrep -au owner || true"))
		assert.Empty(t, holdingSecrets(localRoot+"/etc "+localRoot+"/var "+localRoot+"/gateway.log"))
		assert.Equal(t, theirOpenClaw, c.root(listTheirOpenClaw))

		rules := c.root("nft list ruleset")
		assert.Contains(t, rules, "table inet theirs")
		assert.NotContains(t, rules, "hook input")
		assert.Regexp(t, `meta skuid \{ 1900, 1901 \} ip daddr 169.254.169.254 .*reject`, rules)
		assert.Equal(t, theirSSHD, c.root(listTheirSSHD))

		c.use("ssh", "root", "ecdsa")
		for _, soul := range []string{"One.", "Two.", "Three."} {
			c.write("eng/SOUL.md", soul)
			assert.Contains(t, c.clawup("apply"), "agent-eng: updated")
			assert.Equal(t, soul, c.root("cat "+ownWorkspace+"/SOUL.md"))
		}
		require.NoError(t, c.machine.Reboot(c.context()))
		require.NoError(t, c.machine.Wait(c.context()))
		c.root("systemctl is-active clawup-gateway")
	})

	step("ssh: retiring stops the agent for good and keeps its memory", func(t *testing.T) {
		// An apply would have to start another agent, since it never retires every host.
		provider := sshprovider.New(sshprovider.Options{
			Key: c.key.Keyring(c.file.FleetID).DeployKey(), Dial: new(net.Dialer).DialContext,
			Machines: map[string]sshprovider.Machine{"agent-eng": {Address: c.machine.Address + ":22", HostKey: c.root(showHostKey), User: "admin"}},
		})
		inventory, err := provider.Observe(c.context(), c.file.FleetID)
		require.NoError(t, err)
		require.Len(t, inventory.Machines, 1)
		require.NoError(t, provider.DeleteMachine(c.context(), inventory.Machines[0]))
		assert.Empty(t, c.root("pgrep -au agent || true"))
		assert.Equal(t, "disabled", c.root("systemctl is-enabled clawup-gateway || true"))
		assert.Empty(t, holdingSecrets("/etc /var/lib/clawup"))
		assert.Equal(t, "remember me\nremember me", c.root("grep -h . {,"+localRoot+"}"+ownWorkspace+"/MEMORY.md"))

		require.NoError(t, provider.DeleteVolume(c.context(), inventory.Volumes[0]))
		c.root("test ! -e /var/lib/clawup")
	})
}
