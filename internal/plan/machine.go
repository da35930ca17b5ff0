package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/release"
	"github.com/clawup/clawup/internal/words"
)

const waits = "The apply will wait for a confirmation, because "

// checkFleet looks at what concerns every machine.
func (c *comparison) checkFleet(before, after *release.Set) {
	if before.FleetID != "" && before.FleetID != after.FleetID {
		c.plan.Problems.Errorf(after.At.Position(), "secrets.yaml no longer has the fleet id %s, which labels the fleet's machines and volumes; restore it from Git history", before.FleetID)
	}
	if c.restacked = before.FleetID != "" && len(before.Releases) > 0 && before.Stack != "" && before.Stack != after.Stack; c.restacked {
		c.plan.Notes = append(c.plan.Notes, waits+"a new stackName moves every agent to a new machine.")
	}
	if before.Network != "" && before.Network != after.Network {
		c.network = map[string]string{
			release.Tailnet: "it joins the tailnet, and its public SSH port closes",
			release.Public:  "it leaves the tailnet, and its SSH port opens to the internet",
		}[after.Network]
	}
}

// relocates reports whether a host that keeps its name gets a new volume.
func (c *comparison) relocates(old, now release.Machine) bool {
	return old.Provider != now.Provider || old.Region != now.Region || c.restacked
}

// machineChange says what happens to the machine of a host that stays.
func (c *comparison) machineChange(old release.Machine, now placed) (Action, string) {
	m, action := now.on.Machine, Update
	if c.relocates(old, m) {
		if c.restacked && old.Provider == m.Provider && !sells(m) {
			c.plan.Problems.Errorf(c.manifest.In("stackName").Position(), "the host %s is on %s and belongs to the old stack; keep the stack's name", now.on.Host, where(m))
		}
		return Replace, fmt.Sprintf("its memory is copied to %s; then %s", newMachine(m), leftMachine(old, "the old copy, until it is purged"))
	}
	var what []string
	switch {
	case old.Arch != m.Arch && sells(m):
		action = Replace
		what = append(what, fmt.Sprintf("a new %s machine takes the place of the %s, on the same volume, and is down for some minutes", m.Type, old.Type))
	case old.Type != m.Type:
		action = Resize
		what = append(what, fmt.Sprintf("the machine shuts down and goes from %s to %s", old.Type, m.Type))
	}
	switch {
	case m.VolumeGB < old.VolumeGB && !c.losesAgent(now.on):
		c.plan.Problems.Errorf(now.At.In("volumeSize").Position(), "the volume of %s has %d GB, and a volume cannot shrink; set volumeSize: %[2]d", now.on.Host, old.VolumeGB)
	case m.VolumeGB > old.VolumeGB:
		what = append(what, fmt.Sprintf("the volume grows from %d to %d GB, and cannot shrink again", old.VolumeGB, m.VolumeGB))
		if action == Update {
			action = Resize
		}
	}
	if c.network != "" && sells(m) {
		what = append(what, c.network)
	}
	return action, strings.Join(what, "; ")
}

// losesAgent reports whether an agent leaves a host that stays. The volume then keeps the size that it had for that agent.
func (c *comparison) losesAgent(r *release.Release) bool {
	return slices.ContainsFunc(c.before.hosts[r.Host].Agents, func(a release.Agent) bool { return c.after.agents[a.Name].on != r })
}

// describeMove tells of an agent that gets another host or another name, with its memory.
func (c *comparison) describeMove(old, now placed, change *Change) {
	var what []string
	if old.Name != now.Name {
		change.RenamedFrom, change.Restarts = old.Name, true
		what = append(what, fmt.Sprintf("it takes over the memory of %s, and starts new conversations", old.Name))
	}
	switch target := "the host " + now.on.Host; {
	case old.on.Host == now.on.Host && change.Machine != "":
		what = append(what, change.Machine)
	case old.on.Host != now.on.Host:
		if c.before.hosts[now.on.Host] == nil {
			target += ", " + newMachine(now.on.Machine)
		}
		change.Action, change.Restarts = Replace, true
		what = append(what, fmt.Sprintf("its memory is copied from the host %s to %s", old.on.Host, target))
		if c.after.hosts[old.on.Host] == nil {
			what = append(what, "then "+leftMachine(old.on.Machine, "the old copy, until it is purged"))
		} else {
			what = append(what, "the agents that stay on "+old.on.Host+" restart")
		}
	}
	change.Machine = strings.Join(what, "; ")
}

func sells(m release.Machine) bool { return registry.Providers[m.Provider].Sells() }

func where(m release.Machine) string {
	if m.Provider == "ssh" {
		return "a machine of your own"
	}
	return strings.TrimSpace(registry.Providers[m.Provider].Name + " " + m.Region)
}

func newMachine(m release.Machine) string {
	if !sells(m) {
		return "a gateway on " + where(m)
	}
	text := fmt.Sprintf("a new %s machine in %s with a %d GB volume", m.Type, m.Region, m.VolumeGB)
	provider := registry.Providers[m.Provider]
	if price, known := provider.MachinePrice(m.Region, m.Type); known {
		text += ", " + words.Money(price+volumePrice(m), provider.Currency) + " a month"
	}
	return text
}

// leftMachine says what becomes of a machine that no agent is left on, and of what its volume holds.
func leftMachine(m release.Machine, holds string) string {
	if !sells(m) {
		return fmt.Sprintf("the gateway on %s stops, and its folder stays with %s", where(m), holds)
	}
	return fmt.Sprintf("the %s machine is deleted; the %d GB volume stays with %s, at %s a month",
		m.Type, m.VolumeGB, holds, words.Money(volumePrice(m), registry.Providers[m.Provider].Currency))
}
