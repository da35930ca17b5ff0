package fleet

import (
	"cmp"

	"github.com/clawup/clawup/internal/identity"
)

// LockName is the file that pins remote identities and ClawHub skills.
const LockName = "clawup.lock"

// pins is what a fleet has read from that file.
type pins struct{ skills map[string]string }

// HubVersion returns the version at which an entry of Identity.HubSkills is installed: the one that the entry
// names after an @, or else its pin. It is empty for a skill with neither.
func (f *Fleet) HubVersion(slug string) string {
	name, version := identity.SplitHubSkill(slug)
	return cmp.Or(version, f.skills[name])
}
