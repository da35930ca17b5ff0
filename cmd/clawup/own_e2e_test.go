//go:build e2e && linux

package main_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	sshprovider "github.com/clawup/clawup/internal/cloud/ssh"
	"github.com/clawup/clawup/internal/fake/chat"
	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
	fakelinear "github.com/clawup/clawup/internal/fake/linear"
	"github.com/clawup/clawup/internal/fake/machine"
	"github.com/clawup/clawup/internal/fake/model"
	"github.com/clawup/clawup/internal/gateway"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/secret"
)

const (
	squadFolder  = "/home/owner/content-squad"
	localRoot    = "/home/owner/.local/share/clawup/local/content-squad/squad"
	ownWorkspace = "/var/lib/clawup/home/.openclaw/workspaces/loki"
	checklist    = "- [ ] Count the drafts"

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
	linear   *fakelinear.Server
	chat     *chat.Server
	services string // the variables that lead to those two
	modelURL string
	manifest string // as the squad's commands left it
}

// squadScript plays the content squad. Each member does its part only once it can see the part before.
// Outside a ticket, the model calls the tool that is named between two §, with the arguments that follow, and answers with its output.
func squadScript(r model.Request) model.Reply {
	task := r.Task()
	is := func(agent, after string) bool {
		return regexp.MustCompile(`"you": ?"`+agent+`"`).MatchString(task) && strings.Contains(task, after)
	}
	result := func(fields map[string]string) model.Reply { return model.Reply{Text: fakegateway.Result(fields)} }
	switch output, ran := r.ToolOutput(); {
	case ran:
		return model.Reply{Text: "output: " + output}
	case strings.Contains(task, "Look at the clock"):
		return model.Reply{Text: "The draft is late."}
	case strings.Contains(task, checklist):
		return model.Reply{Text: release.HeartbeatOK}
	case is("jarvis", "Agents need locks"):
		return result(map[string]string{"comment": "@owner Draft ready for review", "state": "In Review", "assign": "owner"})
	case is("loki", "Three sources agree"):
		return result(map[string]string{"comment": "Agents need locks. Over to @jarvis"})
	case is("fury", "Find sources first"):
		return result(map[string]string{"comment": "Three sources agree. Yours, @loki"})
	case is("jarvis", "AI Agent Security"):
		return result(map[string]string{"comment": "Find sources first.", "assign": "fury"})
	}
	tool, arguments, _ := strings.Cut(strings.Split(task+"§§", "§")[1], " ")
	return model.Reply{Text: "done", Call: model.Call{Tool: tool, Arguments: arguments}}
}

func newComputer(t *testing.T) *computer {
	c := &computer{realWorld: newRealWorld(t), linear: fakelinear.Start(), chat: chat.Start()}
	t.Cleanup(c.linear.Close)
	t.Cleanup(c.chat.Close)
	c.services = "LINEAR_API_URL=" + c.network.Serve(c.linear.Config.Handler) + " CLAWUP_TELEGRAM_API_URL=" + c.network.Serve(c.chat.Config.Handler)
	c.model = model.New(squadScript)
	c.modelURL = c.network.Serve(c.model)
	var err error
	c.machine, err = c.network.Boot(machine.Spec{UserData: []byte(computerUserData)})
	require.NoError(t, err)
	require.NoError(t, c.machine.Wait(c.context()))
	program, err := os.ReadFile(c.binary)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(c.machine.Path("/usr/local/bin/clawup"), program, 0o755))
	return c
}

func (c *computer) read(name string) string { return c.root("cat "+squadFolder+"/"+name) + "\n" }

func (c *computer) write(name, text string) {
	require.NoError(c.t, os.WriteFile(c.machine.Path(squadFolder+"/"+name), []byte(text), 0o644))
}

func (c *computer) await(want string, read func() string) {
	c.t.Helper()
	if !assert.EventuallyWithT(c.t, func(t *assert.CollectT) { assert.Contains(t, read(), want) }, 3*time.Minute, 200*time.Millisecond) {
		c.t.Fatal(c.pollerLog())
	}
}

func (c *computer) pollerLog() string {
	data, _ := os.ReadFile(c.machine.Path("/home/owner/.local/share/clawup/pollers/" + c.file.FleetID + "/poller.log")) // empty before a start
	return string(data)
}

