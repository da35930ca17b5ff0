package reconcile

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/host"
)

// Supply is memory from outside the fleet: a backup, or a server of the original tool.
type Supply struct {
	Name   string // for progress and reports
	Agents []string
	// FormerNames has the name that an agent has in the archive, where that is another.
	FormerNames map[string]string
	// Write writes the archive. It is called once for each host that takes from it, when that host is ready.
	Write func(ctx context.Context, archive io.Writer) (host.Cargo, error)
}

// move is the memory that goes from one place to one host.
type move struct {
	from   *hostApply // nil for a supply
	supply *Supply
	to     *hostApply
	names  map[string]string // an agent's name on the new host, to its name on the old

	owned bool // the new volume's labels may say that it owns the agents
}

func (m *move) source() string {
	if m.from == nil {
		return m.supply.Name
	}
	return m.from.at.String()
}

// findMoves gives each host the memory that comes to it and that leaves it. hosts go with the view's sites.
func findMoves(v *view, hosts []*hostApply, supplies []Supply) {
	bySite := map[*site]*hostApply{}
	for i, s := range v.sites {
		bySite[s] = hosts[i]
	}
	for _, to := range hosts {
		if to.want == nil {
			continue
		}
		for _, agent := range to.want.Agents {
			if i := slices.IndexFunc(supplies, func(s Supply) bool { return slices.Contains(s.Agents, agent.Name) }); i >= 0 {
				to.take(nil, &supplies[i], agent.Name, cmp.Or(supplies[i].FormerNames[agent.Name], agent.Name))
			} else if from, name := v.source(agent); from != nil && (bySite[from] != to || name != agent.Name) {
				to.take(bySite[from], nil, agent.Name, name)
			}
		}
	}
}

func (h *hostApply) take(from *hostApply, supply *Supply, name, formerName string) {
	i := slices.IndexFunc(h.incoming, func(m *move) bool { return m.from == from && m.supply == supply })
	if i < 0 {
		m := &move{from: from, supply: supply, to: h, names: map[string]string{}}
		i, h.incoming = len(h.incoming), append(h.incoming, m)
		if from != nil {
			from.outgoing = append(from.outgoing, m)
		}
	}
	h.incoming[i].names[name] = formerName
}

func (h *hostApply) arrives(agent string) bool {
	return slices.ContainsFunc(h.incoming, func(m *move) bool { return m.names[agent] != "" })
}

func (h *hostApply) supplied(agent string) bool {
	return slices.ContainsFunc(h.incoming, func(m *move) bool { return m.supply != nil && m.names[agent] != "" })
}

// markOldCopies labels each copy that does not know of a newer one, as a restore or a killed move leaves it.
// It could otherwise pass for the newest while that is out of sight.
func (a *apply) markOldCopies(ctx context.Context) {
	for _, s := range a.view.sites {
		if s.volume == nil {
			continue
		}
		marks, known := cloud.Holdings{}, s.volume.Agents.Known()
		for _, agent := range s.volume.Agents.Names() {
			if latest := a.view.latest[agent]; known[agent] == s.volume.Agents[agent] && known[agent] < latest {
				marks = marks.Merge(cloud.Elsewhere(agent, latest))
			}
		}
		if len(marks) == 0 {
			continue
		}
		if h := a.newHost(s); h.label(ctx, marks) == nil {
			*s.volume = *h.volume
		} else {
			a.log.Warn("an old copy of memory could not be marked, which the next apply tries again", "volume", s.at.Name())
		}
	}
}

// groupByMoves joins hosts between which memory moves. Groups keep the order of hosts, which is the order of their locks.
func groupByMoves(hosts []*hostApply) (groups []group) {
	number := map[*hostApply]int{}
	var spread func(*hostApply, int)
	spread = func(h *hostApply, n int) {
		if _, seen := number[h]; seen || h == nil {
			return
		}
		number[h] = n
		for _, m := range slices.Concat(h.incoming, h.outgoing) {
			spread(m.from, n)
			spread(m.to, n)
		}
	}
	for _, h := range hosts {
		if spread(h, len(groups)); number[h] == len(groups) {
			groups = append(groups, nil)
		}
		groups[number[h]] = append(groups[number[h]], h)
	}
	return groups
}
