package scaffold

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/clawup/clawup/identities"
	"github.com/clawup/clawup/internal/edit/splice"
	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/words"
)

// Folder is where new identities go, beside the manifest.
const Folder = "identities"

// The files of an identity that commands change.
const (
	IdentityFile  = "identity.yaml"
	SoulFile      = "SOUL.md"
	HeartbeatFile = "HEARTBEAT.md"
)

const soul = `# Soul

You are {{AGENT_NAME}}, and you work for {{OWNER_NAME}}.

## How you work

- Find out what a finished result looks like before you start. Ask once if the task does not say.
- Give the result first, then what you checked and what you did not.
- Say so when you are stuck, and name what would get you going.

## Limits

- Ask before you do anything that costs money, speaks for {{OWNER_NAME}} in public or cannot be undone.
`

// Checklist is a first HEARTBEAT.md.
const Checklist = `# Heartbeat

<!-- Tickets and mentions reach the agent without this list. Each wake-up calls the model, so keep it short. -->

- Look in your memory for a follow-up that you promised and that is now due, and do it.
- If something has waited on {{OWNER_NAME}} for more than a day, remind them once, and note that you did.
- Move what will still matter next week from your daily notes to MEMORY.md.
`

// Identity describes a new identity.
type Identity struct {
	Name      string
	Preset    string // to start from; empty for the shared files alone
	Role      string // a sentence; may be empty
	Heartbeat bool
}

// Files returns the identity's folder. The same Identity always gives the same files.
func (id Identity) Files() (Files, error) {
	files, err := Preset(id.Preset)
	if err != nil {
		return nil, err
	}
	values := splice.Map{{Key: "name", Value: id.Name}, {Key: "displayName", Value: id.DisplayName()}}
	if id.Preset == "" {
		files[SoulFile] = soul
		values = append(values, splice.Pair{Key: "role", Value: id.Name}, splice.Pair{Key: "description", Value: "Works on what it is given"})
	}
	if id.Role != "" {
		files[SoulFile], _ = WithRole(files[SoulFile], "", id.Role)
		values = append(values, splice.Pair{Key: "description", Value: id.Role})
	}
	if id.Heartbeat {
		files[HeartbeatFile] = cmp.Or(files[HeartbeatFile], Checklist)
	}
	return files.withKeys(values)
}

// DisplayName is the one that follows from the name.
func (id Identity) DisplayName() string { return words.Capital(id.Name) }

// withKeys sets keys of the identity's manifest.
func (f Files) withKeys(values splice.Map) (_ Files, err error) {
	manifest := []byte(f[IdentityFile])
	for _, p := range values {
		if manifest, err = splice.Set(manifest, splice.Path{p.Key}, p.Value); err != nil {
			return nil, fmt.Errorf("writing %s: %w", IdentityFile, err)
		}
	}
	f[IdentityFile] = string(manifest)
	return f, nil
}

// Preset returns a folder that gives an agent what the preset does.
func Preset(name string) (Files, error) {
	files, ok := identities.Files(cmp.Or(name, identities.Base))
	if !ok {
		return nil, fmt.Errorf("unknown preset %q; %s", name, problem.Suggest(name, identities.Presets))
	}
	return files, nil
}

// Role is the role of a preset's agents.
func Role(preset string) string {
	id, _ := identity.Load(identities.FS, preset, "") // a test holds the presets free of problems
	return id.Role
}

const identityHint = schemaHint + "../../" + SchemaFolder + "/identity.schema.json\n"

// Hinted points an identity's manifest at its schema, if the fleet in dir has a copy.
func (f Files) Hinted(dir string) Files {
	if _, err := os.Stat(filepath.Join(dir, SchemaFolder)); err == nil {
		f[IdentityFile] = identityHint + f[IdentityFile]
	}
	return f
}

// Untouched reports whether a folder holds exactly what Files or Preset gives for an identity with this name and description.
func Untouched(folder Files, name, description string) bool {
	folder = maps.Clone(folder)
	folder[IdentityFile] = strings.TrimPrefix(folder[IdentityFile], identityHint)
	for _, preset := range append([]string{""}, identities.Presets...) {
		if made, err := Preset(preset); err == nil && maps.Equal(made, folder) {
			return true
		}
		for _, role := range []string{"", description} {
			if made, err := (Identity{name, preset, role, folder[HeartbeatFile] != ""}).Files(); err == nil && maps.Equal(made, folder) {
				return true
			}
		}
	}
	return false
}
