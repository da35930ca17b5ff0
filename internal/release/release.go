// Package release turns a fleet into what each of its hosts should hold.
// It is the only package that knows OpenClaw's config.
package release

import (
	"hash/crc32"
	"strings"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/yamlfile"
)

// Paths that the rendered config relies on, relative to the home of the agents' user.
const (
	StateDir    = ".openclaw"
	SecretsFile = StateDir + "/secrets.json"
	// LoneWorkspace is a link to the workspace of a host's only agent, where identities expect to find it.
	// The files stay under WorkspaceDir, so memory does not move when a second agent joins the host.
	LoneWorkspace = StateDir + "/workspace"
)

// GatewayPort is where the gateway listens, on loopback.
const GatewayPort = 18789

// LocalPort is GatewayPort for the provider local, whose hosts share one computer.
func LocalPort(stack, host string) int {
	return 20000 + int(crc32.ChecksumIEEE([]byte(stack+"/"+host))%10000)
}

// GatewayTokenID is the key of the gateway's own token in the secrets file. The other keys are Secret.ID.
const GatewayTokenID = "gatewayToken"

// WorkspaceDir is an agent's workspace, relative to the home of the agents' user.
func WorkspaceDir(agent string) string { return StateDir + "/workspaces/" + agent }

// Set is the releases of one fleet at one commit.
type Set struct {
	FleetID  string // empty while the repo has no secrets.yaml
	Stack    string
	Network  string     // fleet.NetworkTailscale, or else public
	Releases []*Release // sorted by host

	// Manifest is what the releases were made from. It is nil for those of live hosts.
	Manifest *fleet.Manifest

	// MachineBudget is what the machines may cost a month, by currency. It is nil for no limit.
	MachineBudget map[string]float64

	// Sensitive lists values that the manifest holds in the clear and that may be credentials.
	Sensitive []string
	At        yamlfile.Place // of the manifest
}

// Release is all that one host should hold. Hosts store its JSON form, so that form is a stored format.
// Releases share memory with each other: treat one as read-only.
type Release struct {
	Host      string     `json:"host"`
	Machine   Machine    `json:"machine"`
	Runtime   Runtime    `json:"runtime"`
	Tools     Tools      `json:"tools,omitzero"`
	Config    []byte     `json:"config"`              // openclaw.json
	Env       []EnvVar   `json:"env,omitempty"`       // of the gateway, sorted by name; a change restarts it
	Secrets   []Secret   `json:"secrets,omitempty"`   // sorted by ID
	Schedules []Schedule `json:"schedules,omitempty"` // sorted by key
	Agents    []Agent    `json:"agents"`              // sorted by name
}

// Machine is what the host runs on.
type Machine struct {
	Provider string `json:"provider"`
	Region   string `json:"region"`
	Type     string `json:"type"`
	Arch     string `json:"arch"` // "x64" or "arm64", as Node names them
	VolumeGB int    `json:"volumeGB"`
}

// Runtime is the pinned software. A change restarts the gateway.
type Runtime struct {
	NodeVersion string `json:"nodeVersion"`
	NodeURL     string `json:"nodeURL"` // a .tar.gz with one top folder
	NodeSHA256  string `json:"nodeSHA256"`

	OpenClawVersion string `json:"openclawVersion"`
	// OpenClawIntegrity is the package's "sha512-…" checksum. It is empty for a version that clawup does not
	// know, which is then checked against the registry's own record.
	OpenClawIntegrity string `json:"openclawIntegrity,omitempty"`
	NPMRegistry       string `json:"npmRegistry,omitempty"` // empty for npm's default
}

// EnvVar is an environment variable. Users put tokens in them, so no plan or log shows the value.
type EnvVar struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Secret is a value that the host needs, by reference.
type Secret struct {
	ID      string `json:"id"`             // its key in the secrets file, one flat JSON object of strings
	Name    string `json:"name,omitempty"` // where secret.Values finds it; empty for a literal
	Literal string `json:"-"`              // the value, if the manifest holds it in the clear
	// Env, if set, also makes it an environment variable of the gateway. A change to it then restarts.
	Env      string `json:"env,omitempty"`
	Optional bool   `json:"optional,omitempty"` // left out if it has no value
	// Stamp changes when the value does. Stamps made from a repo compare only with each other;
	// an apply replaces them with keyed ones before a release reaches a host.
	Stamp string `json:"stamp,omitempty"`
}

// SchedulePrefix starts the key of each cron job that clawup owns in a gateway.
const SchedulePrefix = "clawup:"

// Schedule is a cron job of the gateway, which runs in its agent's main session.
type Schedule struct {
	Key      string `json:"key"`
	Agent    string `json:"agent"`
	Cron     string `json:"cron"`
	Timezone string `json:"timezone"`
	Message  string `json:"message"`
	Model    string `json:"model,omitempty"` // empty for the agent's own
	// Channel, if set, is where an answer other than HeartbeatOK is sent.
	Channel string `json:"channel,omitempty"`
	Account string `json:"account,omitempty"`
	To      string `json:"to,omitempty"`
}

// Agent is one agent's part of a release. Its name is also its id in the gateway.
type Agent struct {
	Name  string `json:"name"`
	Files []File `json:"files"` // its workspace, sorted by path
	Profile

	Hooks       []fleet.Hook   `json:"-"` // for a plan to show, with those that run on no host
	RenamedFrom string         `json:"-"`
	At          yamlfile.Place `json:"-"` // of its entry in the manifest
}

// Profile is what a plan tells of an agent beyond its files. Hosts store it and do not act on it.
type Profile struct {
	DisplayName string `json:"displayName"`
	Role        string `json:"role,omitempty"`
	Model       string `json:"model,omitempty"`
	BackupModel string `json:"backupModel,omitempty"`
	CodingAgent string `json:"codingAgent,omitempty"`
	Disabled    bool   `json:"disabled,omitempty"`
	DailyTokens int    `json:"dailyTokens,omitempty"` // its budget
	// PromptChars is how much of each model call comes from the repo: the files that stay git's, and the list of skills.
	PromptChars int `json:"promptChars,omitempty"`

	Heartbeat        string `json:"heartbeat,omitempty"` // when, in words; empty for never
	HeartbeatsPerDay int    `json:"heartbeatsPerDay,omitempty"`
	HeartbeatModel   string `json:"heartbeatModel,omitempty"`
	NoChecklist      bool   `json:"noChecklist,omitempty"` // it has a schedule, and nothing to run on it

	Grants []Grant `json:"grants,omitempty"`
	// Unpinned names the agent's remote identity if that can change with no change to the fleet repo.
	Unpinned string `json:"unpinned,omitempty"`
	// UnpinnedTools names its ClawHub skills and plugins that have no version.
	UnpinnedTools []string `json:"unpinnedTools,omitempty"`
}

// Grant is code that an agent runs, or a party that it trusts. A reviewer must see each new one.
type Grant struct {
	Kind   string `json:"kind"` // such as "plugin" or "hook"
	Name   string `json:"name"`
	Digest string `json:"digest,omitempty"` // of its config or script
}

// File is a workspace file from git. Files that no release has named are the agent's own.
type File struct {
	Path       string `json:"path"` // slash-separated, clean, relative to the workspace, with no control character
	Data       string `json:"data"` // any bytes, so a host's record must not pass it through JSON as it is
	Executable bool   `json:"executable,omitempty"`
}

// Seeded reports whether the file is written once, and is then the agent's to edit or delete.
func (f File) Seeded() bool {
	return f.Path == "BOOTSTRAP.md" || f.Path == "MEMORY.md" || strings.HasPrefix(f.Path, "memory/")
}
