package plan

import (
	"fmt"
	"strings"

	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/release"
)

// checkFleet refuses a change after which an apply would no longer find the fleet's machines.
func (c *comparison) checkFleet(before, after *release.Set) {
	if before.FleetID != "" && before.FleetID != after.FleetID {
		c.plan.Problems.Errorf(after.At.Position(), "secrets.yaml no longer has the fleet id %s, which labels the fleet's machines and volumes; restore it from Git history", before.FleetID)
	}
	if before.FleetID != "" && len(before.Releases) > 0 && before.Stack != "" && before.Stack != after.Stack {
		c.plan.Problems.Errorf(after.At.In("stackName").Position(), "the fleet's machines and volumes are labelled with the stack %q, and an apply under another name would refuse them; keep the name", before.Stack)
	}
}

const cannotMove = "clawup cannot move memory to another volume"

// machineChange says what happens to the machine of a host that stays.
func (c *comparison) machineChange(old release.Machine, now placed) (Action, string) {
	m, action := now.on.Machine, Update
	var what []string
	switch {
	case old.Provider != m.Provider || old.Region != m.Region:
		key, value := "region", old.Region
		if old.Provider != m.Provider {
			key, value = "provider", old.Provider
		}
		// Only a provider that can be deployed to can hold memory.
		if registry.Providers[old.Provider].Deployable {
			c.plan.Problems.Errorf(c.manifest.In(key).Position(), "the agents' volumes are in %s, and %s; keep %s: %s", old.Region, cannotMove, key, value)
		}
		return Replace, fmt.Sprintf("a new %s machine in %s takes the place of the one in %s", m.Type, m.Region, old.Region)
	case old.Arch != m.Arch:
		action = Replace
		what = append(what, fmt.Sprintf("a new %s machine takes the place of the %s, on the same volume, and is down for some minutes", m.Type, old.Type))
	case old.Type != m.Type:
		action = Resize
		what = append(what, fmt.Sprintf("the machine shuts down and goes from %s to %s", old.Type, m.Type))
	}
	switch {
	case m.VolumeGB < old.VolumeGB:
		c.plan.Problems.Errorf(now.At.In("volumeSize").Position(), "the volume of %s has %d GB, and a volume cannot shrink; set volumeSize: %[2]d", now.on.Host, old.VolumeGB)
	case m.VolumeGB > old.VolumeGB:
		what = append(what, fmt.Sprintf("the volume grows from %d to %d GB, and cannot shrink again", old.VolumeGB, m.VolumeGB))
		if action == Update {
			action = Resize
		}
	}
	return action, strings.Join(what, "; ")
}

// checkStays refuses to start an agent on a volume that lacks its memory.
func (c *comparison) checkStays(old, now placed, change *Change) {
	if old.on.Host == now.on.Host {
		return
	}
	change.Action, change.Restarts = Replace, true
	change.Machine = fmt.Sprintf("it moves from the host %s to %s", old.on.Host, now.on.Host)
	c.plan.Problems.Errorf(now.At.In("host").Position(), "the memory of %s is on the host %s, and %s; keep host: %[2]s", now.Name, old.on.Host, cannotMove)
}

func newMachine(m release.Machine) string {
	text := fmt.Sprintf("a new %s machine in %s with a %d GB volume", m.Type, m.Region, m.VolumeGB)
	provider := registry.Providers[m.Provider]
	if price, known := provider.MachinePrice(m.Region, m.Type); known && provider.Currency != "" {
		text += ", " + money(price+volumePrice(m), provider.Currency) + " a month"
	}
	return text
}

func retiredMachine(m release.Machine) string {
	text := fmt.Sprintf("the %s machine is deleted; the %d GB volume stays with the memory", m.Type, m.VolumeGB)
	if currency := registry.Providers[m.Provider].Currency; currency != "" {
		text += ", at " + money(volumePrice(m), currency) + " a month"
	}
	return text
}
