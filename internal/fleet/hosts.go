package fleet

import (
	"cmp"
	"maps"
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
	l.checkRenames(agents, named)
	for _, h := range hosts {
		l.chooseMachine(h)
		l.checkShared(h)
		slices.SortFunc(h.Agents, func(a, b *Agent) int { return strings.Compare(a.Name, b.Name) })
	}
	return slices.SortedFunc(maps.Values(hosts), func(a, b *Host) int { return strings.Compare(a.Name, b.Name) })
}

func (l *loading) checkRenames(agents []*Agent, named map[string]*Agent) {
	heirs := map[string]string{}
	for _, a := range agents {
		switch at := a.At.In("renamedFrom"); {
		case a.RenamedFrom == "":
		case named[a.RenamedFrom] != nil:
			l.errorf(at, "%s is still in the fleet, and memory has one owner; remove renamedFrom once its rename is deployed, or else remove that agent", a.RenamedFrom)
		case heirs[a.RenamedFrom] != "":
			l.errorf(at, "%s takes over the memory of %s already; keep one of the two renamedFrom", heirs[a.RenamedFrom], a.RenamedFrom)
		default:
			heirs[a.RenamedFrom] = a.Name
		}
	}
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
