// Package fleet loads clawup.yaml and the identities that it names, settles every override, and checks the result.
package fleet

import (
	"path"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/yamlfile"
)

// Fleet is all that one manifest describes. One that loaded with errors holds what could be read,
// which is enough to compare with and never enough to deploy.
type Fleet struct {
	Manifest
	At         yamlfile.Place
	Missing    bool         // there is no manifest
	SecretFile *secret.File // nil without secrets.yaml
	Hosts      []*Host      // sorted by name
	Work       Work
	Tasks      Tasks
	Budget     Budget
	// Sensitive lists the values written in the clear that may be credentials.
	Sensitive []string

	pins
	dir   string
	paths []string

	taskSecrets []TaskSecret
	rendering   *rendering
}

// Host is a machine and the agents that share its gateway.
type Host struct {
	Name     string
	Provider string
	Region   string // empty, like Type, where the provider sells no machines
	Type     string
	Arch     string // as Node names it
	Mac      bool   // it is this computer, which runs macOS
	VolumeGB int
	Agents   []*Agent // sorted by name
	Squad    Squad
}

// Local reports whether the host is the computer that clawup runs on.
func (h *Host) Local() bool { return h.Provider == registry.LocalProvider }

// Agent is an entry of the manifest with its identity, after overrides.
type Agent struct {
	Name, DisplayName, Role string
	At                      yamlfile.Place
	Identity                *identity.Identity
	Personality             string // the text that ends its SOUL.md; may be empty
	RenamedFrom             string
	Remote                  *Remote // nil unless the identity is in another repo

	Model, BackupModel string
	HeartbeatModel     string // empty if heartbeats use Model, or there are none
	CodingAgent        string // empty for none
	Login              *Login // nil if the coding agent gets no key
	Enabled            bool
	MaxRuns            int // at once
	DailyTokens        int // its budget; zero for none
	Schedule           Schedule
	Queue              Queue
	Deps               []string           // those that take a secret, sorted
	Versions           map[string]Version // of the deps that are programs
	Packages           []string           // sorted
	Allow              []string           // sorted; what it may use of this computer, with the provider local
	Plugins            []Plugin           // sorted by name
	Hooks              []Hook

	Vars    map[string]string // for templates
	Env     map[string]string // the agent's own envVars
	Secrets []Secret

	entry *Entry
	local bool
}

// Plugin is a plugin as one agent uses it.
type Plugin struct {
	registry.Plugin
	// Config is ready for OpenClaw. A value is what JSON can hold, or a Secret.
	Config map[string]any
}

// Hook is a script that an agent's files ask to have run.
type Hook struct{ Name, Kind, Script string }

// The kinds of Hook that run on a host.
const (
	PostProvision = "postProvision"
	PreStart      = "preStart"
)

// Paths lists the files and folders of the repo that the fleet was read from.
func (f *Fleet) Paths() []string {
	return append([]string{f.At.Position().File, path.Join(f.dir, secret.FileName)}, f.paths...)
}

// Reads reports whether a path of the repo is, or would be, one of the fleet's files.
func (f *Fleet) Reads(name string) bool {
	if rest, ok := within(f.dir, name); ok && slices.Contains(topFiles, strings.ToLower(rest)) {
		return true
	}
	return slices.ContainsFunc(f.paths, func(read string) bool {
		_, below := within(read, name)
		_, above := within(name, read)
		return below || above || name == read
	})
}

func within(dir, name string) (string, bool) {
	if dir == "." {
		return name, true
	}
	if len(name) > len(dir) && name[len(dir)] == '/' && name[:len(dir)] == dir {
		return name[len(dir)+1:], true
	}
	return "", false
}
