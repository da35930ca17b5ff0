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
			if s.Optional || seen[s.Name] || files.SecretFile != nil && files.SecretFile.Secrets[s.Name] != "" {
				continue
			}
			seen[s.Name] = true
			if c.Fallback != nil {
				if value, err := c.Fallback(s.Name); err == nil && value != "" {
					continue
				}
			}
			names = append(names, s.Name)
		}
	}
	slices.Sort(names)
	return names
}

// RefusesLocal reports whether the files use the provider local, and this controller may not.
func (c Config) RefusesLocal(files *fleet.Fleet) bool { return c.Local == nil && uses(files, "local") }
