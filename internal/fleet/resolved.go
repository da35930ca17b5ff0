package fleet

import (
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/yamlfile"
)

// AllAgents lists the agents of all hosts, by name.
func (f *Fleet) AllAgents() (agents []*Agent) {
	for _, h := range f.Hosts {
		agents = append(agents, h.Agents...)
	}
	slices.SortFunc(agents, func(a, b *Agent) int { return strings.Compare(a.Name, b.Name) })
	return agents
}

// Secret finds one of the agent's secrets by what the agent calls it, or else by what secrets.yaml does.
func (a *Agent) Secret(key string) (Secret, bool) {
	i := slices.IndexFunc(a.Secrets, func(s Secret) bool { return sameKey(key, s.Variable) })
	if i < 0 {
		i = slices.IndexFunc(a.Secrets, func(s Secret) bool { return s.Name == key })
	}
	if i < 0 {
		return Secret{}, false
	}
	return a.Secrets[i], true
}

// Describe returns what the agent's plugins, deps and models say of a secret, if anything.
func (a *Agent) Describe(s Secret) registry.Secret {
	for _, p := range a.Plugins {
		for _, need := range p.Secrets {
			if need.EnvVar == s.Variable {
				return need
			}
		}
	}
	for _, dep := range registry.Deps {
		if dep.Secret.EnvVar == s.Variable {
			return dep.Secret
		}
	}
	for _, provider := range registry.ModelProviders {
		if provider.KeyVariable == s.Variable {
			return registry.Secret{EnvVar: s.Variable, Validator: provider.KeyPrefix}
		}
	}
	return registry.Secret{}
}

// Prefixes lists how the value of a stored secret usually starts. It is empty if the fleet does not say.
func (f *Fleet) Prefixes(name string) []string {
	for variable, prefix := range tailscalePrefixes {
		if f.TailscaleSecret(variable).Name == name {
			return []string{prefix}
		}
	}
	for _, s := range f.taskSecrets {
		for _, need := range registry.TaskSystems[f.Tasks.System].All() {
			if s.Name == name && s.Variable == need.EnvVar {
				return need.Prefixes()
			}
		}
	}
	for _, a := range f.AllAgents() {
		for _, s := range a.Secrets {
			if s.Name == name && len(a.Describe(s).Prefixes()) > 0 {
				return a.Describe(s).Prefixes()
			}
		}
	}
	return nil
}

// ControllersOwn reports whether a variable of the controller's environment may hold one of its own credentials.
func ControllersOwn(name string) bool {
	return isControllers(name) || slices.Contains(controllersEnvironment, name) || name == "GITHUB_TOKEN" || name == "GH_TOKEN"
}

// settleResolved gives agents the variables that the resolve hooks of identities and of the fleet yield.
// It needs all agents, since a hook of the fleet may yield a secret that is one agent's alone.
func (l *loading) settleResolved(agents []*Agent) {
	named := map[string]bool{}
	for _, a := range agents {
		for _, key := range registry.Table[string](a.Identity.Hooks.Resolve).Names() {
			l.deliver(a, registry.Secret{EnvVar: key, Scope: registry.ScopeAgent}, a.Identity.At.In("hooks", "resolve", key))
		}
		for _, s := range a.Secrets {
			named[s.Name] = true
		}
	}
	for _, key := range registry.Table[string](l.Hooks.Resolve).Names() {
		at := l.At.In("hooks", "resolve", key)
		switch {
		case named[key]:
		case !l.endsInOwned(key):
			for _, a := range agents {
				l.deliver(a, registry.Secret{EnvVar: key}, at)
			}
		case !slices.ContainsFunc(agents, func(a *Agent) bool { _, needs := a.Secret(key); return needs }):
			l.warnf(at, "no agent needs %s, so this hook never runs; to deliver it anyway, list it under an agent's envVars", key)
		}
	}
}

// endsInOwned reports whether a name is that of a model's, dep's or plugin's secret, with or without a role in front.
func (l *loading) endsInOwned(name string) bool {
	for more := true; more; _, name, more = strings.Cut(name, "_") {
		if l.hasOwner(name) {
			return true
		}
	}
	return false
}

// deliver adds a variable that the agent does not have yet. It is optional, as the failure of its hook is.
func (l *loading) deliver(a *Agent, need registry.Secret, at yamlfile.Place) {
	_, isSecret := a.Secret(need.EnvVar)
	_, isPlain := a.Env[need.EnvVar]
	switch {
	case isSecret || isPlain || l.pasted(need.EnvVar, at):
	case !secret.ValidName(need.EnvVar):
		l.errorf(at, "%q cannot name a variable; use letters, digits and underscores", need.EnvVar)
	case isControllers(need.EnvVar) || need.Scope != registry.ScopeAgent && slices.Contains(controllersEnvironment, need.EnvVar):
		l.warnf(at, "%s is the controller's, so this hook never runs; set it in the environment", need.EnvVar)
	default:
		need.Required = new(false)
		set := &secretSet{loading: l, agent: a, claimed: map[string]bool{}}
		found := set.add(set.find(need, at), true)
		if found.Name != "" && (l.SecretFile == nil || l.SecretFile.Secrets[found.Name] == "") {
			l.warnf(at, "%s is not in %s yet; run `clawup onboard`, since a deploy never runs this hook", found.Name, secret.FileName)
		}
	}
}
