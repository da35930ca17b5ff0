package release

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/clawup/clawup/identities"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/registry"
)

// SharedDir is the folder of all agents of a squad, relative to the home of their user.
// It lies outside StateDir, which a rollback rewinds.
const SharedDir = "shared"

// SquadMarker is the line of AGENTS.md below which all is the squad's.
const SquadMarker = "<!-- For the whole squad -->"

// sharedServer names the MCP server for SharedDir, and starts the names of its tools.
const sharedServer = "shared"

var (
	//go:embed squad/manual.md
	manualText    string
	builtInManual = &identity.File{Data: manualText, Placeholders: identity.FindPlaceholders(manualText)}

	//go:embed squad/folder.cjs
	sharedServerCode string
)

// squadPart is what a squad adds to the AGENTS.md of each member. It is nil for a host with one agent.
type squadPart struct {
	facts  string // the mission, the members and the shared folder
	manual *identity.File
}

func newSquadPart(h *fleet.Host) *squadPart {
	if !h.IsSquad() {
		return nil
	}
	var facts strings.Builder
	fmt.Fprintf(&facts, "# Your squad: %s\n\n", h.Name)
	if h.Squad.Mission != "" {
		fmt.Fprintf(&facts, "## Mission\n\n%s\n\n", h.Squad.Mission)
	}
	facts.WriteString("## Members\n\n")
	for _, a := range h.Agents {
		fmt.Fprintf(&facts, "- `@%s`: %s (%s)", a.Name, oneLine(a.DisplayName), oneLine(a.Role))
		if a.Identity.Name != identities.Base {
			facts.WriteString(". " + oneLine(a.Identity.Description))
		}
		facts.WriteString("\n")
	}
	facts.WriteString("\n## The shared folder\n\n")
	if needsSharedServer(h) {
		fmt.Fprintf(&facts, "All members can read and write one shared folder, with the tools `%[1]s__list`, `%[1]s__read` and `%[1]s__write`. "+
			"Their paths start at the top of that folder. If you do not see them, look for them with `tool_search`.\n\n", sharedServer)
	} else {
		fmt.Fprintf(&facts, "All members can read and write `~/%s/`.\n\n", SharedDir)
	}
	return &squadPart{facts.String(), cmp.Or(h.Squad.Manual, builtInManual)}
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// addSquad adds the squad's part to AGENTS.md, unless that would pass a limit.
func (b *builder) addSquad(w *workspace, a *fleet.Agent, squad *squadPart) {
	if squad != nil && b.admit(squad.manual.Origin, len(squad.facts)+squad.manual.FilledSize(a.Vars)) {
		w.extend("AGENTS.md", SquadMarker+"\n\n"+squad.facts+squad.manual.Fill(a.Vars), a.At.Position().File)
	}
}

// needsSharedServer reports whether some member of a squad is kept to its workspace. OpenClaw's file tools know one root
// and follow no link out of it, and a wider root would let a member rewrite its teammates' prompts.
func needsSharedServer(h *fleet.Host) bool {
	confined := func(a *fleet.Agent) bool { return !slices.Contains(a.Allow, registry.AllowFiles) }
	return h.Local() && h.IsSquad() && slices.ContainsFunc(h.Agents, confined)
}

type mcpConfig struct {
	// Each session starts a process of its own, and without this keeps it for ever.
	IdleMs  int                  `json:"sessionIdleTtlMs"`
	Servers map[string]mcpServer `json:"servers"`
}

type mcpServer struct {
	Command string   `json:"command"`
	Args    []string `json:"args"`
}

// sharedServerConfig holds the server's code itself, since the config is out of the agents' reach.
func sharedServerConfig() *mcpConfig {
	server := mcpServer{Command: "node", Args: []string{"--eval", verbatim(sharedServerCode), SharedDir}}
	return &mcpConfig{IdleMs: 60_000, Servers: map[string]mcpServer{sharedServer: server}}
}
