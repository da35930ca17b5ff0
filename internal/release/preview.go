package release

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/identity"
)

// The files of a preview's folder that its launcher names.
const previewConfigFile, previewSecretsFile = "openclaw.json", "secrets.json"

// A preview's gateway listens this far above the live one: clear of the ports that OpenClaw derives, and among those that checks cannot reach.
const previewPortOffset = 8

// previewMaxTokens bounds one answer.
const previewMaxTokens = 4096

// providerPlugins come with OpenClaw, and speak to the models. A preview loads no others.
var providerPlugins = []string{"anthropic", "google", "ollama", "openai", "openrouter"}

// Persona is all of an agent that a model is shown when it has no tools and no memory.
type Persona struct {
	Files map[string]string // by path
	entry agentConfig
}

// InPersona reports whether a workspace file is part of a Persona.
func (f File) InPersona() bool { return slices.Contains(promptFiles, f.Path) && !f.Seeded() }

// IsSkill reports whether a workspace file is a skill's own, and returns its folder.
func (f File) IsSkill() (dir string, ok bool) {
	dir, _, _ = strings.Cut(strings.TrimPrefix(f.Path, "skills/"), "/")
	return dir, f.Path == identity.SkillPath(dir)
}

func parseConfig(data []byte) (*config, error) {
	var c config
	if err := json.Unmarshal(data, &c); err != nil {
		return nil, fmt.Errorf("reading the gateway's config: %w", err)
	}
	return &c, nil
}

// PersonaOf takes no more from the config than the agent's name, emoji and main model, and the limits on its files.
func PersonaOf(hostConfig []byte, a Agent) (Persona, error) {
	c, err := parseConfig(hostConfig)
	if err != nil {
		return Persona{}, err
	}
	whole, ok := c.Agents.Entries[a.Name]
	if !ok {
		return Persona{}, fmt.Errorf("the gateway's config has no agent %s", a.Name)
	}
	p := Persona{Files: map[string]string{}, entry: agentConfig{Identity: whole.Identity, FileChars: whole.FileChars, TotalChars: whole.TotalChars}}
	p.entry.Model.Primary = whole.Model.Primary
	for _, f := range a.Files {
		if f.InPersona() {
			p.Files[f.Path] = f.Data
		}
	}
	return p, nil
}

// Differences names what is not the same in another persona.
func (p Persona) Differences(q Persona) (names []string) {
	for _, name := range promptFiles {
		if p.Files[name] != q.Files[name] {
			names = append(names, name)
		}
	}
	if p.entry.Identity != q.entry.Identity {
		names = append(names, "name")
	}
	if p.entry.Model.Primary != q.entry.Model.Primary {
		names = append(names, "model")
	}
	return names
}

// Preview is the folder of a throw-away gateway.
type Preview struct {
	Port  int
	Files map[string]string // by path; one holds the models' keys
}

// NoKeyError says that a host has no way to the provider of a persona's model.
type NoKeyError struct{ Agent string }

func (e *NoKeyError) Error() string { return "the host has no key for the model of " + e.Agent }

type previewConfig struct {
	*config
	Tools struct {
		Profile string   `json:"profile"`
		Deny    []string `json:"deny"`
		FS      struct {
			WorkspaceOnly bool `json:"workspaceOnly"`
		} `json:"fs"`
	} `json:"tools"`
	Plugins struct {
		Allow []string `json:"allow"`
		Slots struct {
			Memory string `json:"memory"`
		} `json:"slots"`
	} `json:"plugins"`
	Cron toggle `json:"cron"`
}

// NewPreview renders a gateway whose agents are the personas, by id, with no tools, skills, channels or memory.
// Where a model is called, and with what key, comes from the host's live config and secrets alone.
func NewPreview(liveConfig []byte, liveSecrets map[string]string, token string, personas map[string]Persona) (Preview, error) {
	live, err := parseConfig(liveConfig)
	if err != nil {
		return Preview{}, err
	}
	c := previewConfig{config: newConfig(len(personas))}
	c.Gateway.Port, c.Gateway.Terminal = live.Gateway.Port+previewPortOffset, &toggle{}
	c.Secrets.Providers[secretProviderName] = secretProvider{Source: "file", Path: "~/" + previewSecretsFile, Mode: "json"}
	// OpenClaw would attach an image that a prompt names by its path, from anywhere that the file tools may read.
	c.Tools.Profile, c.Tools.Deny, c.Tools.FS.WorkspaceOnly = "minimal", []string{"*"}, true
	c.Plugins.Allow, c.Plugins.Slots.Memory = providerPlugins, "none"

	files, secrets := map[string]string{}, map[string]string{GatewayTokenID: token}
	for id, p := range personas {
		name, model, _ := strings.Cut(p.entry.Model.Primary, "/")
		provider := live.Models.Providers[name]
		if provider == nil {
			return Preview{}, &NoKeyError{id}
		}
		key := strings.TrimPrefix(provider.APIKey.ID, "/")
		if secrets[key] = liveSecrets[key]; secrets[key] == "" {
			return Preview{}, &NoKeyError{id}
		}
		if entry := (modelEntry{ID: model, Name: model}); provider.Models != nil && !slices.Contains(provider.Models, entry) {
			provider.Models = append(provider.Models, entry)
		}
		c.Models.Providers[name] = provider

		entry := p.entry
		entry.Workspace, entry.Heartbeat.Every = "~/"+id, neverInterval
		entry.Skills, entry.Params.MaxTokens = []string{}, previewMaxTokens
		c.Agents.Entries[id] = entry
		for path, data := range p.Files {
			files[id+"/"+path] = data
		}
	}
	files[previewConfigFile], files[previewSecretsFile] = string(marshal(c)), string(marshal(secrets))
	return Preview{Port: c.Gateway.Port, Files: files}, nil
}