// useSSH moves the squad to the same computer, as a machine that is reached by SSH.
func (c *computer) useSSH(user, keyType string) {
	c.write("clawup.yaml", strings.Replace(c.manifest, "provider: local", "provider: ssh", 1)+
		fmt.Sprintf("machines:\n  squad: {address: 127.0.0.1, user: %s, hostKey: %q}\n", user, c.root("ssh-keyscan -t "+keyType+" 127.0.0.1")))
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
		"env AWS_EC2_METADATA_DISABLED=true CLAWUP_KEY=%s %s clawup -C %s %s 2>&1", c.key.Reveal(), c.services, squadFolder, args))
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
	}, keys.GatewayToken("squad"))
	require.NoError(c.t, err)
	defer client.Close()
	c.serial++
	answer, err := client.Ask(c.context(), "loki", fmt.Sprint("test-", c.serial), "§"+tool+" "+arguments+"§")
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
	port := release.LocalPort("content-squad", "squad")
	theirOpenClaw, theirSSHD := c.root(listTheirOpenClaw), c.root(listTheirSSHD)
	holdingSecrets := func(dirs string) string {
		return c.root("grep -rlsF " + secretValue("SCRIPTED_API_KEY") + " " + dirs + " || true")
	}

	var loki string // the folder of its identity

	step("local: the content squad, set up with its own commands, carries a task to Telegram", func(t *testing.T) {
		c.clawup("-C /home/owner init content-squad")
		c.file = secret.ParseFile(secret.FileName, []byte(c.read(secret.FileName)), new(problem.List))
		mirror, _, _ := strings.Cut(c.settings, "\n")
		c.write("clawup.yaml", c.read("clawup.yaml")+fmt.Sprintf("defaultModel: scripted/main\nmodelProviders: {scripted: {baseUrl: %s/v1}}\n%s\n", c.modelURL, mirror))
		c.clawup(`add fury --role "Researcher. Every claim needs a source."`)
		c.clawup(`add loki --role "Writer. Sharp, anti-fluff voice." --schedule "0 0 1 1 *"`)
		c.clawup(`add jarvis --role "Lead. Coordinates, reports to human."`)
		c.clawup(`config --tasks linear --project "Content Squad" --telegram=` + chat.TelegramChat)
		c.manifest, loki = c.read("clawup.yaml"), c.root("cd "+squadFolder+"; dirname $(find . -path '*/loki/SOUL.md')")

		out, err := c.try("start")
		require.Error(t, err)
		credentials := map[string]string{
			"SCRIPTED_API_KEY": secretValue("SCRIPTED_API_KEY"), "LINEAR_API_KEY": c.linear.AddUser("owner"), "CLAWUP_TELEGRAM_TOKEN": chat.TelegramToken,
		}
		for name, value := range credentials {
			assert.Contains(t, out, name)
			c.clawup("secrets set " + name + " <<<" + value)
		}
		c.linear.AddProject("Content Squad")
		assert.Contains(t, c.clawup("start"), "fury, jarvis, loki: created")
		assert.Empty(t, c.model.Requests())

		c.linear.OpenIn("Content Squad", "owner", "Blog post: AI Agent Security")
		assert.Contains(t, c.clawup("trigger jarvis"), "making a pass over its tickets")
		c.await("Draft ready for review", func() string { return strings.Join(c.chat.Messages(chat.TelegramChat), "\n") })
		var order []string
		for _, request := range c.model.Requests() {
			order = append(order, regexp.MustCompile(`"you": ?"(\w+)"|$`).FindStringSubmatch(request.Task())[1])
		}
		assert.Equal(t, []string{"jarvis", "fury", "loki", "jarvis"}, order)

		// Edits take effect while it runs: the heartbeat gets another checklist, and the polls come faster.
		c.write(loki+"/HEARTBEAT.md", checklist+"\n")
		c.write("clawup.yaml", strings.Replace(c.manifest, "\ntasks:\n", "\ntasks:\n  poll: 1s\n", 1))
		c.await("msg=updated", c.pollerLog)
		polled := len(c.linear.Requests())
		require.Eventually(t, func() bool { return len(c.linear.Requests()) >= polled+3 }, 25*time.Second, 100*time.Millisecond)
		assert.Len(t, c.model.Requests(), len(order), "an idle squad calls no model")

		assert.Regexp(t, `heartbeat +ok +[1-9]\d* tokens`, c.clawup("trigger loki"))
		assert.Regexp(t, `run +finished +[1-9]\d* tokens +ENG-1: Blog post.*\n.*heartbeat +ok +[1-9]\d* tokens`, c.clawup("logs loki"))
		c.clawup(`notify "@loki draft ready"`)
		c.await("draft ready", func() string { all := c.model.Requests(); return all[len(all)-1].Task() })
		assert.Regexp(t, `(?s)loki +healthy .* closed +Jan 1 00:00.*poller has been running`, c.clawup("status"))

		// Loki has no chat, so the poller passes on what a heartbeat finds, and nothing of the silent one.
		c.write(loki+"/HEARTBEAT.md", "- [ ] Look at the clock\n")
		c.await("2", func() string { return fmt.Sprint(strings.Count(c.pollerLog(), "msg=updated")) })
		c.clawup("trigger loki")
		c.await("loki, at a heartbeat: The draft is late.", func() string { return strings.Join(c.chat.Messages(chat.TelegramChat), "\n") })
		assert.Len(t, c.chat.Messages(chat.TelegramChat), 2)
		shown := c.pollerLog() + c.clawup("logs loki --gateway -n 5") + c.root("ps -eww -o args")
		for _, value := range credentials {
			assert.NotContains(t, shown, value)
		}
		t.Log(c.pollerLog())
	})

	step("local: an agent runs as a user with no root, and is confined", func(t *testing.T) {
		line := c.clawup("key --ssh")
		assert.True(t, strings.HasPrefix(line, host.AuthorizedKey(c.key.Keyring(c.file.FleetID).DeployKey())))
		c.root(fmt.Sprintf("for home in /home/admin /root; do mkdir -p $home/.ssh; echo '%s' >$home/.ssh/authorized_keys; done", line))

		c.call(port, "write", `{"path":"MEMORY.md","content":"remember me"}`)
		assert.Contains(t, c.call(port, "read", `{"path":"MEMORY.md"}`), "remember me")
		assert.Equal(t, "remember me", c.root("cat "+localRoot+ownWorkspace+"/MEMORY.md"))
		c.call(port, "exec", `{"command":"touch /home/owner/ran"}`)
		c.call(port, "write", `{"path":"/home/owner/written","content":"x"}`)
		assert.NotContains(t, c.call(port, "read", `{"path":"/home/owner/diary"}`), "private-words")
		assert.NotContains(t, c.call(port, "read", `{"path":"../secrets.json"}`), secretValue("SCRIPTED_API_KEY"))
		assert.Equal(t, "content-squad\ndiary", c.root("ls /home/owner"))
		for _, tool := range c.model.Requests()[0].Tools {
			assert.NotContains(t, []string{"exec", "process"}, tool.Function.Name)
		}

		listeners := c.root(fmt.Sprint("ss -Hltn sport = :", port, " | awk '{print $4}'"))
		assert.Regexp(t, `^((127\.0\.0\.1|\[::1\]):\d+\s*)+$`, listeners)
		// The poller has the key, from the environment of the command that started it.
		assert.NotContains(t, c.root("for id in $(pgrep -u owner | grep -vxF $(pgrep -xu owner clawup)); do cat /proc/$id/environ || true; done"), c.key.Reveal())
		assert.NotEmpty(t, holdingSecrets(localRoot+"/etc"))
	})

	step("ssh: a machine that is not fit is refused, and the agent stays", func(t *testing.T) {
		c.useSSH("admin", "rsa")
		for _, tt := range []struct{ spoil, mend, want string }{
			{"useradd agent", "userdel agent", "needs the name agent"},
			{"echo AllowTcpForwarding no >/etc/ssh/sshd_config.d/no.conf", "rm /etc/ssh/sshd_config.d/no.conf", "forwards no port"},
		} {
			c.root(tt.spoil + "; systemctl restart ssh")
			out, err := c.try("apply")
			require.Error(t, err)
			assert.Contains(t, out, tt.want)
			c.root(tt.mend + "; systemctl restart ssh; test ! -e /var/lib/clawup; pgrep -fu owner supervise.sh")
		}
	})

	step("local: the poller has left the move to the owner, and stop leaves no process behind", func(*testing.T) {
		c.clawup("stop")
		c.root("test ! -e /var/lib/clawup; for try in {1..50}; do pgrep -u owner || exit 0; sleep 0.1; done; exit 1")
	})

	step("ssh: the agent moves there, and leaves no secret behind", func(t *testing.T) {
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

		c.useSSH("root", "ecdsa")
		for _, soul := range []string{"One.", "Two.", "Three."} {
			c.write(loki+"/SOUL.md", soul)
			assert.Contains(t, c.clawup("apply"), "loki: updated")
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
			Machines: map[string]sshprovider.Machine{"squad": {Address: c.machine.Address + ":22", HostKey: c.root(showHostKey), User: "admin"}},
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
