//go:build e2e && linux

package main_test

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	fakegithub "github.com/clawup/clawup/internal/fake/github"
	fakehetzner "github.com/clawup/clawup/internal/fake/hetzner"
	"github.com/clawup/clawup/internal/fake/machine"
	"github.com/clawup/clawup/internal/fake/mirror"
	"github.com/clawup/clawup/internal/fake/model"
	"github.com/clawup/clawup/internal/fake/served"
	"github.com/clawup/clawup/internal/gateway"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/secret"
)

func TestMain(m *testing.M) { machine.Main(m) }

const patience = 6 * time.Minute

// realWorld is the built program, with stand-ins for GitHub and Hetzner whose servers are booted hosts.
type realWorld struct {
	t        *testing.T
	binary   string
	env      []string // the credentials for an apply
	settings string   // for the manifest: the mirror and the scripted model
	stack    string
	hosts    map[string]string // of the agents that have none of their own name
	// preinstalled has new machines come with OpenClaw, which saves a minute each where its install is not the point.
	preinstalled atomic.Bool

	network *machine.Network
	cloud   *fakehetzner.Cloud
	model   *model.Server
	key     *secret.Key
	file    *secret.File

	github *fakegithub.Server
	repo   *fakegithub.Repo
	app    *served.App
	serial int
}

// newRealWorld has a model that runs the command between two § and answers with its output.
func newRealWorld(t *testing.T) *realWorld {
	return newWorldWith(t, func(r model.Request) model.Reply {
		if output, ran := r.ToolOutput(); ran {
			return model.Reply{Text: "output: " + output}
		}
		if parts := strings.Split(r.Task(), "§"); len(parts) == 3 {
			return model.Reply{Exec: parts[1]}
		}
		return model.Reply{Text: "done"}
	})
}

func newWorldWith(t *testing.T, script func(model.Request) model.Reply) *realWorld {
	w := &realWorld{t: t, binary: build(t), network: machine.NewNetwork(t), stack: "team"}
	packages, err := mirror.New(machine.Cache())
	require.NoError(t, err)
	w.model = model.New(script)
	w.settings = fmt.Sprintf("mirror: {node: %[1]s/node, nodeSha256: %[2]s, npm: %[1]s/npm/}\nmodelProviders:\n  scripted: {baseUrl: %[3]s/v1}\n",
		w.network.Serve(packages), packages.NodeSHA256, w.network.Serve(w.model))

	w.cloud = fakehetzner.New(fakehetzner.Options{Token: secretValue("HCLOUD_TOKEN"), Backend: imaging{w.network.Hetzner(), w, packages.NodeSHA256}})
	api := httptest.NewServer(w.cloud)
	t.Cleanup(api.Close)
	t.Cleanup(w.cloud.Close)
	w.key, err = secret.GenerateKey()
	require.NoError(t, err)
	w.file = secret.NewFile(w.key)
	w.env = []string{"CLAWUP_KEY=" + w.key.Reveal(), "HCLOUD_TOKEN=" + secretValue("HCLOUD_TOKEN"), "HCLOUD_ENDPOINT=" + api.URL}
	return w
}

type imaging struct {
	fakehetzner.Backend
	world      *realWorld
	nodeSHA256 string
}

func (i imaging) Boot(ctx context.Context, spec fakehetzner.Machine) (string, error) {
	if i.world.preinstalled.Load() {
		if err := i.world.network.Preinstall(fmt.Sprintf("/opt/clawup/openclaw-%s-node-%.12s", mirror.OpenClawVersion, i.nodeSHA256)); err != nil {
			return "", err
		}
	}
	return i.Backend.Boot(ctx, spec)
}

func secretValue(name string) string { return "planted-value-" + name }

// secrets returns a secrets.yaml with a value for each name.
func (w *realWorld) secrets(names ...string) string {
	for _, name := range names {
		require.NoError(w.t, w.file.Set(name, secretValue(name)))
	}
	return string(w.file.Marshal())
}

// serve starts the App on a new repo, with no program on its path.
func (w *realWorld) serve() {
	t := w.t
	var err error
	w.github, err = fakegithub.Start()
	require.NoError(t, err)
	t.Cleanup(w.github.Close)
	w.github.ServeIssues()
	w.repo = w.github.NewRepo("acme/fleet", fakegithub.RepoOptions{Private: true})
	w.repo.Commit("main", "Start", fakegithub.Files{"README.md": fakegithub.Text("Agents\n")})
	w.app = served.Start(t, w.binary, w.github, w.env...).Connect()
}

// stop ends the App, and returns its log.
func (w *realWorld) stop() string {
	w.app.Stop()
	return w.app.Log()
}

func (w *realWorld) context() context.Context {
	ctx, cancel := context.WithTimeout(w.t.Context(), patience)
	w.t.Cleanup(cancel)
	return ctx
}

