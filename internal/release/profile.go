package release

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/fleet"
)

// The kinds of Grant.
const (
	GrantPlugin   = "plugin"
	GrantDep      = "dep"
	GrantHook     = "hook"
	GrantSkill    = "ClawHub skill"
	GrantSource   = "remote source"
	GrantEndpoint = "model endpoint"
	GrantMirror   = "mirror"
	GrantLocal    = "access to this computer's"
)

func (b *builder) profile(a *fleet.Agent, beat heartbeat) Profile {
	p := Profile{
		DisplayName: a.DisplayName, Role: a.Role, Model: a.Model, BackupModel: a.BackupModel, CodingAgent: a.CodingAgent,
		Disabled: !a.Enabled, Heartbeat: beat.when, HeartbeatsPerDay: beat.perDay,
	}
	grant := func(kind, name, content string) {
		if g := (Grant{kind, name, digest(content)}); name != "" && !slices.Contains(p.Grants, g) {
			p.Grants = append(p.Grants, g)
		}
	}
	if a.Remote != nil {
		grant(GrantSource, a.Remote.String(), "")
		if a.Remote.Version == "" {
			p.Unpinned = a.Remote.String()
		}
	}
	for _, plugin := range a.Plugins {
		config, _ := json.Marshal(b.pluginConfig(plugin.Config, a.Name)) // it holds only what JSON can
		grant(GrantPlugin, plugin.Name, string(config))
	}
	for _, dep := range a.Deps {
		grant(GrantDep, dep, "")
	}
	for _, what := range a.Allow {
		grant(GrantLocal, what, "")
	}
	for _, hook := range a.Hooks {
		grant(GrantHook, hook.Name, hook.Script)
	}
	for _, skill := range a.Identity.HubSkills {
		grant(GrantSkill, skill, "")
	}
	for _, model := range []string{a.Model, a.BackupModel} {
		provider, _, _ := strings.Cut(model, "/")
		grant(GrantEndpoint, b.fleet.ModelProviders[provider].BaseURL, "")
	}
	grant(GrantMirror, b.fleet.Mirror.Node, b.fleet.Mirror.NodeSHA256)
	grant(GrantMirror, b.fleet.Mirror.NPM, "")
	if b.fleet.Mirror.Node == "" {
		grant(GrantMirror, b.fleet.Mirror.NodeSHA256, "")
	}
	return p
}

// warnNotInstalled keeps an agent that lacks its tools from looking fully deployed.
func (b *builder) warnNotInstalled(a *fleet.Agent) {
	missing := slices.Concat(a.Deps, a.Identity.HubSkills)
	if a.Identity.CodingAgent != "" {
		missing = append(missing, a.CodingAgent)
	}
	for _, p := range a.Plugins {
		if p.Installable || p.ControllerOnly {
			missing = append(missing, p.Name)
		}
	}
	for _, hook := range a.Hooks {
		missing = append(missing, "the "+hook.Name+" hook")
	}
	if list := strings.Join(missing, ", "); list != "" && !b.warned[list] {
		b.warned[list] = true
		b.problems.Warnf(a.At.Position(), "clawup installs no plugins or tools and runs no hooks, so agents that name these go without them: %s", list)
	}
}
