package fleet

import "github.com/clawup/clawup/internal/problem"

// How the controller reaches hosts.
const (
	NetworkPublic    = "public"
	NetworkTailscale = "tailscale"
)

// Tailscale is how hosts join the tailnet.
type Tailscale struct {
	Tag string `yaml:"tag"`
}

func (l *loading) checkNetwork() {
	switch l.Network = lower(l.Network); l.Network {
	case "":
		l.Network = NetworkPublic
	case NetworkPublic, NetworkTailscale:
	default:
		l.errorf(l.At.In("network"), "unknown network %q; %s", l.Network, problem.Suggest(l.Network, []string{NetworkPublic, NetworkTailscale}))
	}
}
