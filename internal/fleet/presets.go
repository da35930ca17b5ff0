package fleet

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/clawup/clawup/identities"
	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/problem"
)

// PresetPrefix starts the origin of each file of a built-in identity.
const PresetPrefix = "preset:"

// presets has each preset by name, and under "" what an entry with no preset starts from.
//
// The team's presets get each other's skills as files to read. Those are not in Bundled,
// which says what an agent is for: a PM is not picked to resolve review comments.
var presets = sync.OnceValue(func() map[string]*identity.Identity {
	load := func(name string) *identity.Identity {
		id, _ := identity.Load(identities.FS, name, PresetPrefix) // a test holds the presets free of problems
		return id
	}
	base := load(identities.Base)
	all := map[string]*identity.Identity{}
	for _, name := range identities.Presets {
		all[name] = load(name).Over(base.Files)
	}
	var skills []identity.File
	for _, name := range identities.Team {
		for _, f := range all[name].Files {
			if strings.HasPrefix(f.Path, "skills/") {
				skills = append(skills, f)
			}
		}
	}
	for _, name := range identities.Team {
		all[name] = all[name].Over(skills)
	}
	all[""] = base.Over(skills)
	return all
})

func loadPreset(name string) source {
	if id := presets()[name]; id != nil {
		return source{identity: id}
	}
	return source{err: fmt.Errorf("unknown preset %q; %s", name, problem.Suggest(name, identities.Presets))}
}

// withRole lets an agent with no preset work as the team's preset of its role does, since it has those skills.
func withRole(id *identity.Identity, role string) *identity.Identity {
	if !slices.Contains(identities.Team, role) {
		return id
	}
	preset, changed := presets()[role], *id
	changed.Skills, changed.Bundled, changed.StateActions = preset.Skills, preset.Bundled, preset.StateActions
	return &changed
}