// merge takes a change through a pull request, and returns its plan comment and the check run of its apply.
func (w *realWorld) merge(change fakefleet.Repo) (string, fakegithub.CheckRun) {
	w.serial++
	branch := fmt.Sprint("change-", w.serial)
	head := w.repo.Commit(branch, "Change", filesOf(change))
	pull := w.repo.OpenPull(fakegithub.PullOptions{Head: branch})
	check, err := w.repo.WaitCheckRun(w.context(), head, "clawup/plan")
	require.NoError(w.t, err)
	require.Equal(w.t, "success", check.Conclusion, check.Summary)
	plan, err := pull.WaitComment(w.context(), head)
	require.NoError(w.t, err)

	merged, err := pull.Merge()
	require.NoError(w.t, err)
	check, err = w.repo.WaitCheckRun(w.context(), merged, "clawup/apply")
	require.NoError(w.t, err)
	_, err = pull.WaitComment(w.context(), check.Title)
	require.NoError(w.t, err)
	require.NoError(w.t, w.github.Wait(w.context(), func() bool {
		return !slices.ContainsFunc(w.repo.Deployments(), func(d fakegithub.Deployment) bool {
			return len(d.Statuses) == 0 || d.Statuses[len(d.Statuses)-1].State == "in_progress"
		})
	}))
	return plan.Body, check
}

// applyAgain presses the re-run button of the tip's apply.
func (w *realWorld) applyAgain() fakegithub.CheckRun {
	tip := w.repo.Tip("main")
	before := w.repo.CheckRuns(tip)
	w.repo.Rerequest(before[len(before)-1].ID)
	require.NoError(w.t, w.github.Wait(w.context(), func() bool { return len(w.repo.CheckRuns(tip)) > len(before) }))
	check, err := w.repo.WaitCheckRun(w.context(), tip, "clawup/apply")
	require.NoError(w.t, err)
	return check
}

func (w *realWorld) server(name string) schema.Server {
	servers := w.cloud.Servers()
	i := slices.IndexFunc(servers, func(s schema.Server) bool { return s.Name == name+"-"+s.Location.Name })
	require.NotEqual(w.t, -1, i, "no server is named %s", name)
	return servers[i]
}

func (w *realWorld) address(host string) string {
	return w.server(w.stack + "-" + host).PublicNet.IPv4.IP
}

func (w *realWorld) sh(host, script string) string {
	out, err := w.network.Machine(w.address(host)).Run(w.context(), script)
	require.NoError(w.t, err, out)
	return out
}

// ask gives an agent a turn in a new session.
func (w *realWorld) ask(agent, message string) string {
	w.serial++
	return w.askIn(cmp.Or(w.hosts[agent], agent), agent, fmt.Sprint("test-", w.serial), message)
}

func (w *realWorld) askIn(host, agent, session, message string) string {
	keys := w.key.Keyring(w.file.FleetID)
	deployKey, err := ssh.NewSignerFromKey(keys.DeployKey())
	require.NoError(w.t, err)
	hostKey, err := ssh.NewPublicKey(keys.HostKey(host).Public())
	require.NoError(w.t, err)
	conn, err := ssh.Dial("tcp", w.address(host)+":22", &ssh.ClientConfig{
		User: "clawup", Auth: []ssh.AuthMethod{ssh.PublicKeys(deployKey)},
		HostKeyCallback: ssh.FixedHostKey(hostKey), HostKeyAlgorithms: []string{hostKey.Type()},
	})
	require.NoError(w.t, err)
	defer conn.Close()
	client, err := gateway.Connect(w.context(), func(ctx context.Context) (net.Conn, error) {
		return conn.DialContext(ctx, "tcp", fmt.Sprint("127.0.0.1:", release.GatewayPort))
	}, keys.GatewayToken(host))
	require.NoError(w.t, err)
	defer client.Close()
	answer, err := client.Ask(w.context(), agent, session, message)
	require.NoError(w.t, err)
	return answer
}

// expectPrompt asks the agent something, and checks what the model is shown.
func (w *realWorld) expectPrompt(agent string, present []string, absent ...string) model.Request {
	question := fmt.Sprintf("Question %d.", w.serial)
	assert.Equal(w.t, "done", w.ask(agent, question))
	request := w.waitForTask(question)
	for _, text := range present {
		assert.True(w.t, strings.Contains(request.Text(), text), "the prompt lacks %q", text)
	}
	for _, text := range absent {
		assert.False(w.t, strings.Contains(request.Text(), text), "the prompt holds %q", text)
	}
	return request
}

func (w *realWorld) waitForTask(text string) model.Request {
	found := -1
	require.Eventually(w.t, func() bool {
		found = slices.IndexFunc(w.model.Requests(), func(r model.Request) bool { return strings.Contains(r.Task(), text) })
		return found >= 0
	}, patience, 50*time.Millisecond, "no task holds %q", text)
	return w.model.Requests()[found]
}
