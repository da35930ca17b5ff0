package plan

import "github.com/clawup/clawup/internal/fleet"

// Result is the fleet that a plan from Trees leads to. It is nil for any other plan.
func (p *Plan) Result() *fleet.Fleet {
	if len(p.fleets) == 0 {
		return nil
	}
	return p.fleets[len(p.fleets)-1]
}
