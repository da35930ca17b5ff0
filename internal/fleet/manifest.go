package fleet

import "github.com/clawup/clawup/internal/registry"

// Manifest is the content of clawup.yaml.
type Manifest struct {
	StackName    string `yaml:"stackName" required:"true"`
	Provider     string `yaml:"provider"`
	Region       string `yaml:"region"`
	InstanceType string `yaml:"instanceType"`
	// Providers has the defaults for agents that name a provider of their own.
	Providers map[string]ProviderSettings `yaml:"providers"`
	Machines  map[string]OwnMachine       `yaml:"machines"` // by host, for the provider ssh
	Network   string                      `yaml:"network"`
	Tailscale Tailscale                   `yaml:"tailscale"`

	OwnerName    string `yaml:"ownerName" required:"true"`
	Timezone     string `yaml:"timezone"`
	WorkingHours string `yaml:"workingHours"`
	UserNotes    string `yaml:"userNotes"`

	DefaultModel    string              `yaml:"defaultModel"`
	HeartbeatModel  string              `yaml:"heartbeatModel"`
	ModelProviders  map[string]Endpoint `yaml:"modelProviders"`
	OpenClawVersion string              `yaml:"openclawVersion"`
	Mirror          Mirror              `yaml:"mirror"`

	Notify       Notify       `yaml:"notify"`
	WorkSettings WorkSettings `yaml:"work"`
	TaskSettings TaskSettings `yaml:"tasks"`

	BudgetSettings BudgetSettings `yaml:"budget"`

	Squads map[string]SquadSettings `yaml:"squads"` // by host

	TemplateVars map[string]string `yaml:"templateVars"`
	Secrets      map[string]string `yaml:"secrets"`
	Hooks        registry.Hooks    `yaml:"hooks"`
	Agents       []Entry           `yaml:"agents" required:"true"`

	// The original tool writes these two. They have no effect.
	Organization  string `yaml:"organization"`
	ModelProvider string `yaml:"modelProvider"`
}

// Endpoint is where a model provider is reached.
type Endpoint struct {
	BaseURL string `yaml:"baseUrl" required:"true"`
	API     string `yaml:"api"`
}

// ProviderSettings are the defaults of one provider.
type ProviderSettings struct {
	Region       string `yaml:"region"`
	InstanceType string `yaml:"instanceType"`
	Subnet       string `yaml:"subnet"` // on AWS, in that region
}

// SquadSettings say what the agents of one host are told of their squad.
type SquadSettings struct {
	Mission string `yaml:"mission"`
	Manual  string `yaml:"manual"` // a file that replaces the built-in rules
}

// Entry is an agent as the manifest writes it.
type Entry struct {
	Identity        string `yaml:"identity"`
	IdentityVersion string `yaml:"identityVersion"`
	Preset          string `yaml:"preset"`
	SoulContent     string `yaml:"soulContent"`
	IdentityContent string `yaml:"identityContent"`
	Personality     string `yaml:"personality"`

	Name        string `yaml:"name"`
	RenamedFrom string `yaml:"renamedFrom"`
	DisplayName string `yaml:"displayName"`
	Role        string `yaml:"role"`

	Host         string  `yaml:"host"`
	Provider     string  `yaml:"provider"`
	Region       string  `yaml:"region"`
	InstanceType string  `yaml:"instanceType"`
	VolumeSize   float64 `yaml:"volumeSize"`

	Model          string `yaml:"model"`
	BackupModel    string `yaml:"backupModel"`
	HeartbeatModel string `yaml:"heartbeatModel"`
	Schedule       string `yaml:"schedule"`
	Enabled        *bool  `yaml:"enabled"`
	MaxRuns        int    `yaml:"maxRuns"`

	Budget AgentBudget `yaml:"budget"`

	StateActions map[string]string `yaml:"stateActions"`

	EnvVars map[string]string         `yaml:"envVars"`
	Secrets map[string]string         `yaml:"secrets"`
	Plugins map[string]map[string]any `yaml:"plugins"`
	Deps    []string                  `yaml:"deps"`

	CodingAgent string   `yaml:"codingAgent"`
	Packages    []string `yaml:"packages"`
	Allow       []string `yaml:"allow"` // for the provider local
}
