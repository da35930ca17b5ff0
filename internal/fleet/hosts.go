package fleet

import (
	"cmp"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/yamlfile"
)

const maxMachineName = 63

// place puts each agent on its host.
func (l *loading) place(agents []*Agent) []*Host {
	hosts := map[string]*Host{}
	named := map[string]*Agent{}
	for _, a := range agents {
		if earlier := named[a.Name]; earlier != nil {
			if a.Name != "" {
				l.errorf(a.At.In("name"), "the agent %q is already on line %d; give this one another name", a.Name, earlier.At.In("name").Position().Line)
			}
			continue
		}
		named[a.Name] = a
		name := cmp.Or(l.name(a.entry.Host, "the host", a.At.In("host")), a.Name)
		if hosts[name] == nil {
			hosts[name] = &Host{Name: name}
			if machine := l.StackName + "-" + name; len(machine) > maxMachineName {
				l.errorf(a.At.In("name"), "the machine's name %q is longer than %d characters; shorten it, or set a shorter host", machine, maxMachineName)
			}
		}
		hosts[name].Agents = append(hosts[name].Agents, a)
	}
	for _, h := range hosts {
		h.Provider, h.Region, h.Type = l.Provider, l.Region, l.hostType(h)
		h.Arch = registry.Providers[h.Provider].Arch(h.Type)
		for _, a := range h.Agents {
			h.VolumeGB = max(h.VolumeGB, l.volumeGB(a))
		}
		l.checkShared(h)
		slices.SortFunc(h.Agents, func(a, b *Agent) int { return strings.Compare(a.Name, b.Name) })
	}
	return slices.SortedFunc(maps.Values(hosts), func(a, b *Host) int { return strings.Compare(a.Name, b.Name) })
}

// hostType is what the host's agents ask for, else what their identities do, else the fleet's type.
func (l *loading) hostType(h *Host) string {
	var byAgents, byIdentities []setting
	provider := registry.Providers[l.Provider]
	for _, a := range h.Agents {
		own, usual := setting{lower(a.entry.InstanceType), a.At.In("instanceType")}, setting{lower(a.Identity.InstanceType), a.Identity.At.In("instanceType")}
		switch {
		case own.value != "":
			byAgents = append(byAgents, own)
		case usual.value == "":
		case provider.TypeShape != nil && !provider.TypeShape.MatchString(usual.value) && isAnotherProviders(usual.value):
			l.warnf(usual.at, "%s is not a type of %s, so the fleet's instanceType is used; set instanceType on the agent to choose another", usual.value, provider.Name)
		default:
			byIdentities = append(byIdentities, usual)
		}
	}
	wanted := byAgents
	if wanted == nil {
		wanted = byIdentities
	}
	if wanted == nil {
		return l.InstanceType
	}
	for _, s := range wanted {
		l.checkType(s.value, s.at)
		if s.value != wanted[0].value {
			l.errorf(s.at, "the host %q is one machine, but %s asks for %s; give its agents one instanceType", h.Name, wanted[0].at.Position(), wanted[0].value)
		}
	}
	return wanted[0].value
}

func isAnotherProviders(machineType string) bool {
	for _, p := range registry.Providers {
		if p.TypeShape != nil && p.TypeShape.MatchString(machineType) {
			return true
		}
	}
	return false
}

func (l *loading) volumeGB(a *Agent) int {
	size, at := a.entry.VolumeSize, a.At.In("volumeSize")
	if size == 0 {
		size, at = a.Identity.VolumeSize, a.Identity.At.In("volumeSize")
	}
	gb := int(math.Ceil(size))
	provider, known := registry.Providers[l.Provider]
	if known && gb > provider.MaxVolumeGB {
		l.errorf(at, "volumeSize is in GB, and %s allows at most %d", provider.Name, provider.MaxVolumeGB)
	}
	return max(gb, provider.MinVolumeGB)
}

// checkShared refuses agents that need different values for something of which their gateway has only one.
func (l *loading) checkShared(h *Host) {
	type claim struct {
		agent string
		value any
	}
	claims := map[string]claim{}
	for _, a := range h.Agents {
		want := func(what string, value any, at yamlfile.Place) {
			earlier, taken := claims[what]
			switch {
			case !taken:
				claims[what] = claim{a.Name, value}
			case reflect.DeepEqual(earlier.value, value):
			case earlier.agent == a.Name:
				l.errorf(at, "%s gets two different values for this agent; keep one of them", what)
			default:
				l.errorf(at, "%s and %s share the gateway of %q, which has one %s; give them the same, or separate hosts", earlier.agent, a.Name, h.Name, what)
			}
		}
		for name, value := range a.Env {
			want(name, value, a.At.In("envVars", name))
		}
		for _, s := range a.Secrets {
			if s.InEnv {
				want(s.Variable, [2]string{s.Name, s.Literal}, a.At.In("secrets"))
			} else if !s.Personal {
				want("value for "+s.Variable, [2]string{s.Name, s.Literal}, a.At.In("secrets"))
			}
		}
		for _, p := range a.Plugins {
			switch {
			case p.ControllerOnly || p.Accounts:
			case p.ConfigPath == registry.InChannels:
				want("listener on the channel "+p.Name, a.Name, a.At.In("plugins"))
			default:
				want("config for the plugin "+p.Name, p.Config, a.At.In("plugins"))
			}
		}
	}
}
