package fleet

import "github.com/clawup/clawup/internal/registry"

// Manifest is the content of clawup.yaml.
type Manifest struct {
	StackName    string `yaml:"stackName" required:"true"`
	Provider     string `yaml:"provider"`
	Region       string `yaml:"region" required:"true"`
	InstanceType string `yaml:"instanceType" required:"true"`

	OwnerName    string `yaml:"ownerName" required:"true"`
	Timezone     string `yaml:"timezone"`
	WorkingHours string `yaml:"workingHours"`
	UserNotes    string `yaml:"userNotes"`

	DefaultModel    string              `yaml:"defaultModel"`
	ModelProviders  map[string]Endpoint `yaml:"modelProviders"`
	OpenClawVersion string              `yaml:"openclawVersion"`
	Mirror          Mirror              `yaml:"mirror"`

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

// Mirror is where hosts download from, in place of the usual places.
type Mirror struct {
	Node       string `yaml:"node"`
	NodeSHA256 string `yaml:"nodeSha256"`
	NPM        string `yaml:"npm"`
}

// Entry is an agent as the manifest writes it.
type Entry struct {
	Identity        string `yaml:"identity"`
	IdentityVersion string `yaml:"identityVersion"`
	Preset          string `yaml:"preset"`
	SoulContent     string `yaml:"soulContent"`
	IdentityContent string `yaml:"identityContent"`

	Name        string `yaml:"name"`
	RenamedFrom string `yaml:"renamedFrom"`
	DisplayName string `yaml:"displayName"`
	Role        string `yaml:"role"`

	Host         string  `yaml:"host"`
	InstanceType string  `yaml:"instanceType"`
	VolumeSize   float64 `yaml:"volumeSize"`

	Model       string `yaml:"model"`
	BackupModel string `yaml:"backupModel"`
	Schedule    string `yaml:"schedule"`
	Enabled     *bool  `yaml:"enabled"`

	EnvVars map[string]string         `yaml:"envVars"`
	Secrets map[string]string         `yaml:"secrets"`
	Plugins map[string]map[string]any `yaml:"plugins"`
	Deps    []string                  `yaml:"deps"`
}
