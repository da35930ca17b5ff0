package release

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/secret"
)

type builder struct {
	fleet    *fleet.Fleet
	problems problem.List
	size     int // of all workspaces so far
}

// Build renders a release for each host. The same fleet always gives the same bytes.
func Build(f *fleet.Fleet) (*Set, problem.List) {
	b := &builder{fleet: f}
	set := &Set{Stack: f.StackName, Network: f.Network, Manifest: &f.Manifest, MachineBudget: f.Budget.Machines, Sensitive: f.Sensitive, At: f.At}
	if f.SecretFile != nil {
		set.FleetID = f.SecretFile.FleetID
	}
	for _, h := range f.Hosts {
		set.Releases = append(set.Releases, b.release(h))
	}
	return set, b.problems
}

func (b *builder) release(h *fleet.Host) *Release {
	f := b.fleet
	arch, system, sums := h.Arch, "linux", registry.NodeSHA256
	if h.Mac {
		system, sums = "darwin", registry.NodeMacSHA256
	}
	r := &Release{
		Host:    h.Name,
		Machine: Machine{Provider: h.Provider, Region: h.Region, Type: h.Type, Arch: arch, VolumeGB: h.VolumeGB},
		Runtime: Runtime{
			NodeVersion: registry.NodeVersion,
			NodeURL: fmt.Sprintf("%s/v%s/node-v%[2]s-%s-%s.tar.gz",
				strings.TrimRight(cmp.Or(f.Mirror.Node, registry.NodeDownloads), "/"), registry.NodeVersion, system, arch),
			NodeSHA256:        cmp.Or(f.Mirror.NodeSHA256, sums[arch]),
			OpenClawVersion:   f.OpenClawVersion,
			OpenClawIntegrity: registry.OpenClawIntegrity[f.OpenClawVersion],
			NPMRegistry:       f.Mirror.NPM,
		},
		Secrets: b.secrets(h),
		Tools:   b.tools(h),
	}
	r.Env = b.environment(h, r.Secrets)
	config := newConfig(len(h.Agents))
	config.use(r.Tools)
	squad, minutes := newSquadPart(h), stagger{}
	for _, a := range h.Agents {
		ws := b.workspace(a, squad)
		beat := b.heartbeat(a, ws, minutes)
		if beat.schedule != nil {
			if beat.schedule.Channel != "" && h.IsSquad() {
				beat.schedule.Account = a.Name // see addPlugin
			}
			r.Schedules = append(r.Schedules, *beat.schedule)
		}
		b.configure(config, a, ws)
		r.Agents = append(r.Agents, Agent{Name: a.Name, Hooks: a.Hooks, RenamedFrom: a.RenamedFrom, Files: ws.files, Profile: b.profile(a, ws, beat), At: a.At})
	}
	slices.SortFunc(r.Schedules, func(a, b Schedule) int { return strings.Compare(a.Key, b.Key) })
	if h.Local() {
		config.confine(f.StackName, h)
	}
	config.denyUnasked(r)
	r.Config = marshal(config)
	return r
}

// secretID names a secret in the host's secrets file.
func secretID(s fleet.Secret, agent string) string {
	switch {
	case s.InEnv:
		return "env." + s.Variable
	case s.Name != "":
		return s.Name
	case s.Personal:
		return "literal." + agent + "." + s.Variable
	}
	return "literal." + s.Variable
}

func (b *builder) secrets(h *fleet.Host) []Secret {
	byID := map[string]Secret{}
	for _, a := range h.Agents {
		for _, s := range a.Secrets {
			id := secretID(s, a.Name)
			earlier, seen := byID[id]
			needed := Secret{ID: id, Name: s.Name, Literal: s.Literal, Stamp: b.stamp(s), Optional: s.Optional && (!seen || earlier.Optional)}
			if s.InEnv {
				needed.Env = s.Variable
			}
			byID[id] = needed
		}
	}
	return slices.SortedFunc(maps.Values(byID), func(a, b Secret) int { return strings.Compare(a.ID, b.ID) })
}

// stamp is empty for a secret that the repo does not hold.
func (b *builder) stamp(s fleet.Secret) string {
	if file := b.fleet.SecretFile; s.Name != "" && file != nil {
		return digest(file.Secrets[s.Name])
	}
	return digest(s.Literal)
}

func digest(text string) string {
	if text == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}

// environment holds the template variables too, as skills expect. Those that name an agent need a host of its own.
func (b *builder) environment(h *fleet.Host, secrets []Secret) []EnvVar {
	vars := maps.Clone(h.Agents[0].Vars)
	if len(h.Agents) > 1 {
		vars = b.fleet.Vars()
		for _, a := range h.Agents {
			maps.Copy(vars, a.Env)
		}
	}
	for _, s := range secrets {
		delete(vars, s.Env)
	}
	return variables(vars)
}

func variables(vars map[string]string) (env []EnvVar) {
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		if secret.ValidName(name) {
			env = append(env, EnvVar{Name: name, Value: vars[name]})
		}
	}
	return env
}
