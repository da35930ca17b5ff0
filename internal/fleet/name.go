package fleet

import (
	"fmt"
	"regexp"

	"github.com/clawup/clawup/internal/yamlfile"
)

// Names become host names, cloud labels, folders and ids in the gateway; this is what all of them take.
var nameShape = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,58}[a-z0-9])?$`)

const badName = "%s %q must be at most 60 letters, digits and inner hyphens, since machines are named after it"

// CheckName fails for what cannot name a fleet, a host or an agent. It returns the name as the fleet spells it.
func CheckName(written string) (string, error) {
	name := lower(written)
	if !nameShape.MatchString(name) {
		return "", fmt.Errorf(badName, "the name", written)
	}
	return name, nil
}

func (l *loading) name(written, what string, at yamlfile.Place) string {
	name := lower(written)
	if name != "" && !nameShape.MatchString(name) {
		l.errorf(at, badName, what, written)
	}
	return name
}
