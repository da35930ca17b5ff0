package onboard

import (
	"fmt"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/registry"
)

// hook is a script for the operator's machine, with all that it may read and write.
type hook struct {
	title, script string
	inputs        []input
	ofPlugin      bool

	target fleet.Secret // of a resolve hook

	description string // the rest is an onboard hook's
	runOnce     bool
	yields      []fleet.Secret
}

// input is a variable that a script gets, or a secret to ask for.
type input struct {
	variable             string
	prompt, instructions string
	prefixes             []string
	optional             bool
	environment          []string     // the operator's variables that may hold it, in order
	secret               fleet.Secret // zero unless it is one of the fleet's
}

func secretInput(a *fleet.Agent, need fleet.Secret) input {
	about := a.Describe(need)
	in := input{variable: need.Variable, prompt: "Value for " + need.Name, prefixes: about.Prefixes(), optional: need.Optional, secret: need}
	if need.Name != "" {
		in.environment = []string{need.Name}
	}
	if about.Instructions != nil {
		in.instructions = about.Instructions.Title
		for i, step := range about.Instructions.Steps {
			in.instructions += fmt.Sprintf("\n  %d. %s", i+1, step)
		}
	}
	return in
}

func pluginSecrets(a *fleet.Agent, p fleet.Plugin) (secrets []fleet.Secret) {
	for _, key := range registry.Table[registry.Secret](p.Secrets).Names() {
		if need, ok := a.Secret(p.Secrets[key].EnvVar); ok {
			secrets = append(secrets, need)
		}
	}
	return secrets
}

func fill(script string, vars map[string]string) string {
	return identity.File{Data: script, Placeholders: identity.FindPlaceholders(script)}.Fill(vars)
}

func identityName(a *fleet.Agent) string {
	if a.Remote != nil {
		return "the identity " + a.Remote.String()
	}
	return "the identity " + a.Identity.Name
}

// resolveHooks has one hook for each secret: a plugin's, or else an identity's, or else the fleet's.
func resolveHooks(f *fleet.Fleet, agents []*fleet.Agent) (hooks []hook) {
	taken := map[string]bool{"": true} // a secret with no name is written in the manifest
	add := func(a *fleet.Agent, key, owner string, h hook) {
		if h.target, _ = a.Secret(key); !taken[h.target.Name] {
			taken[h.target.Name] = true
			h.title = fmt.Sprintf("the resolve hook for %s, from %s", h.target.Name, owner)
			hooks = append(hooks, h)
		}
	}
	for _, a := range agents {
		for _, p := range a.Plugins {
			for _, key := range registry.Table[string](p.Hooks.Resolve).Names() {
				h := hook{script: p.Hooks.Resolve[key], ofPlugin: true}
				for _, need := range pluginSecrets(a, p) {
					if need.Variable != p.Secrets[key].EnvVar {
						in := secretInput(a, need)
						in.optional = in.optional || a.Describe(need).AutoResolvable // its own hook may come later
						h.inputs = append(h.inputs, in)
					}
				}
				add(a, p.Secrets[key].EnvVar, "the plugin "+p.Name+" of "+identityName(a), h)
			}
		}
	}
	for _, a := range agents {
		for _, key := range registry.Table[string](a.Identity.Hooks.Resolve).Names() {
			add(a, key, identityName(a), hook{script: fill(a.Identity.Hooks.Resolve[key], a.Vars)})
		}
	}
	for _, a := range agents {
		for _, key := range registry.Table[string](f.Hooks.Resolve).Names() {
			add(a, key, fleet.ManifestName, hook{script: fill(f.Hooks.Resolve[key], a.Vars)})
		}
	}
	return hooks
}

// onboardHooks has the fleet's hook once, and then for each agent its identity's and its plugins'.
func onboardHooks(f *fleet.Fleet, agents []*fleet.Agent) (hooks []hook) {
	if spec := f.Hooks.Onboard; spec != nil {
		// This hook belongs to no agent, so it knows secrets only as secrets.yaml names them.
		var all []fleet.Secret
		for _, a := range f.AllAgents() {
			for _, need := range a.Secrets {
				all = append(all, fleet.Secret{Variable: need.Name, Name: need.Name})
			}
		}
		hooks = append(hooks, onboardHook(spec, "the onboard hook of "+fleet.ManifestName, "", f.Vars(), all))
	}
	for _, a := range agents {
		if spec := a.Identity.Hooks.Onboard; spec != nil {
			hooks = append(hooks, onboardHook(spec, fmt.Sprintf("the onboard hook for %s, from %s", a.Name, identityName(a)), a.Role, a.Vars, a.Secrets))
		}
		for _, p := range a.Plugins {
			if spec := p.Hooks.Onboard; spec != nil {
				title := fmt.Sprintf("the onboard hook for %s, from the plugin %s of %s", a.Name, p.Name, identityName(a))
				h := onboardHook(spec, title, a.Role, nil, pluginSecrets(a, p))
				h.ofPlugin, h.runOnce = true, spec.RunOnce
				for _, need := range h.yields {
					if !slices.ContainsFunc(h.inputs, func(in input) bool { return in.variable == need.Variable }) {
						in := secretInput(a, need)
						in.optional = true // the script may be what makes it
						h.inputs = append(h.inputs, in)
					}
				}
				hooks = append(hooks, h)
			}
		}
	}
	return hooks
}

func onboardHook(spec *registry.Onboard, title, role string, vars map[string]string, secrets []fleet.Secret) hook {
	h := hook{title: title, description: spec.Description, script: fill(spec.Script, vars), yields: secrets}
	for _, key := range registry.Table[registry.OnboardInput](spec.Inputs).Names() {
		declared := spec.Inputs[key]
		in := input{
			variable: declared.EnvVar, prompt: declared.Prompt, instructions: declared.Instructions, prefixes: []string{declared.Validator},
			environment: []string{declared.EnvVar}, secret: h.yield(declared.EnvVar),
		}
		if role != "" {
			in.environment = append(in.environment, fleet.Variable(strings.ToUpper(role))+"_"+declared.EnvVar)
		}
		h.inputs = append(h.inputs, in)
	}
	return h
}

// yield returns the secret that the hook may store under either of its names, or else a zero one.
func (h hook) yield(name string) fleet.Secret {
	if i := slices.IndexFunc(h.yields, func(s fleet.Secret) bool { return name != "" && (s.Variable == name || s.Name == name) }); i >= 0 {
		return h.yields[i]
	}
	return fleet.Secret{}
}
