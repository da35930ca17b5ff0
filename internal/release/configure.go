package release

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kyokomi/emoji/v2"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/registry"
)

// configure adds one agent to its host's config.
func (b *builder) configure(c *config, a *fleet.Agent, w *workspace) {
	entry := agentConfig{Workspace: "~/" + WorkspaceDir(a.Name), FileChars: w.fileChars, TotalChars: w.totalChars}
	if c.lone {
		entry.Workspace = "~/" + LoneWorkspace
	}
	entry.Identity.Name, entry.Identity.Emoji = verbatim(a.DisplayName), EmojiOf(a.Identity.Emoji)
	entry.Model.Primary = b.addModel(c, a, a.Model)
	if a.BackupModel != "" {
		entry.Model.Fallbacks = []string{b.addModel(c, a, a.BackupModel)}
	}
	if a.HeartbeatModel != "" {
		b.addModel(c, a, a.HeartbeatModel)
	}
	entry.Heartbeat.Every = neverInterval
	c.Agents.Entries[a.Name] = entry
	c.Skills.Limits.fit(a.Identity.Bundled)

	for _, name := range a.Deps {
		if dep := registry.Deps[name]; dep.WebSearch != "" {
			c.Tools.Web.Search.Provider = dep.WebSearch
			key := map[string]secretRef{"apiKey": fileSecretOf(a, dep.Secret.EnvVar)}
			c.Plugins.Entries[dep.WebSearch] = pluginEntry{Enabled: true, Config: map[string]any{"webSearch": key}}
		}
	}
	for _, p := range a.Plugins {
		if !p.ControllerOnly {
			b.addPlugin(c, a, p)
		}
	}
}

// denyUnasked keeps a variable that is meant for an agent's commands from making the gateway download and load a plugin.
func (c *config) denyUnasked(r *Release) {
	var names []string
	for _, v := range slices.Concat(r.Env, r.envSecrets()) {
		names = append(names, v.Name)
	}
	c.Plugins.Deny = slices.DeleteFunc(registry.UnaskedPlugins(names), func(id string) bool { return c.Plugins.Entries[id].Enabled })
}

// EmojiOf returns the character for an identity's emoji, or nothing for a name that is unknown.
func EmojiOf(written string) string {
	if written != "" && written[0] >= 0x80 {
		return verbatim(written) // the character itself
	}
	return emoji.CodeMap()[":"+strings.ToLower(strings.Trim(written, ":"))+":"]
}

func fileSecretOf(a *fleet.Agent, variable string) secretRef {
	for _, s := range a.Secrets {
		if s.Variable == variable && !s.InEnv {
			return fileSecret(secretID(s, a.Name))
		}
	}
	return secretRef{} // only in a fleet that failed to load
}

// gatewayModel is a model's name in the gateway. A provider that the config describes goes by another name there. If its own
// is that of one of OpenClaw's plugins, a list that grows with each version, OpenClaw would download the plugin as it starts.
func gatewayModel(model string) string {
	provider, _, _ := strings.Cut(model, "/")
	if known, builtIn := registry.ModelProviders[provider]; !builtIn || known.BaseURL != "" {
		return "clawup-" + model
	}
	return model
}

// addModel describes the model's provider, and returns the model's name for the config.
func (b *builder) addModel(c *config, a *fleet.Agent, model string) string {
	name, id, _ := strings.Cut(verbatim(model), "/")
	model = verbatim(gatewayModel(model))
	provider, _, _ := strings.Cut(model, "/")
	known, builtIn := registry.ModelProviders[name]
	p := c.Models.Providers[provider]
	if p == nil {
		p = &modelProvider{APIKey: fileSecretOf(a, fleet.ModelKeyVariable(name))}
		if endpoint := b.fleet.ModelProviders[name]; endpoint.BaseURL != "" || known.BaseURL != "" {
			p.BaseURL, p.API = verbatim(cmp.Or(endpoint.BaseURL, known.BaseURL)), cmp.Or(endpoint.API, known.API)
		}
		if known.OwnRuntime {
			p.AgentRuntime.ID = "openclaw"
		}
		c.Models.Providers[provider] = p
	}
	if entry := (modelEntry{ID: id, Name: id}); (!builtIn || known.BaseURL != "") && !slices.Contains(p.Models, entry) {
		p.API = cmp.Or(p.API, registry.ModelAPIs[0])
		p.Models = append(p.Models, entry)
	}
	return model
}

func (b *builder) addPlugin(c *config, a *fleet.Agent, p fleet.Plugin) {
	settings := b.pluginConfig(p.Config, a.Name).(map[string]any)
	if p.ConfigPath != registry.InChannels {
		c.Plugins.Entries[p.Name] = pluginEntry{Enabled: true, Config: settings}
		return
	}
	c.Plugins.Entries[p.Name] = pluginEntry{Enabled: true}
	if _, set := settings["enabled"]; !set {
		settings["enabled"] = true
	}
	route := binding{AgentID: a.Name}
	route.Match.Channel, route.Match.AccountID = p.Name, "*"
	if c.lone || !p.Accounts {
		c.Channels[p.Name] = settings
	} else {
		if c.Channels[p.Name] == nil {
			c.Channels[p.Name] = map[string]any{"enabled": true, "accounts": map[string]any{}}
		}
		c.Channels[p.Name]["accounts"].(map[string]any)[a.Name] = settings
		route.Match.AccountID = a.Name
	}
	c.Bindings = append(c.Bindings, route)
}

// pluginConfig copies a plugin's config, with each secret as the reference that OpenClaw resolves.
func (b *builder) pluginConfig(value any, agent string) any {
	switch value := value.(type) {
	case map[string]any:
		out := make(map[string]any, len(value))
		for key, item := range value {
			// A reference to nothing would reach the plugin as if it were the value.
			if s, ok := item.(fleet.Secret); !ok || !s.Optional || b.stamp(s) != "" {
				out[key] = b.pluginConfig(item, agent)
			}
		}
		return out
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			out[i] = b.pluginConfig(item, agent)
		}
		return out
	case fleet.Secret:
		if value.InEnv {
			return "${" + value.Variable + "}"
		}
		return fileSecret(secretID(value, agent))
	case string:
		return verbatim(value)
	}
	return value
}

// OpenClaw's limits on skills, and the room that its own skills and each entry's markup take.
const (
	defaultSkillsInPrompt = 150
	defaultSkillsChars    = 18_000
	defaultSkillBytes     = 256_000
	ownSkills             = 50
	ownSkillsChars        = 10_000
	skillEntryChars       = 200
)

// fit raises the limits that would hide one of these skills.
func (l *skillLimits) fit(skills []identity.Skill) {
	chars := ownSkillsChars
	for _, s := range skills {
		chars += skillEntryChars + len(s.Dir) + len(s.Name) + len(s.Description)
		l.FileBytes = max(l.FileBytes, raised(2*s.Size, defaultSkillBytes)) // twice, for its variables
	}
	l.PromptChars = max(l.PromptChars, raised(chars, defaultSkillsChars))
	l.InPrompt = max(l.InPrompt, raised(ownSkills+len(skills), defaultSkillsInPrompt))
	l.Candidates, l.Loaded = l.InPrompt, l.InPrompt
}
