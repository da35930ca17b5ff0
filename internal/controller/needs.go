package controller

import (
	"slices"

	"github.com/clawup/clawup/internal/fleet"
)

// MissingSecrets names, in order, each secret that an apply of these files would stop for. It needs no key.
func (c Config) MissingSecrets(files *fleet.Fleet) (names []string) {
	seen := map[string]bool{"": true}
	for _, agent := range files.AllAgents() {
		for _, s := range agent.Secrets {
			if s.Optional || seen[s.Name] {
				continue
			}
			if seen[s.Name] = true; !c.has(files, s.Name) {
				names = append(names, s.Name)
			}
		}
	}
	slices.Sort(names)
	return names
}

func (c Config) has(files *fleet.Fleet, name string) bool {
	if files.SecretFile != nil && files.SecretFile.Secrets[name] != "" {
		return true
	} else if c.Fallback == nil {
		return false
	}
	value, err := c.Fallback(name)
	return err == nil && value != ""
}

// RefusesLocal reports whether the files use the provider local, and this controller may not.
func (c Config) RefusesLocal(files *fleet.Fleet) bool { return c.Local == nil && uses(files, "local") }
