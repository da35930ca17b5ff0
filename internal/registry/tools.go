package registry

// NPM is one version of a package. Without an integrity, npm checks it against the registry's own record.
type NPM struct{ Name, Version, Integrity string }

// The coding agent of an agent whose files name none, and how they ask for none.
const (
	DefaultCodingAgent = "claude-code"
	NoCodingAgent      = "none"
)

// CodingAgent is a coding CLI. Its settings reach it each time that it is run, and are in nobody else's environment.
type CodingAgent struct {
	Package NPM
	Command string
	// Unattended are the arguments with which it carries out the prompt on its standard input, and asks nothing.
	Unattended string
	Fixed      []Setting // such as those that keep it from updating itself
	Model      Setting   // zero if it chooses its own
	BaseURL    Setting
	// URLSuffix is a part of an address that it adds by itself.
	URLSuffix string
	// Logins are the ways to a key. The first is for an agent with no model from any of their providers.
	Logins []Login
}

// Setting is a variable with a value, or a flag with an argument. What clawup fills in is added to Value.
type Setting struct{ Variable, Flag, Value string }

// Login is one service that a coding agent can call.
type Login struct {
	Provider string // of models; empty for a service of its own
	Key      string // the secret's variable, if it is not the provider's
	BaseURL  string
	As       []KeyVariable // the first that fits the key is used
}

// KeyVariable is where a coding agent looks for a key that starts with Prefix.
type KeyVariable struct {
	Prefix string `json:"prefix,omitempty"`
	Name   string `json:"name"`
}

// CodingAgents lists the coding CLIs that an identity may name.
var CodingAgents = Table[CodingAgent]{
	"claude-code": {
		Package: NPM{"@anthropic-ai/claude-code", "2.1.358", "sha512-vOhjx8df1dHH0dG1bIX7ww+xQaYmbZYbAgwHYNZzLPq78/iDfGthO9tBUbtu2sSuLacgtzAUTRrjlXWq/KfX6A=="},
		Command: "claude", Unattended: "--print --permission-mode bypassPermissions",
		Fixed:   []Setting{{Variable: "DISABLE_AUTOUPDATER", Value: "1"}},
		Model:   Setting{Variable: "ANTHROPIC_MODEL"},
		BaseURL: Setting{Variable: "ANTHROPIC_BASE_URL"}, URLSuffix: "/v1",
		Logins: []Login{{Provider: "anthropic", As: []KeyVariable{{"sk-ant-oat", "CLAUDE_CODE_OAUTH_TOKEN"}, {Name: "ANTHROPIC_API_KEY"}}}},
	},
	"codex": {
		Package: NPM{"@openai/codex", "0.177.4", "sha512-lfogbYX9uDPAxBbIsVx1RbkYqwmi3Ir8EtY5O/yc3C2/lw0wFT91gNxh52Pv3jAymVjG67t5xByWEms3IX7rpw=="},
		Command: "codex", Unattended: "exec --sandbox workspace-write -",
		Fixed:   []Setting{{Flag: "-c", Value: "check_for_update_on_startup=false"}},
		Model:   Setting{Flag: "-c", Value: "model="},
		BaseURL: Setting{Flag: "-c", Value: "openai_base_url="},
		Logins: []Login{
			{Provider: "openai", As: []KeyVariable{{Name: "CODEX_API_KEY"}}},
			{Provider: "openrouter", BaseURL: "https://openrouter.ai/api/v1", As: []KeyVariable{{Name: "CODEX_API_KEY"}}},
		},
	},
	"amp": {
		Package: NPM{"@ampcode/cli", "0.0.1790142911-g7618fb", "sha512-kt7TCY6UBD1ec4NYLaYTXgW4bW1kaSXfIVmUN3Qnwa2kPdopDwpcHwPBK3PtetyBiB4zFpeua7TX+D4yxR4xJg=="},
		Command: "amp", Unattended: "--execute",
		Logins: []Login{{Key: "AMP_API_KEY", As: []KeyVariable{{Name: "AMP_API_KEY"}}}},
	},
}

// Dep is a tool that an identity asks for.
type Dep struct {
	Secret  Secret   // zero if it needs none
	Archive *Archive // nil unless it is a program
	// WebSearch, if set, is the OpenClaw plugin that searches and takes the secret. Otherwise the environment does.
	WebSearch string
	Plugin    NPM // that plugin's package
	GitConfig string
}

// Archive is a .tar.gz whose one top folder holds bin/. Its publisher's checksum file is read at each install.
type Archive struct {
	Version string // unless the manifest names one
	Site    string
	// File and Sums are below Site. They may hold {version}, {arch} and {build}.
	File, Sums string
	Arch       Table[string] // the publisher's words for Node's
	// Builds, if set, has the {build} of some versions. For others the manifest writes version+build.
	Builds Table[string]
	Check  []string // a command that succeeds if the program runs
}

var goArch = Table[string]{"x64": "amd64", "arm64": "arm64"}

// Deps lists the deps that an identity may name. One with an archive takes a version, as name@version.
var Deps = Table[Dep]{
	"brave-search": {
		Secret: Secret{EnvVar: "BRAVE_API_KEY", Scope: ScopeGlobal}, WebSearch: "brave",
		Plugin: NPM{"@openclaw/brave-plugin", "2026.9.5", "sha512-dnXM0FGBqqYVDaEze8nzpcjXOLSc/xENGvfx9xt09JWFi45uBF8x9+e0E4i4l1H9pqFFI3zPI1TU4U6lYT8w0w=="},
	},
	"gh": {
		Secret:    Secret{EnvVar: "GITHUB_TOKEN", Scope: ScopeAgent, Validator: "github_pat_", OtherValidator: "ghp_"},
		GitConfig: "[credential \"https://github.com\"]\n\thelper = !gh auth git-credential\n",
		Archive: &Archive{
			Version: "2.102.0", Site: "https://github.com/cli/cli/releases/download", Arch: goArch, Check: []string{"gh", "--version"},
			File: "v{version}/gh_{version}_linux_{arch}.tar.gz", Sums: "v{version}/gh_{version}_checksums.txt",
		},
	},
	"go": {Archive: &Archive{
		Version: "1.26.8", Site: "https://dl.google.com/go", Arch: goArch, Check: []string{"go", "version"},
		File: "go{version}.linux-{arch}.tar.gz", Sums: "go{version}.linux-{arch}.tar.gz.sha256",
	}},
	"node": {Archive: &Archive{
		Version: NodeVersion, Site: NodeDownloads, Arch: Table[string]{"x64": "x64", "arm64": "arm64"}, Check: []string{"node", "--version"},
		File: "v{version}/node-v{version}-linux-{arch}.tar.gz", Sums: "v{version}/SHASUMS256.txt",
	}},
	"python": {Archive: &Archive{
		Version: "3.13.16", Site: "https://github.com/astral-sh/python-build-standalone/releases/download",
		Arch: Table[string]{"x64": "x86_64", "arm64": "aarch64"}, Check: []string{"python3", "--version"},
		File: "{build}/cpython-{version}+{build}-{arch}-unknown-linux-gnu-install_only.tar.gz", Sums: "{build}/SHA256SUMS",
		Builds: Table[string]{"3.12.14": "20260924", "3.13.16": "20261013"},
	}},
}
