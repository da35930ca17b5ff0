package registry

import "slices"

// Plugin describes an OpenClaw plugin. An identity can bring its own, as plugins/<name>.yaml.
type Plugin struct {
	Name             string            `yaml:"name" required:"true"`
	DisplayName      string            `yaml:"displayName" required:"true"`
	Installable      bool              `yaml:"installable" required:"true"`
	ConfigPath       string            `yaml:"configPath" required:"true"`
	NeedsFunnel      bool              `yaml:"needsFunnel"`
	Secrets          map[string]Secret `yaml:"secrets" required:"true"` // by config key
	InternalKeys     []string          `yaml:"internalKeys"`            // kept out of OpenClaw's config
	DefaultConfig    map[string]any    `yaml:"defaultConfig"`
	ConfigTransforms []Transform       `yaml:"configTransforms"`
	WebhookSetup     *WebhookSetup     `yaml:"webhookSetup"`
	Hooks            Hooks             `yaml:"hooks"`

	// The npm package of an installable plugin. Without one, OpenClaw looks the plugin's name up.
	Package   string `yaml:"package"`
	Version   string `yaml:"version"`
	Integrity string `yaml:"integrity"`
	// WithOpenClaw says that each OpenClaw has a version of the plugin with its own number.
	WithOpenClaw bool

	// FileSecrets says that OpenClaw reads the plugin's secrets from its secrets file. Others get variables.
	FileSecrets bool
	// Accounts says that each agent of a host can have its own account in the channel.
	Accounts bool
	// ControllerOnly says that neither the plugin's config nor its secrets go to a host.
	ControllerOnly bool
}

// NPM returns the plugin's package for a version of OpenClaw.
func (p Plugin) NPM(openClaw string) NPM {
	if p.WithOpenClaw && p.Version != openClaw {
		return NPM{Name: p.Package, Version: openClaw}
	}
	return NPM{p.Package, p.Version, p.Integrity}
}

// Where a plugin's config goes in OpenClaw's.
const (
	InPlugins  = "plugins.entries"
	InChannels = "channels"
)

// Whose a secret is. An agent's has its role in front of the variable's name.
const (
	ScopeAgent  = "agent"
	ScopeGlobal = "global"
)

// Secret is a value that a plugin or a dep needs.
type Secret struct {
	EnvVar         string        `yaml:"envVar" required:"true"`
	Scope          string        `yaml:"scope" required:"true"`
	IsSecret       bool          `yaml:"isSecret" required:"true"`
	Required       *bool         `yaml:"required"` // true unless set
	AutoResolvable bool          `yaml:"autoResolvable"`
	Validator      string        `yaml:"validator"`
	Instructions   *Instructions `yaml:"instructions"`
	// OtherValidator is the prefix of a second kind of token that serves as well.
	OtherValidator string
}

// Prefixes lists how a value may start. It is empty if any value will do.
func (s Secret) Prefixes() []string {
	return slices.DeleteFunc([]string{s.Validator, s.OtherValidator}, func(prefix string) bool { return prefix == "" })
}

// Instructions tell a person where to get a secret.
type Instructions struct {
	Title string   `yaml:"title" required:"true"`
	Steps []string `yaml:"steps" required:"true"`
}

// Transform lifts keys out of a nested map in a channel's config.
type Transform struct {
	SourceKey    string            `yaml:"sourceKey" required:"true"`
	TargetKeys   map[string]string `yaml:"targetKeys" required:"true"`
	RemoveSource *bool             `yaml:"removeSource"` // true unless set
}

// WebhookSetup describes a webhook that a person registers for the plugin.
type WebhookSetup struct {
	URLPath        string   `yaml:"urlPath" required:"true"`
	SecretKey      string   `yaml:"secretKey" required:"true"`
	Instructions   []string `yaml:"instructions" required:"true"`
	ConfigJSONPath string   `yaml:"configJsonPath" required:"true"`
}

// Hooks are the scripts of a fleet, an identity or a plugin.
type Hooks struct {
	Resolve       map[string]string `yaml:"resolve"`
	Onboard       *Onboard          `yaml:"onboard"`
	PostProvision string            `yaml:"postProvision"`
	PreStart      string            `yaml:"preStart"`
}

// Onboard is a script that a person runs to connect an agent to a service.
type Onboard struct {
	Description string                  `yaml:"description" required:"true"`
	Script      string                  `yaml:"script" required:"true"`
	RunOnce     bool                    `yaml:"runOnce"`
	Inputs      map[string]OnboardInput `yaml:"inputs"`
}

// OnboardInput is a value that an onboard script asks for.
type OnboardInput struct {
	EnvVar       string `yaml:"envVar" required:"true"`
	Prompt       string `yaml:"prompt" required:"true"`
	Instructions string `yaml:"instructions"`
	Validator    string `yaml:"validator"`
}

// Plugins lists the plugins that need no description from an identity.
var Plugins = Table[Plugin]{
	"slack": {
		Name: "slack", DisplayName: "Slack", Installable: true, ConfigPath: InChannels, FileSecrets: true, Accounts: true,
		Package: "@openclaw/slack", Version: "2026.9.6", WithOpenClaw: true,
		Integrity: "sha512-3+vRRyTYYdiuUPdPVZVTiPqpbWCjSzEyyCOe2xPpjX2AyLb1XZI/yhOsUFEAxoMyXFrmi4gEEOwXLGckOZV5Cg==",
		Secrets: map[string]Secret{
			"botToken": {EnvVar: "SLACK_BOT_TOKEN", Scope: ScopeAgent, Validator: "xoxb-"},
			"appToken": {EnvVar: "SLACK_APP_TOKEN", Scope: ScopeAgent, Validator: "xapp-"},
		},
		InternalKeys:     []string{"agentId"},
		DefaultConfig:    map[string]any{"mode": "socket", "allowBots": true},
		ConfigTransforms: []Transform{{SourceKey: "dm", TargetKeys: map[string]string{"policy": "dmPolicy", "allowFrom": "allowFrom"}}},
	},
	"telegram": {
		Name: "telegram", DisplayName: "Telegram", ConfigPath: InChannels, FileSecrets: true, Accounts: true,
		Secrets:      map[string]Secret{"botToken": {EnvVar: "TELEGRAM_BOT_TOKEN", Scope: ScopeAgent}},
		InternalKeys: []string{"agentId"},
	},
	// The plugin of this name does not load in OpenClaw any more. Its config is a set of routing rules.
	LinearPlugin: {
		Name: LinearPlugin, DisplayName: "Linear", ConfigPath: InPlugins, ControllerOnly: true,
		Secrets: map[string]Secret{
			"apiKey":         {EnvVar: LinearKey, Scope: ScopeAgent, Validator: "lin_api_"},
			"webhookSecret":  {EnvVar: LinearHookSecret, Scope: ScopeAgent},
			"linearUserUuid": {EnvVar: "LINEAR_USER_UUID", Scope: ScopeAgent, Required: new(false)},
		},
	},
}
