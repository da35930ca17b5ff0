package original

import (
	"maps"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/yamlfile"
)

// selection is an agent's plugins, each with its config.
type selection = map[string]map[string]any

// Fold writes the overlays into the manifest from which f was loaded, and changes no other line.
// A plugin that has a config there keeps it, as in the original, so a second Fold changes nothing.
func Fold(manifest []byte, f *fleet.Fleet, overlays map[string]File) ([]byte, problem.List) {
	var problems problem.List
	text, _ := yamlfile.Text(f.At.Position().File, manifest, &problems)
	edited := text
	for _, a := range f.AllAgents() {
		i := entryOf(f, a)
		written := f.Agents[i].Plugins
		wanted, changed := overlaid(a, written, overlays, &problems)
		if changed {
			var ok bool
			if edited, ok = setPlugins(edited, i, wanted); !ok {
				problems.Errorf(a.At.Position(), "the plugin overlays cannot be added to this entry; write it with one key to a line and without YAML anchors, and import again")
			}
		}
		for _, name := range a.Identity.Plugins {
			if _, selected := written[name]; written != nil && !selected {
				problems.Warnf(a.At.In("plugins").Position(), "this map selects the agent's plugins, so it will not have its identity's %[1]s; to keep that, add `%[1]s: {}`", name)
			}
		}
	}
	if problems.Failed() || edited == text {
		return manifest, problems.Sorted()
	}
	return savedAs(manifest, edited), problems.Sorted()
}

func entryOf(f *fleet.Fleet, a *fleet.Agent) int {
	i := 0
	for f.At.In("agents", i).Position() != a.At.Position() {
		i++
	}
	return i
}

// overlaid returns the map that an entry needs. It names every plugin, since it is a selection,
// and repeats the identity's defaults beside an overlay, since a config replaces those.
func overlaid(a *fleet.Agent, written selection, overlays map[string]File, problems *problem.List) (wanted selection, changed bool) {
	wanted = selection{}
	maps.Copy(wanted, written)
	for _, plugin := range a.Plugins {
		if len(written[plugin.Name]) > 0 {
			continue
		}
		config := map[string]any{}
		if overlay := readOverlay(overlays[plugin.Name], plugin, a.Role, problems); len(overlay) > 0 {
			maps.Copy(config, a.Identity.PluginDefaults[plugin.Name])
			maps.Copy(config, overlay)
			changed = true
		}
		wanted[plugin.Name] = config
	}
	return wanted, changed
}

// readOverlay returns a role's section of an overlay, without its secrets.
func readOverlay(file File, plugin fleet.Plugin, role string, problems *problem.List) map[string]any {
	text, _ := yamlfile.Text(file.Name, file.Data, problems)
	if !slices.ContainsFunc(strings.Split(text, "\n"), hasContent) {
		return nil
	}
	type overlay struct {
		Agents map[string]map[string]any `yaml:"agents"`
	}
	if _, faults := decode[overlay](file.Name, text); faults.Failed() {
		*problems = append(*problems, faults.Only(problem.Error)...)
		return nil
	}
	doc := parse(text)
	for key, section := range pairs(get(doc.Content[0], "agents")) {
		if strings.EqualFold(key.Value, role) {
			hideInPlugin(section, plugin.Name, plugin.Plugin, role, file.Name, problems)
			hidden, _ := decode[overlay](file.Name, encode(doc))
			return hidden.Agents[key.Value]
		}
	}
	return nil
}
