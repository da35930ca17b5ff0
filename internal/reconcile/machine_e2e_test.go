//go:build e2e && linux

package reconcile_test

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/cloud/hetzner"
	fakehetzner "github.com/clawup/clawup/internal/fake/hetzner"
	"github.com/clawup/clawup/internal/fake/machine"
	"github.com/clawup/clawup/internal/fake/mirror"
	"github.com/clawup/clawup/internal/fake/model"
	"github.com/clawup/clawup/internal/fake/openclaw"
	"github.com/clawup/clawup/internal/gateway"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/release"
)

func TestMain(m *testing.M) { machine.Main(m) }

const (
	realWorkspace = "/var/lib/clawup/home/.openclaw/workspaces/eng"
	oddValue      = "a \"b\" 'c' $HOME \\n %h #\nsecond line é"
)

// realFleet has one host, eng, that is a booted machine with the real OpenClaw.
type realFleet struct {
	*fleet
	network  *machine.Network
	api      *fakehetzner.Cloud
	runtime  release.Runtime
	model    *model.Server
	modelURL string
	sessions int
}

func newRealFleet(t testing.TB) *realFleet {
	f := &realFleet{fleet: newReconciler(t), network: machine.NewNetwork(t)}
	packages, err := mirror.New(machine.Cache())
	require.NoError(t, err)
	f.runtime = packages.Runtime(f.network.Serve(packages))
	// The model runs the command between two § and answers with its output.
	f.model = model.New(func(r model.Request) model.Reply {
		if output, ran := r.ToolOutput(); ran {
			return model.Reply{Text: "output: " + output}
		}
		if parts := strings.Split(r.Task(), "§"); len(parts) == 3 {
			return model.Reply{Exec: parts[1]}
		}
		return model.Reply{Text: "done"}
	})
	f.modelURL = f.network.Serve(f.model)
	f.api = fakehetzner.New(fakehetzner.Options{Backend: f.network.Hetzner()})
	server := httptest.NewServer(f.api)
	t.Cleanup(server.Close)
	t.Cleanup(f.api.Close)
	provider, err := hetzner.New(hetzner.Options{Token: "token", Endpoint: server.URL})
	require.NoError(t, err)
	f.Clouds = map[string]cloud.Provider{"hetzner": provider}
	f.Dial = new(net.Dialer).DialContext
	return f
}

func (f *realFleet) release(soul, modelName string) *release.Release {
	r := withModel(lone("eng", files{
		"SOUL.md":              soul,
		"skills/knit/SKILL.md": "---\nname: knit\ndescription: Knits a scarf.\n---\nCast on.\n",
	}), modelName)
	r.Runtime, r.Config = f.runtime, bytes.ReplaceAll(r.Config, []byte(modelURL), []byte(f.modelURL))
	r.Schedules = []release.Schedule{{Key: "clawup:eng:leap", Agent: "eng", Cron: "0 9 29 2 *", Timezone: "UTC", Message: "Leap."}}
	return withEnv(r, "ODD", oddValue)
}

func (f *realFleet) address() string { return f.api.Servers()[0].PublicNet.IPv4.IP }

func (f *realFleet) machine() *machine.Machine { return f.network.Machine(f.address()) }

func (f *realFleet) sh(t *testing.T, script string) string {
	t.Helper()
	out, err := f.machine().Run(t.Context(), script)
	require.NoError(t, err, out)
	return strings.TrimSpace(out)
}

func (f *realFleet) open(t *testing.T, intent host.Intent) *host.Session {
	target := host.Target{Address: f.address() + ":22", Dial: f.Dial, Deploy: f.Keys.DeployKey(), HostKey: f.Keys.HostKey("eng")}
	session, err := target.Open(t.Context(), intent)
	require.NoError(t, err)
	t.Cleanup(session.Close)
	return session
}

// exec has the agent run a command, and returns its output and the model's last request.
func (f *realFleet) exec(t *testing.T, command string) (string, model.Request) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	session := f.open(t, host.Look)
	openclaw.Await(t, session.DialGateway)
	client, err := gateway.Connect(ctx, session.DialGateway, f.Keys.GatewayToken("eng"))
	require.NoError(t, err)
	defer client.Close()
	f.sessions++
	answer, err := client.Ask(ctx, "eng", fmt.Sprint("test", f.sessions), "§"+command+"§")
	require.NoError(t, err)
	requests := f.model.Requests()
	return strings.TrimSpace(strings.TrimPrefix(answer, "output: ")), requests[len(requests)-1]
}

// abandon switches a release in, and leaves it pending with the lock held.
func (f *realFleet) abandon(t *testing.T, r *release.Release) {
	beginSwitch(t, f.fleet, f.open(t, host.Act), r)
	require.Equal(t, r.Agents[0].Files[0].Data, f.sh(t, "cat "+realWorkspace+"/SOUL.md"))
}

