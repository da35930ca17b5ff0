package host

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/release"
)

// Edit is an agent's change to one of git's files, or what it had put where git's now goes.
type Edit struct {
	Agent   string
	Path    string
	SavedAs string // on the host; empty while the edit is in the workspace
}

// stateOwner is the Agent of an Edit that is OpenClaw's whole state, which a snapshot has displaced.
const stateOwner = "OpenClaw"

func savedEdits(told facts) []Edit {
	var edits []Edit
	for _, saved := range told["saved"] {
		if parts := strings.SplitN(saved, "/", 3); len(parts) == 3 {
			edits = append(edits, Edit{Agent: parts[1], Path: parts[2], SavedAs: volumeDir + "/saved/" + saved})
		}
	}
	for _, name := range told["rewound"] {
		if folderName.MatchString(name) {
			edits = append(edits, Edit{Agent: stateOwner, Path: "its state", SavedAs: volumeDir + "/snapshots/" + name})
		}
	}
	return edits
}

// entry is one line of a plan for scripts/workspace.sh.
type entry struct {
	action     string
	path       string // relative to the agents' home
	old, new   string // hashes, or a link's target
	executable bool
}

// workspacePlans takes the workspaces from the record to the sealed release.
// The first plan runs before the new config is live, and the last after.
func workspacePlans(record *Record, sealed *release.Release) (first, last string) {
	held := map[string][]release.File{}
	for _, agent := range record.workspaces() {
		held[agent.Name] = agent.Files
	}
	seeded := setOf(record.Seeded)
	var entries []entry
	for _, agent := range sealed.Agents {
		entries = append(entries, agentPlan(agent, held[agent.Name], seeded)...)
	}
	if len(sealed.Agents) > 1 {
		entries = append(entries, entry{action: "workspace", path: release.SharedDir})
	}
	if len(sealed.Agents) == 1 {
		target := strings.TrimPrefix(release.WorkspaceDir(sealed.Agents[0].Name), path.Dir(release.LoneWorkspace)+"/")
		entries = append(entries, entry{action: "link", path: release.LoneWorkspace, new: target})
	} else if len(record.Release.Agents) == 1 {
		// The old config names the link, so it stays for as long as that may be served.
		last = formatPlan(len(entries), []entry{{action: "unlink", path: release.LoneWorkspace}})
	}
	return formatPlan(0, entries), last
}

func agentPlan(agent release.Agent, held []release.File, seeded map[string]bool) []entry {
	root := release.WorkspaceDir(agent.Name)
	before, after := gitFiles(held), gitFiles(agent.Files)
	var removes, writes []entry
	emptied, needed := map[string]bool{}, map[string]bool{}
	for _, file := range held {
		if _, stays := after[file.Path]; !stays && !file.Seeded() {
			removes = append(removes, entry{action: "remove", path: root + "/" + file.Path, old: file.Data})
			addParents(emptied, file.Path)
		}
	}
	for _, file := range agent.Files {
		write := entry{"write", root + "/" + file.Path, before[file.Path].Data, file.Data, file.Executable}
		switch {
		case file.Seeded() && !seeded[agent.Name+"/"+file.Path]:
			write.action = "seed"
			writes = append(writes, write)
		case !file.Seeded() && before[file.Path] != file:
			writes = append(writes, write)
			addParents(needed, file.Path)
		}
	}
	plan := append([]entry{{action: "workspace", path: root}}, removes...)
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(emptied))) {
		plan = append(plan, entry{action: "prune", path: root + "/" + dir})
	}
	for _, dir := range slices.Sorted(maps.Keys(needed)) {
		plan = append(plan, entry{action: "dir", path: root + "/" + dir})
	}
	return append(plan, writes...)
}

func gitFiles(files []release.File) map[string]release.File {
	byPath := make(map[string]release.File, len(files))
	for _, file := range files {
		if !file.Seeded() {
			byPath[file.Path] = file
		}
	}
	return byPath
}

func addParents(dirs map[string]bool, file string) {
	for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
		dirs[dir] = true
	}
}

func formatPlan(firstNumber int, entries []entry) string {
	var plan strings.Builder
	for i, e := range entries {
		mode := "644"
		if e.executable {
			mode = "755"
		}
		fmt.Fprintf(&plan, "%d\t%s\t%s\t%s\t%s\t%s\n", firstNumber+i, e.action, mode, cmp.Or(e.old, "-"), cmp.Or(e.new, "-"), e.path)
	}
	return plan.String()
}
