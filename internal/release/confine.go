package release

import (
	"slices"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/registry"
)

// Local reports whether the host is the computer that clawup runs on.
func (r *Release) Local() bool { return r.Machine.Provider == registry.LocalProvider }

// agentTools narrows what one agent may do.
type agentTools struct {
	Allow []string `json:"allow,omitempty"`
	Exec  struct {
		Security string `json:"security"`
	} `json:"exec,omitzero"`
	FS struct {
		WorkspaceOnly bool `json:"workspaceOnly"`
	} `json:"fs"`
	Elevated toggle `json:"elevated"`
}

// harmlessTools run no program, and reach no file outside the workspace and no address of the agent's choice.
// It is a list of what is on, so that a tool which a later OpenClaw adds starts out off.
var harmlessTools = []string{"group:fs", "group:memory", "heartbeat_respond", "message", "session_status", "web_search"}

// confine is for a gateway that has its owner's own rights.
func (c *config) confine(stack string, h *fleet.Host) {
	c.Gateway.Port = LocalPort(stack, h.Name)
	c.Gateway.Terminal = &toggle{}
	if needsSharedServer(h) {
		c.MCP = sharedServerConfig()
	}
	for _, a := range h.Agents {
		tools := &agentTools{}
		tools.FS.WorkspaceOnly = !slices.Contains(a.Allow, registry.AllowFiles)
		if !slices.Contains(a.Allow, registry.AllowShell) {
			tools.Exec.Security = "deny"
			tools.Allow = slices.Clone(harmlessTools)
			if c.MCP != nil {
				tools.Allow = append(tools.Allow, sharedServer+"__*")
			}
			for _, p := range a.Plugins {
				if !p.ControllerOnly && p.ConfigPath == registry.InPlugins {
					tools.Allow = append(tools.Allow, p.Name)
				}
			}
		}
		entry := c.Agents.Entries[a.Name]
		entry.Tools = tools
		c.Agents.Entries[a.Name] = entry
	}
}
