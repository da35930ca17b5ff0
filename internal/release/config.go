package release

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
)

// config is the part of openclaw.json that clawup writes.
type config struct {
	Gateway struct {
		Mode string `json:"mode"`
		Bind string `json:"bind"`
		Port int    `json:"port"`
		Auth struct {
			Mode  string    `json:"mode"`
			Token secretRef `json:"token"`
		} `json:"auth"`
		ControlUI toggle  `json:"controlUi"`
		Terminal  *toggle `json:"terminal,omitempty"`
	} `json:"gateway"`
	Secrets struct {
		Providers map[string]secretProvider `json:"providers"`
	} `json:"secrets"`
	Models struct {
		CatalogRefresh toggle                    `json:"catalogRefresh"`
		Providers      map[string]*modelProvider `json:"providers"`
	} `json:"models"`
	Agents struct {
		Ownership string `json:"ownership,omitempty"`
		Defaults  struct {
			SkipBootstrap bool            `json:"skipBootstrap"`
			UtilityModel  string          `json:"utilityModel"`
			Heartbeat     heartbeatConfig `json:"heartbeat"`
		} `json:"defaults"`
		Entries map[string]agentConfig `json:"entries"`
	} `json:"agents"`
	Channels map[string]map[string]any `json:"channels,omitempty"` // each channel has a shape of its own
	Bindings []binding                 `json:"bindings,omitempty"`
	Tools    struct {
		Profile string `json:"profile"`
		Exec    struct {
			BackgroundMs int      `json:"backgroundMs"`
			PathPrepend  []string `json:"pathPrepend,omitempty"`
		} `json:"exec"`
		Web struct {
			Search struct {
				Provider string `json:"provider"`
			} `json:"search"`
		} `json:"web,omitzero"`
	} `json:"tools"`
	MCP     *mcpConfig `json:"mcp,omitempty"`
	Plugins struct {
		Entries map[string]pluginEntry `json:"entries"`
		Deny    []string               `json:"deny,omitempty"`
	} `json:"plugins"`
	Skills struct {
		Workshop struct {
			Autonomous mode `json:"autonomous"`
		} `json:"workshop"`
		Load struct {
			ExtraDirs []string `json:"extraDirs"`
		} `json:"load,omitzero"`
		Limits skillLimits `json:"limits,omitzero"`
	} `json:"skills"`
	Memory struct {
		Search struct {
			Provider string `json:"provider"`
		} `json:"search"`
	} `json:"memory"`
	Logging struct {
		File string `json:"file"`
	} `json:"logging"`
	Discovery struct {
		MDNS mode `json:"mdns"`
	} `json:"discovery"`
	Update struct {
		CheckOnStart bool   `json:"checkOnStart"`
		Auto         toggle `json:"auto"`
	} `json:"update"`
	Telemetry toggle `json:"telemetry"`

	lone bool
}

type toggle struct {
	Enabled bool `json:"enabled"`
}

type mode struct {
	Mode string `json:"mode"`
}

type secretProvider struct {
	Source string `json:"source"`
	Path   string `json:"path"`
	Mode   string `json:"mode"`
}

type secretRef struct {
	Source   string `json:"source"`
	Provider string `json:"provider"`
	ID       string `json:"id"`
}

type modelProvider struct {
	BaseURL      string    `json:"baseUrl,omitempty"`
	API          string    `json:"api,omitempty"`
	APIKey       secretRef `json:"apiKey"`
	AgentRuntime struct {
		ID string `json:"id"`
	} `json:"agentRuntime,omitzero"`
	Models []modelEntry `json:"models,omitempty"`
}

type modelEntry struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

type agentConfig struct {
	Workspace string `json:"workspace"`
	Identity  struct {
		Name  string `json:"name"`
		Emoji string `json:"emoji,omitempty"`
	} `json:"identity"`
	Model struct {
		Primary   string   `json:"primary"`
		Fallbacks []string `json:"fallbacks,omitempty"`
	} `json:"model"`
	Heartbeat  heartbeatConfig `json:"heartbeat"`
	Tools      *agentTools     `json:"tools,omitempty"`
	FileChars  int             `json:"bootstrapMaxChars,omitempty"`
	TotalChars int             `json:"bootstrapTotalMaxChars,omitempty"`
	Skills     []string        `json:"skills,omitzero"` // nil for all
	Params     struct {
		MaxTokens int `json:"maxTokens"`
	} `json:"params,omitzero"`
}

type heartbeatConfig struct {
	Every string `json:"every"`
}

type binding struct {
	AgentID string `json:"agentId"`
	Match   struct {
		Channel   string `json:"channel"`
		AccountID string `json:"accountId"`
	} `json:"match"`
}

type pluginEntry struct {
	Enabled bool `json:"enabled,omitempty"`
	Config  any  `json:"config,omitempty"`
}

type skillLimits struct {
	Candidates  int `json:"maxCandidatesPerRoot,omitempty"`
	Loaded      int `json:"maxSkillsLoadedPerSource,omitempty"`
	InPrompt    int `json:"maxSkillsInPrompt,omitempty"`
	PromptChars int `json:"maxSkillsPromptChars,omitempty"`
	FileBytes   int `json:"maxSkillFileBytes,omitempty"`
}

const secretProviderName = "clawup"

func fileSecret(id string) secretRef {
	return secretRef{Source: "file", Provider: secretProviderName, ID: "/" + id}
}

// newConfig is a gateway on loopback that calls no model, and nobody else, unless it is asked to.
func newConfig(agents int) *config {
	c := &config{lone: agents == 1}
	c.Gateway.Mode, c.Gateway.Bind, c.Gateway.Port = "local", "loopback", GatewayPort
	c.Gateway.Auth.Mode, c.Gateway.Auth.Token = "token", fileSecret(GatewayTokenID)
	c.Gateway.ControlUI.Enabled = true // for `clawup open`
	c.Secrets.Providers = map[string]secretProvider{secretProviderName: {Source: "file", Path: "~/" + SecretsFile, Mode: "json"}}
	c.Models.Providers = map[string]*modelProvider{}
	if !c.lone {
		c.Agents.Ownership = "explicit"
	}
	c.Agents.Entries = map[string]agentConfig{}
	c.Agents.Defaults.SkipBootstrap = true // or it would write starter files, and delete BOOTSTRAP.md unread
	c.Agents.Defaults.Heartbeat.Every = neverInterval
	c.Channels = map[string]map[string]any{}
	c.Tools.Profile = "full"
	c.Tools.Exec.BackgroundMs = 120_000 // the most allowed; a command that is sent to the background costs an extra turn
	c.Plugins.Entries = map[string]pluginEntry{"memory-core": {Config: map[string]toggle{"dreaming": {}}}}
	c.Skills.Workshop.Autonomous.Mode = "off"
	c.Memory.Search.Provider = "none"
	c.Logging.File = "~/" + StateDir + "/logs/gateway.log"
	c.Discovery.MDNS.Mode = "off"
	return c
}

func marshal(c any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(c); err != nil {
		panic(err) // the config holds only what JSON can
	}
	return out.Bytes()
}

var substitution = regexp.MustCompile(`\$\{[A-Z_][A-Z0-9_]*\}`)

// verbatim keeps OpenClaw from replacing ${NAME} in a string with the variable, which may be a secret.
func verbatim(text string) string {
	if !strings.Contains(text, "${") {
		return text
	}
	return substitution.ReplaceAllString(text, "$$$0")
}
