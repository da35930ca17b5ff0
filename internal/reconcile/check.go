package reconcile

import (
	"context"
	"fmt"
	"slices"

	"github.com/clawup/clawup/internal/host"
)

// move is an agent that is wanted on one host while its memory is on the volume of another.
type move struct{ agent, from, to string }

func findMoves(sites []*site) []move {
	holders := map[string][]string{}
	for _, s := range sites {
		if s.volume != nil {
			for _, agent := range s.volume.Agents.Names() {
				holders[agent] = append(holders[agent], s.name)
			}
		}
	}
	var moves []move
	for _, s := range sites {
		if s.want == nil {
			continue
		}
		for _, agent := range s.want.Agents {
			if from := holders[agent.Name]; len(from) > 0 && !slices.Contains(from, s.name) {
				moves = append(moves, move{agent.Name, from[0], s.name})
			}
		}
	}
	return moves
}

func (m move) failure(consequence string) error {
	return &failure{
		what: fmt.Sprintf("%s is wanted on the host %s, but its memory is on the volume of %s, so %s", m.agent, m.to, m.from, consequence),
		next: fmt.Sprintf("clawup does not move memory between hosts. Set `host: %s` for %s, or give it a new name to start it with no memory.", m.from, m.agent),
	}
}

// check refuses what cannot be done, before anything is touched.
func (h *hostApply) check(context.Context) (err error) {
	for _, m := range h.moves {
		if m.to == h.name {
			return m.failure("it was not started")
		}
	}
	want, region := h.want.Machine, h.want.Machine.Region
	if h.volume != nil {
		region = h.volume.Region
	} else if h.machine != nil {
		region = h.machine.Region
	}
	if region != want.Region {
		return &failure{
			what: fmt.Sprintf("the host is in %s, and its volume cannot move to %s", region, want.Region),
			next: fmt.Sprintf("Set its region back to %s.", region),
		}
	}
	if h.volume != nil && h.volume.SizeGB > want.VolumeGB {
		return &failure{
			what: fmt.Sprintf("the volume has %d GB, and a volume cannot shrink to %d GB", h.volume.SizeGB, want.VolumeGB),
			next: fmt.Sprintf("Set volumeSize to %d or more.", h.volume.SizeGB),
		}
	}
	if h.payload, err = host.NewPayload(h.want, h.values[h.name], h.Keys); err != nil {
		return &failure{what: err.Error(), next: nextFix}
	}
	return nil
}

// keepMovingAgents refuses a release that would stop an agent which cannot start on its new host.
func (h *hostApply) keepMovingAgents(context.Context) error {
	for _, m := range h.moves {
		if m.from == h.name && h.state.Installed() && slices.Contains(agentNames(h.state.Record.Release), m.agent) {
			return m.failure("this host keeps its previous release")
		}
	}
	return nil
}
