package reconcile_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	described "github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/run"

	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/cloud"
	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/secret"
)

const fleetID = "f1ee7"

// fleet is a reconciler with the secrets that it finds, and the stand-ins that it acts on.
type fleet struct {
	*reconcile.Reconciler
	t       testing.TB
	cloud   *fakehost.Cloud
	secrets map[string]string
	commits int
}

func newReconciler(t testing.TB) *fleet {
	key, err := secret.GenerateKey()
	require.NoError(t, err)
	f := &fleet{t: t, secrets: map[string]string{"MODEL_KEY": "first-model-key"}}
	f.Reconciler = &reconcile.Reconciler{Keys: key.Keyring(fleetID), Secrets: func(name string) (string, bool, error) {
		value, ok := f.secrets[name]
		return value, ok, nil
	}}
	return f
}

func newFleet(t testing.TB) *fleet {
	if t, ok := t.(*testing.T); ok {
		t.Parallel()
	}
	return newFleetBeside(t)
}

// newFleetBeside is newFleet for a test that has one already.
func newFleetBeside(t testing.TB) *fleet {
	f := newReconciler(t)
	f.cloud = fakehost.Start(t)
	f.Clouds, f.Dial, f.Patience.Reach = map[string]cloud.Provider{"hetzner": f.cloud.Provider()}, f.cloud.Dial, time.Millisecond
	return f
}

func (f *fleet) host(name string) *fakehost.Host { return f.cloud.Host("test-" + name + "-fsn1") }

func setOf(releases ...*release.Release) *release.Set {
	return &release.Set{FleetID: fleetID, Stack: "test", Network: release.Public, Releases: releases}
}

func (f *fleet) nextRun() reconcile.Run {
	f.commits++
	return reconcile.Run{Commit: fmt.Sprintf("c%06d", f.commits)}
}

// try applies the releases as a new commit.
func (f *fleet) try(releases ...*release.Release) []reconcile.HostReport {
	f.t.Helper()
	report, err := f.Apply(f.t.Context(), setOf(releases...), f.nextRun())
	require.NoError(f.t, err)
	return report.Hosts
}

// apply is try for when no host may fail.
func (f *fleet) apply(releases ...*release.Release) []reconcile.HostReport {
	f.t.Helper()
	hosts := f.try(releases...)
	for _, h := range hosts {
		require.Nil(f.t, h.Failure, "%s: %+v", h.Host, h.Failure)
	}
	return hosts
}

// fail is try for when the first host must end in this outcome, with a failure.
func (f *fleet) fail(outcome reconcile.Outcome, releases ...*release.Release) reconcile.HostReport {
	f.t.Helper()
	h := f.try(releases...)[0]
	require.NotNil(f.t, h.Failure)
	require.Equal(f.t, outcome, h.Outcome, "%+v", h.Failure)
	require.NotEmpty(f.t, h.Failure.Running)
	require.NotEmpty(f.t, h.Failure.Next)
	return h
}

func (f *fleet) status(releases ...*release.Release) []reconcile.HostStatus {
	f.t.Helper()
	status, err := f.Status(f.t.Context(), setOf(releases...))
	require.NoError(f.t, err)
	return status.Hosts
}

// read reads a file of the lone agent eng.
func (f *fleet) read(path string) string {
	f.t.Helper()
	data, err := f.host("eng").ReadFile("eng", path)
	require.NoError(f.t, err)
	return data
}

func (f *fleet) write(host, agent, path, data string) {
	f.t.Helper()
	require.NoError(f.t, f.host(host).WriteFile(agent, path, data))
}

type files map[string]string

// agent makes each file that starts with #! executable.
func agent(name string, workspace files) release.Agent {
	a := release.Agent{Name: name}
	for _, path := range slices.Sorted(maps.Keys(workspace)) {
		a.Files = append(a.Files, release.File{Path: path, Data: workspace[path], Executable: strings.HasPrefix(workspace[path], "#!")})
	}
	return a
}

// lone is a host with one agent of the same name.
func lone(name string, workspace files) *release.Release { return squad(name, agent(name, workspace)) }

func squad(host string, agents ...release.Agent) *release.Release {
	r := &release.Release{
		Host:    host,
		Machine: release.Machine{Provider: "hetzner", Region: "fsn1", Type: "cx23", Arch: "x64", VolumeGB: 10},
		Runtime: release.Runtime{
			NodeVersion: "24.16.0", NodeURL: "https://mirror.invalid/node.tar.gz", NodeSHA256: strings.Repeat("ab", 32),
			OpenClawVersion: "2026.9.6", OpenClawIntegrity: "sha512-AAAA",
		},
		Secrets: []release.Secret{{ID: "model", Name: "MODEL_KEY"}},
		Agents:  agents,
	}
	return withModel(r, "main")
}

const modelURL = "http://model.invalid"

// withModel renders a config that the real OpenClaw runs too.
func withModel(r *release.Release, model string) *release.Release {
	entries := map[string]map[string]string{}
	for _, a := range r.Agents {
		entries[a.Name] = map[string]string{"workspace": "~/" + release.WorkspaceDir(a.Name)}
		if len(r.Agents) == 1 {
			entries[a.Name]["workspace"] = "~/" + release.LoneWorkspace
		}
	}
	agents, _ := json.Marshal(entries)
	r.Config = fmt.Appendf(nil, `{
"gateway": {"mode": "local", "bind": "loopback", "port": 18789, "controlUi": {"enabled": false},
  "auth": {"mode": "token", "token": {"source": "file", "provider": "clawup", "id": "/gatewayToken"}}},
"secrets": {"providers": {"clawup": {"source": "file", "path": "~/%s", "mode": "json"}}},
"models": {"catalogRefresh": {"enabled": false}, "providers": {"scripted": {"baseUrl": "%s/v1", "api": "openai-completions",
  "apiKey": {"source": "file", "provider": "clawup", "id": "/model"},
  "models": [{"id": %[3]q, "name": "Model", "contextWindow": 200000, "maxTokens": 8192}]}}},
"agents": {"ownership": "explicit", "entries": %[4]s,
  "defaults": {"skipBootstrap": true, "utilityModel": "", "heartbeat": {"every": "0m"}, "model": {"primary": "scripted/%[3]s"}}},
"memory": {"search": {"provider": "none"}}, "discovery": {"mdns": {"mode": "off"}}, "update": {"checkOnStart": false}
}`, release.SecretsFile, modelURL, model, agents)
	return r
}

func withEnv(r *release.Release, name, value string) *release.Release {
	r.Env = append(r.Env, release.EnvVar{Name: name, Value: value})
	return r
}

func (f *fleet) ledgers(releases ...*release.Release) files {
	f.t.Helper()
	all, err := f.runner(releases...).Ledgers(f.t.Context())
	require.NoError(f.t, err)
	found := files{}
	for agent, data := range all {
		found[agent] = string(data)
	}
	return found
}

// runner stands for a controller that has these releases.
func (f *fleet) runner(releases ...*release.Release) *run.Runner {
	r := &run.Runner{Reconciler: f.Reconciler, Releases: setOf(releases...), Fleet: &described.Fleet{}}
	for _, rel := range releases {
		h := &described.Host{Name: rel.Host}
		for _, a := range rel.Agents {
			h.Agents = append(h.Agents, &described.Agent{Name: a.Name})
		}
		r.Fleet.Hosts = append(r.Fleet.Hosts, h)
	}
	f.t.Cleanup(r.Close)
	return r
}

func filesHolding(t *testing.T, dir, text string) (found []string) {
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		if strings.Contains(string(data), text) {
			found = append(found, path)
		}
		return err
	}))
	return found
}
