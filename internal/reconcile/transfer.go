package reconcile

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/release"
)

// preinstall installs and checks the release before any agent stops. A host that an agent has left cannot go back to its previous one.
func (h *hostApply) preinstall(ctx context.Context) error {
	if h.want == nil {
		return nil
	}
	change := host.Compare(h.state, h.payload)
	if err := h.vet(ctx, change); err != nil {
		return h.reject(ctx, change, err)
	}
	return nil
}

// mustHalt reports whether the gateway runs an agent whose memory is about to be copied or replaced.
func (h *hostApply) mustHalt() bool {
	return h.state.Installed() && slices.ContainsFunc(h.state.Agents(), func(agent string) bool { return h.arrives(agent) || h.leaves(agent) })
}

func (h *hostApply) halt(ctx context.Context) error {
	if !h.mustHalt() {
		return nil
	}
	h.step("stopping the gateway")
	h.changed()
	h.halted, h.retyped, h.report.Restarted = true, true, h.want != nil
	h.running = "Nothing: the gateway was stopped for a move of memory. The next apply starts its agents."
	if err := h.session.Halt(ctx); err != nil {
		return hostFailure("stopping the gateway", err)
	}
	return nil
}

func (h *hostApply) leaves(agent string) bool {
	return slices.ContainsFunc(h.outgoing, func(m *move) bool { return slices.Contains(m.formerNames(), agent) })
}

func (m *move) formerNames() []string { return slices.Sorted(maps.Values(m.names)) }

// takesHome reports whether a home folder that served these agents can become the new host's, which keeps
// what OpenClaw stores for all of them together. It cannot if other memory is there, or a name changes.
func (m *move) takesHome(ran []string) bool {
	for name, former := range m.names {
		if name != former {
			return false
		}
	}
	others := slices.ContainsFunc(slices.Concat(agentNames(m.to.want), m.to.state.Agents(), m.to.volume.Agents.Names()),
		func(agent string) bool { return m.names[agent] == "" })
	return !others && slices.Equal(ran, m.formerNames())
}

// reach adds the shared folder where it is a squad that moves: several agents together, or a host that keeps its name.
// An agent that leaves alone takes only what is its own.
func (m *move) reach(home bool) host.Reach {
	switch {
	case home:
		return host.WholeHome
	case m.from != m.to && (len(m.names) > 1 || m.from != nil && m.from.name == m.to.name):
		return host.SharedFolder
	}
	return host.OwnMemory
}

// receive copies and verifies all that comes to the host, and puts it in place.
func (h *hostApply) receive(ctx context.Context) error {
	for _, m := range h.incoming {
		h.step("copying memory from %s", m.source())
		h.changed()
		if err := m.copy(ctx); err != nil {
			return hostFailure("copying memory from "+m.source(), err)
		}
	}
	return nil
}

func (m *move) copy(ctx context.Context) error {
	var cargo host.Cargo
	reader, writer := io.Pipe()
	packed := make(chan error, 1)
	go func() {
		var err error
		if m.from == nil {
			cargo, err = m.supply.Write(ctx, writer)
		} else {
			cargo, err = m.from.session.Pack(ctx, m.from.state, m.formerNames(), m.reach(m.takesHome(m.from.state.Agents())), writer)
		}
		writer.CloseWithError(err)
		packed <- err
	}()
	digest, err := m.to.session.Unpack(ctx, reader)
	reader.Close()
	if packErr := <-packed; packErr != nil && !errors.Is(packErr, io.ErrClosedPipe) {
		return packErr
	} else if err = errors.Join(err, packErr); err != nil {
		return err
	}
	if digest == "" || digest != cargo.Digest {
		return host.ErrDamagedCopy
	}
	if err := m.to.session.Place(ctx, m.to.state, cargo, m.names, m.reach(cargo.Home && m.takesHome(cargo.Running))); err != nil {
		return err
	}
	m.to.state, err = m.to.session.Probe(ctx)
	return err
}

func (m *move) generation(name string) int {
	latest, agents := m.to.view.latest, m.to.want.Agents
	agent := agents[slices.IndexFunc(agents, func(a release.Agent) bool { return a.Name == name })]
	return max(latest[name], latest[m.names[name]], latest[agent.RenamedFrom]) + 1
}

// claim labels the host's volume as the owner of what it has received, and the old volumes as out of date.
func (h *hostApply) claim(ctx context.Context) error {
	for _, m := range h.incoming {
		here, elsewhere := cloud.Holdings{}, cloud.Holdings{}
		for _, agent := range h.want.Agents {
			if m.names[agent.Name] == "" {
				continue
			}
			generation := m.generation(agent.Name)
			here[agent.Name] = generation
			if m.from != nil && m.from != h {
				maps.Copy(elsewhere, cloud.Elsewhere(agent.Name, generation))
			}
			// The former name's memory is out of date too, or a revert of the rename would start on it.
			if former := agent.RenamedFrom; h.view.holds(former) {
				maps.Copy(elsewhere, cloud.Elsewhere(former, generation))
			}
		}
		if m.from == nil || m.from == h {
			maps.Copy(here, elsewhere)
		}
		m.owned, h.retyped = true, h.retyped || m.from != nil && m.from.state.Record != nil
		if err := h.label(ctx, here); err != nil {
			return err
		}
		if m.from != nil && m.from != h {
			if err := m.from.label(ctx, elsewhere); err != nil {
				return err
			}
		}
		h.report.MovedFrom = append(h.report.MovedFrom, m.source())
	}
	return nil
}

// handBack makes the old volume the owner again, if the new host is known not to run the agents.
func (m *move) handBack(ctx context.Context) {
	if !m.owned || m.from == nil || !m.from.halted {
		return
	}
	var state host.State
	err := m.to.tidy(ctx, func(ctx context.Context) (err error) {
		state, err = m.to.session.Probe(ctx)
		return err
	})
	if err != nil || state.Pending || state.Installed() && slices.ContainsFunc(state.Agents(), func(agent string) bool { return m.names[agent] != "" }) {
		return
	}
	back, elsewhere := cloud.Holdings{}, cloud.Holdings{}
	for name, former := range m.names {
		back[former] = m.generation(name) + 1
		maps.Copy(elsewhere, cloud.Elsewhere(name, back[former]))
	}
	ctx = context.WithoutCancel(ctx)
	if m.owned = m.from.label(ctx, back) != nil; !m.owned {
		m.to.report.MovedFrom = nil
		_ = m.to.label(ctx, elsewhere) // else the next apply marks it
	}
}

// resume starts a halted gateway again, unless one of its agents now belongs to another volume.
func (h *hostApply) resume(ctx context.Context) bool {
	if !h.halted || slices.ContainsFunc(h.outgoing, func(m *move) bool { return m.owned }) || h.err == nil && h.report.MovedFrom != nil {
		return false
	}
	if err := h.tidy(ctx, func(ctx context.Context) error { return h.session.Resume(ctx) }); err != nil {
		h.warn("the gateway did not start again", err)
		return false
	}
	h.running = runsRestarted
	return true
}
