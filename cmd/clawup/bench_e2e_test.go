//go:build e2e && linux

package main_test

import (
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	fakehetzner "github.com/clawup/clawup/internal/fake/hetzner"
	"github.com/clawup/clawup/internal/fake/machine"
	"github.com/clawup/clawup/internal/fake/mirror"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/secret"
)

var standInHosts = flag.Int("hosts", 50, "how many hosts BenchmarkManyHosts boots")

// BenchmarkOneHost has the real OpenClaw.
func BenchmarkOneHost(b *testing.B) {
	network := machine.NewNetwork(b)
	packages, err := mirror.New(machine.Cache())
	require.NoError(b, err)
	f := newBenchFleet(b, network, 1, fmt.Sprintf("mirror: {node: %[1]s/node, nodeSha256: %[2]s, npm: %[1]s/npm/}\n", network.Serve(packages), packages.NodeSHA256))
	pid := f.sh(b, 0, gatewayPID)
	f.compareEdits(b)
	b.Run("config/clawup", func(b *testing.B) {
		f.measure(b, func(mark string) {
			f.write(b, "clawup.yaml", f.manifest(1, mark))
			f.commit(b)
		}, f.apply, func(int) string { return "/etc/clawup/live/openclaw.json" })
	})
	require.Equal(b, pid, f.sh(b, 0, gatewayPID), "the gateway restarted")
}

// BenchmarkManyHosts has real machines with stand-ins for OpenClaw.
func BenchmarkManyHosts(b *testing.B) {
	network := machine.NewNetwork(b)
	newBenchFleet(b, network, *standInHosts, network.StandInRuntime()).compareEdits(b)
}

// benchFleet is a deployed fleet with one agent on each host.
type benchFleet struct {
	binary, dir, settings string
	env                   []string
	files                 fakefleet.Repo
	keys                  secret.Keyring
	hosts                 []*machine.Machine
	edits                 int
}

func newBenchFleet(b *testing.B, network *machine.Network, hosts int, settings string) *benchFleet {
	cloud := fakehetzner.New(fakehetzner.Options{Backend: network.Hetzner()})
	api := httptest.NewServer(cloud)
	b.Cleanup(api.Close)
	b.Cleanup(cloud.Close)
	key, err := secret.GenerateKey()
	require.NoError(b, err)
	secrets := secret.NewFile(key)
	require.NoError(b, secrets.Set("UNUSED_API_KEY", "unused"))
	f := &benchFleet{
		binary: build(b), dir: b.TempDir(), settings: settings, keys: key.Keyring(secrets.FleetID),
		files: fakefleet.Files(hosts).With("secrets.yaml", string(secrets.Marshal())),
		env:   []string{"PATH=" + os.Getenv("PATH"), "HOME=" + b.TempDir(), "LC_ALL=C.UTF-8", "AWS_EC2_METADATA_DISABLED=true"},
	}
	f.env = append(f.env, "CLAWUP_KEY="+key.Reveal(), "HCLOUD_TOKEN=token", "HCLOUD_ENDPOINT="+api.URL)
	require.NoError(b, os.CopyFS(f.dir, f.files.FS()))
	// Machines that boot all at once on a few cores run into systemd's time limits.
	for booted := 0; booted < hosts; {
		booted = min(booted+10, hosts)
		f.write(b, "clawup.yaml", f.manifest(booted, "first"))
		f.commit(b)
		out, err := f.apply()[0].CombinedOutput()
		require.NoError(b, err, string(out))
	}
	f.hosts = make([]*machine.Machine, hosts)
	for _, server := range cloud.Servers() {
		var i int
		_, err := fmt.Sscanf(server.Labels["clawup/host"], "agent-%d", &i)
		require.NoError(b, err)
		f.hosts[i] = network.Machine(server.PublicNet.IPv4.IP)
	}
	return f
}

