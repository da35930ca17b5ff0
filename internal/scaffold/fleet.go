package scaffold

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/edit/splice"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/schemas"
)

// SquadHost is the host that a new fleet's agents share on this computer.
const SquadHost = "squad"

// SchemaFolder has a copy of the schemas, beside the manifest, for editors.
const SchemaFolder = ".schemas"

const schemaHint = "# yaml-language-server: $schema="

// Fleet describes a new fleet.
type Fleet struct {
	Name, Owner, Timezone          string
	Provider, Region, InstanceType string
	Agents                         []Source
	Vars                           map[string]string
}

// Source is a preset, or a folder with an identity.
type Source struct {
	Name     string // the preset, or ./folder
	Identity *identity.Identity
}

// IsFolder tells a folder from a preset.
func (s Source) IsFolder() bool { return strings.HasPrefix(s.Name, "./") }

// Manifest returns the text of clawup.yaml.
func (f Fleet) Manifest() string {
	var text strings.Builder
	line := func(key, value string) {
		if value != "" {
			fmt.Fprintf(&text, "%s: %s\n", key, splice.Scalar(value))
		}
	}
	text.WriteString(schemaHint + SchemaFolder + "/clawup.schema.json\n")
	line("stackName", f.Name)
	line("provider", f.Provider)
	line("region", f.Region)
	line("instanceType", f.InstanceType)
	line("ownerName", f.Owner)
	line("timezone", f.Timezone)
	if len(f.Vars) > 0 {
		text.WriteString("\ntemplateVars:\n")
		for _, name := range slices.Sorted(maps.Keys(f.Vars)) {
			line("  "+splice.Scalar(name), f.Vars[name])
		}
	}
	local := f.Provider == registry.LocalProvider
	if local && !slices.ContainsFunc(f.Agents, func(s Source) bool { return slices.Contains(s.Identity.Plugins, registry.LinearPlugin) }) {
		text.WriteString("\ntasks:\n")
		line("  system", fleet.Files)
	}
	if len(f.Agents) == 0 {
		return text.String() + "\nagents: []\n"
	}
	text.WriteString("\nagents:\n")
	for _, a := range f.Agents {
		if a.IsFolder() { // its plugins may need a gateway to themselves
			line("  - identity", a.Name)
			continue
		}
		line("  - name", a.Name)
		if line("    preset", a.Name); local {
			line("    host", SquadHost)
		}
	}
	return text.String()
}

// Schemas returns the files that the first line of a manifest points to.
func Schemas() Files {
	files := Files{}
	for _, name := range schemas.Names {
		files[SchemaFolder+"/"+name+".schema.json"] = schemas.Text(name)
	}
	return files
}

// Ignored returns what to add to a .gitignore, so that it keeps credentials out of Git.
func Ignored(gitignore string) string {
	var missing string
	for _, pattern := range []string{".env", "clawup.key"} {
		if !slices.Contains(strings.Fields(gitignore), pattern) {
			missing += pattern + "\n"
		}
	}
	if missing != "" && gitignore != "" && !strings.HasSuffix(gitignore, "\n") {
		missing = "\n" + missing
	}
	if strings.Contains(gitignore, "\r\n") {
		return strings.ReplaceAll(missing, "\n", "\r\n")
	}
	return missing
}

var skipped = []string{"node_modules", "dist", "build", "out", "coverage", "packages", "docs", "scripts", "examples", "esc"}

// Discover lists the identities in the direct subfolders of a folder, and of its Folder, as ./path.
func Discover(tree fs.FS) (found []string) {
	for _, parent := range []string{".", Folder} {
		entries, _ := fs.ReadDir(tree, parent) // a folder that cannot be listed holds no identity
		for _, entry := range entries {
			dir := path.Join(parent, entry.Name())
			if !entry.IsDir() || identity.Hidden(dir) || slices.Contains(skipped, dir) {
				continue
			}
			files, _ := fs.ReadDir(tree, dir)
			if slices.ContainsFunc(files, func(f fs.DirEntry) bool { return identity.IsManifest(f.Name()) }) {
				found = append(found, "./"+dir)
			}
		}
	}
	return found
}
