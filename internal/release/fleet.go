package release

import "github.com/clawup/clawup/internal/fleet"

// The values of Set.Network.
const (
	Public  = fleet.NetworkPublic
	Tailnet = fleet.NetworkTailscale
)

// RetiresMost reports whether retiring so many of a fleet's agents is more likely a mistake than meant.
func RetiresMost(retiring, of int) bool { return retiring > 1 && 2*retiring > of }