func (f *benchFleet) manifest(agents int, model string) string {
	return strings.ReplaceAll(fakefleet.Files(agents)["clawup.yaml"], "    volumeSize:", "    codingAgent: none\n    volumeSize:") + f.settings +
		"modelProviders: {unused: {baseUrl: 'http://127.0.0.1:9/v1'}}\ndefaultModel: unused/" + model + "\n"
}

func (f *benchFleet) write(b *testing.B, name, text string) {
	require.NoError(b, os.WriteFile(filepath.Join(f.dir, name), []byte(text), 0o600))
}

func (f *benchFleet) commit(b *testing.B) {
	_, err := commit(f.dir)
	require.NoError(b, err)
}

func (f *benchFleet) sh(b *testing.B, host int, script string) string {
	out, err := f.hosts[host].Run(b.Context(), script)
	require.NoError(b, err, out)
	return out
}

func (f *benchFleet) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = f.dir, f.env
	return cmd
}

func (f *benchFleet) apply() []*exec.Cmd { return []*exec.Cmd{f.command(f.binary, "apply")} }

func soulOf(host int) string { return fakefleet.Dir(host) + "/SOUL.md" }

func workspaceOf(host int) string {
	return "/var/lib/clawup/home/" + release.WorkspaceDir(fakefleet.Name(host))
}

// compareEdits has clawup and its peers each bring a new SOUL.md to every host.
func (f *benchFleet) compareEdits(b *testing.B) {
	peers := newPeers(b, f)
	for _, tool := range []struct {
		name     string
		commands func() []*exec.Cmd
		file     string // a peer's has a name of its own, or clawup would take it for the agent's edit
	}{{"clawup", f.apply, "SOUL.md"}, {"ssh", peers.ssh, peerFile}, {"ansible", peers.ansible, peerFile}} {
		b.Run("edit/"+tool.name, func(b *testing.B) {
			f.measure(b, func(mark string) {
				for i := range f.hosts {
					f.write(b, soulOf(i), f.files[soulOf(i)]+mark+"\n")
				}
				f.commit(b)
			}, tool.commands, func(host int) string { return workspaceOf(host) + "/" + tool.file })
		})
	}
}

// measure times commands that run side by side. Each round's edit holds a new mark, which must then be in a file on every host.
func (f *benchFleet) measure(b *testing.B, edit func(mark string), commands func() []*exec.Cmd, file func(host int) string) {
	var waits []time.Duration
	var ownCPU, hostCPU time.Duration
	round := func() {
		f.edits++
		mark := fmt.Sprintf("edit-%04d", f.edits)
		edit(mark)
		cmds := commands()
		outputs := make([]strings.Builder, len(cmds))
		hostCPU -= f.hostCPU(b)
		began := time.Now()
		for i, cmd := range cmds {
			cmd.Stdout, cmd.Stderr = &outputs[i], &outputs[i]
			require.NoError(b, cmd.Start())
		}
		for i, cmd := range cmds {
			err := cmd.Wait()
			require.NoError(b, err, outputs[i].String())
			ownCPU += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		}
		waits = append(waits, time.Since(began))
		hostCPU += f.hostCPU(b)
		for i := range f.hosts {
			f.sh(b, i, "grep -q "+mark+" "+file(i))
		}
	}
	round() // fills caches, and opens the connections that Ansible keeps
	waits, ownCPU, hostCPU = nil, 0, 0
	for b.Loop() {
		round()
	}
	slices.Sort(waits)
	b.ReportMetric(0, "ns/op") // it would count the edit and the check
	b.ReportMetric(waits[len(waits)/2].Seconds(), "median-s")
	b.ReportMetric(waits[len(waits)-1].Seconds(), "worst-s")
	b.ReportMetric(1000*ownCPU.Seconds()/float64(b.N), "cpu-ms/op")
	b.ReportMetric(1000*hostCPU.Seconds()/float64(b.N*len(f.hosts)), "cpu-ms/host")
}

func (f *benchFleet) hostCPU(b *testing.B) (sum time.Duration) {
	for _, m := range f.hosts {
		used, err := m.CPU()
		require.NoError(b, err)
		sum += used
	}
	return sum
}
