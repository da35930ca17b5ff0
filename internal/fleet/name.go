package fleet

import "fmt"

// CheckName fails for what cannot name a fleet, a host or an agent. It returns the name as the fleet spells it.
func CheckName(written string) (string, error) {
	name := lower(written)
	if !nameShape.MatchString(name) {
		return "", fmt.Errorf("the name %q must be at most 60 letters, digits and inner hyphens, since machines are named after it", written)
	}
	return name, nil
}