func (f *realFleet) eventually(t *testing.T, script string) {
	t.Helper()
	require.Eventually(t, func() bool {
		_, err := f.machine().Run(t.Context(), script)
		return err == nil
	}, 3*time.Minute, 500*time.Millisecond, script)
}

// The steps share one machine, because an install takes a minute.
func TestRealHost(t *testing.T) {
	f := newRealFleet(t)
	step := func(name string, test func(t *testing.T)) {
		if !t.Run(name, func(t *testing.T) { f.t = t; test(t) }) {
			t.FailNow()
		}
	}
	keys := newRotation(t)
	f.Keys = keys.old
	good := f.release("Be brief.", "main")
	const settled = "test ! -e /var/lib/clawup/record/pending/record.json"

	step("a download that does not match its checksum is not installed", func(t *testing.T) {
		r := f.release("Be brief.", "main")
		r.Runtime.NodeSHA256 = strings.Repeat("0", 64)
		assert.Contains(t, f.fail(reconcile.Failed, r).Failure.What, "Node does not match its checksum")
		r.Runtime = f.runtime
		r.Runtime.OpenClawIntegrity = "sha512-" + strings.Repeat("A", 86) + "=="
		assert.Contains(t, f.fail(reconcile.Failed, r).Failure.What, "OpenClaw 2026.9.6 does not match its checksum")
		assert.Empty(t, f.sh(t, "ls -A /opt/clawup"))
	})

	step("a lone agent reads and writes through the link", func(t *testing.T) {
		require.Equal(t, reconcile.Created, f.apply(good)[0].Outcome)
		output, request := f.exec(t, `echo remember me >MEMORY.md; printf %s "$ODD" >odd; id -un`)
		assert.Equal(t, "agent", output)
		assert.Contains(t, request.Text(), "Be brief.")
		assert.Contains(t, request.Text(), "Knits a scarf.")
		assert.Equal(t, oddValue, f.sh(t, "cat "+realWorkspace+"/odd"))
		assert.Equal(t, "remember me", f.sh(t, "cat "+realWorkspace+"/MEMORY.md"))
		assert.Equal(t, reconcile.Unchanged, f.apply(good)[0].Outcome)
	})

	step("users have only their own rights", func(t *testing.T) {
		for user, denied := range map[string][]string{
			"agent":  {"-r /var/lib/clawup/record", "-w /var/lib/clawup", "-w /var/lib/clawup/files", "-w /etc/clawup/live/openclaw.json", "-r /run/clawup.lock"},
			"checks": {"-x /var/lib/clawup", "-x /etc/clawup", "-r /run/clawup.lock"},
		} {
			for _, right := range denied {
				assert.Equal(t, "denied", f.sh(t, fmt.Sprintf("test -e %s; runuser -u %s -- test %s || echo denied", right[3:], user, right)), user, right)
			}
			assert.Contains(t, f.sh(t, "sudo -l -U "+user), "not allowed")
		}
		assert.Empty(t, f.sh(t, `find /opt/clawup ! -type l \( ! -user root -o -perm /6022 \) | head`))
		assert.Empty(t, f.sh(t, "journalctl --no-pager | grep -e first-model-key -e 'second line' -e 'PRIVATE KEY' || true"))
	})

	step("the firewall admits only SSH and keeps users from the metadata service", func(t *testing.T) {
		rules := f.sh(t, "nft list table inet clawup")
		assert.Contains(t, rules, "hook input priority filter; policy drop;")
		assert.Equal(t, 1, strings.Count(rules, "tcp dport"))
		assert.Contains(t, rules, "tcp dport 22 accept")
		assert.Regexp(t, `meta skuid != 0 ip daddr 169.254.169.254 .*reject`, rules)
	})

	step("a model and a secret change with no restart", func(t *testing.T) {
		pid := f.sh(t, "systemctl show -p MainPID clawup-gateway")
		good = f.release("Be brief.", "other")
		t.Log("a config change took", f.apply(good)[0].Took)
		f.secrets["MODEL_KEY"] = "second-model-key"
		t.Log("a new secret took", f.apply(good)[0].Took)
		f.sh(t, "runuser -u agent -- sh -c 'echo Mine. >"+realWorkspace+"/SOUL.md'")
		assert.Equal(t, []reconcile.EditedFile{{Agent: "eng", Path: "SOUL.md"}}, f.status(good)[0].Edited)
		good = f.release("Be kind.", "other")
		report := f.apply(good)[0]
		t.Log("a workspace edit took", report.Took)
		require.Len(t, report.Edits, 1)
		assert.Equal(t, "Mine.", f.sh(t, "cat "+report.Edits[0].SavedAs))
		_, request := f.exec(t, "true")
		assert.Equal(t, []string{"other", "second-model-key"}, []string{request.Model, request.APIKey})
		assert.Contains(t, request.Text(), "Be kind.")
		assert.Equal(t, pid, f.sh(t, "systemctl show -p MainPID clawup-gateway"))
	})

	// The later steps, with their power cut, then run on the new key alone.
	step("the key is rotated with no restart", func(t *testing.T) {
		pid := f.sh(t, "systemctl show -p MainPID clawup-gateway")
		assert.Equal(t, reconcile.Updated, f.rekey(keys, good).Outcome)
		assert.False(t, f.healthyWith(keys.old, good))
		assert.True(t, f.healthyWith(keys.settled, good))
		_, err := gateway.Connect(t.Context(), f.open(t, host.Look).DialGateway, keys.old.GatewayToken("eng"))
		assert.True(t, gateway.HasCode(err, "AUTH_TOKEN_MISMATCH"), err)
		assert.Equal(t, pid, f.sh(t, "systemctl show -p MainPID clawup-gateway"))
	})

	step("a console is the agent's user in its workspace, or root in its own home", func(t *testing.T) {
		for agent, want := range map[string]string{"eng": "agent " + realWorkspace + " /var/lib/clawup/home\n", "": "root /root /root\n"} {
			var out bytes.Buffer
			status, err := f.open(t, host.Look).Attach(t.Context(), host.Console{
				Agent: agent, Command: []string{"bash", "-c", "echo $(id -un) $PWD $HOME; exit 7"}, In: strings.NewReader(""), Out: &out,
			})
			require.NoError(t, err)
			assert.Equal(t, want, out.String())
			assert.Equal(t, 7, status)
		}
	})

	step("a rejected config is reported in OpenClaw's words", func(t *testing.T) {
		r := f.release("Be kind.", "other")
		r.Config = bytes.Replace(r.Config, []byte(`"ownership"`), []byte(`"colour": 1, "ownership"`), 1)
		assert.Contains(t, f.fail(reconcile.Failed, r).Failure.What, "colour")
	})

	step("the timer takes back the switch of a session that was killed", func(t *testing.T) {
		f.abandon(t, f.release("Never live.", "third"))
		f.sh(t, `kill -KILL $(find /proc/[0-9]*/fd/9 -lname /run/clawup.lock | cut -d/ -f3)`)
		f.eventually(t, settled)
		assert.Equal(t, "Be kind.", f.sh(t, "cat "+realWorkspace+"/SOUL.md"))
		assert.Equal(t, string(good.Config), f.sh(t, "cat /etc/clawup/live/openclaw.json"))
	})

	step("a power cut in a switch ends on the previous release", func(t *testing.T) {
		f.abandon(t, f.release("Never live.", "third"))
		require.NoError(t, f.machine().PowerOff())
		require.NoError(t, f.machine().PowerOn())
		require.NoError(t, f.machine().Wait(t.Context()))
		f.sh(t, settled+"; nft list table inet clawup")
		assert.Equal(t, reconcile.Unchanged, f.apply(good)[0].Outcome, "an apply waits for a gateway that is starting")
		output, request := f.exec(t, "cat MEMORY.md SOUL.md")
		assert.Equal(t, "remember me\nBe kind.", output)
		assert.Equal(t, "other", request.Model)
	})

	step("the gateway does not start without its volume, and a damaged volume is not formatted", func(t *testing.T) {
		f.sh(t, `systemctl stop clawup-gateway; test ! -e /var/lib/clawup/home/.openclaw/secrets.json
			umount /var/lib/clawup; systemctl start clawup-gateway`)
		f.eventually(t, "systemctl show -p Result clawup-gateway | grep exit-code")
		assert.Empty(t, f.sh(t, "systemctl stop clawup-gateway; ls -A /var/lib/clawup"))

		f.sh(t, `device=$(</etc/clawup/device); head -c 4096 "$device" >/root/start; dd if=/dev/zero of="$device" bs=4096 count=1 conv=fsync`)
		assert.Contains(t, f.fail(reconcile.Failed, good).Failure.What, "not blank")
		f.sh(t, `dd if=/root/start of="$(</etc/clawup/device)" conv=fsync`)
		assert.True(t, f.apply(good)[0].Restarted)
		assert.Equal(t, "remember me", f.sh(t, "cat "+realWorkspace+"/MEMORY.md"))
	})
}

func BenchmarkWorkspaceEditOnARealHost(b *testing.B) {
	f := newRealFleet(b)
	f.apply(f.release("", "main"))
	for i := 0; b.Loop(); i++ {
		f.apply(f.release(fmt.Sprint(i), "main"))
	}
}
