package release

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/identity"
)

// The kinds of Grant.
const (
	GrantPlugin        = "plugin"
	GrantDep           = "dep"
	GrantPackage       = "system package"
	GrantPluginPackage = "plugin package"
	GrantHook          = "hook"
	GrantSkill         = "ClawHub skill"
	GrantSource        = "remote source"
	GrantEndpoint      = "model endpoint"
	GrantMirror        = "mirror"
	GrantLocal         = "access to this computer's"
)

// How the entries of Profile.UnpinnedTools start.
const (
	UnpinnedPlugin = "plugin "
	UnpinnedSkill  = "clawhub:"
)

func (b *builder) profile(a *fleet.Agent, w *workspace, beat heartbeat) Profile {
	p := Profile{
		DisplayName: a.DisplayName, Role: a.Role, Model: a.Model, BackupModel: a.BackupModel, CodingAgent: a.CodingAgent,
		DailyTokens: a.DailyTokens, PromptChars: w.promptChars + listedSkills(a),
		Disabled: !a.Enabled, Heartbeat: beat.when, HeartbeatsPerDay: beat.perDay, NoChecklist: beat.noChecklist,
	}
	if beat.schedule != nil {
		p.HeartbeatModel = a.HeartbeatModel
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
		if pkg := plugin.NPM(b.fleet.OpenClawVersion); plugin.Installable && !plugin.WithOpenClaw {
			grant(GrantPluginPackage, pluginSpec(plugin.Name, pkg), pkg.Integrity)
			if pkg.Version == "" {
				p.UnpinnedTools = append(p.UnpinnedTools, UnpinnedPlugin+plugin.Name)
			}
		}
	}
	for _, dep := range a.AllDeps() {
		grant(GrantDep, withVersion(dep, a.Versions[dep].Number), a.Versions[dep].Build)
	}
	for _, name := range a.Packages {
		grant(GrantPackage, name, "")
	}
	for _, what := range a.Allow {
		grant(GrantLocal, what, "")
	}
	for _, hook := range a.Hooks {
		grant(GrantHook, hook.Name, hook.Script)
	}
	for _, skill := range a.Identity.HubSkills {
		name, _ := identity.SplitHubSkill(skill)
		version := b.fleet.HubVersion(skill)
		grant(GrantSkill, withVersion(name, version), "")
		if version == "" {
			p.UnpinnedTools = append(p.UnpinnedTools, UnpinnedSkill+name)
		}
	}
	for _, model := range a.Models() {
		provider, _, _ := strings.Cut(model, "/")
		grant(GrantEndpoint, b.fleet.ModelProviders[provider].BaseURL, "")
	}
	grant(GrantMirror, b.fleet.Mirror.Node, b.fleet.Mirror.NodeSHA256)
	sites := b.fleet.Mirror.Sites()
	for _, key := range sites.Names() {
		if key != "node" {
			grant(GrantMirror, sites[key], "")
		}
	}
	if b.fleet.Mirror.Node == "" {
		grant(GrantMirror, b.fleet.Mirror.NodeSHA256, "")
	}
	return p
}

// Budgets has the daily budget of each agent that has one.
func (r *Release) Budgets() map[string]int {
	budgets := map[string]int{}
	for _, a := range r.Agents {
		if a.DailyTokens > 0 {
			budgets[a.Name] = a.DailyTokens
		}
	}
	return budgets
}
