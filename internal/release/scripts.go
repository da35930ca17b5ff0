package release

import (
	"cmp"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/registry"
)

// Launcher is what a coding agent is given each time that it is run, so that a new model or key needs no restart.
type Launcher struct {
	Command string                 `json:"command"`
	Args    []string               `json:"args,omitempty"`
	Env     []EnvVar               `json:"env,omitempty"`
	Key     string                 `json:"key,omitempty"` // a Secret's ID
	KeyAs   []registry.KeyVariable `json:"keyAs,omitempty"`
}

func (l *Launcher) set(s registry.Setting, value string) {
	if s.Variable != "" {
		l.Env = append(l.Env, EnvVar{s.Variable, s.Value + value})
	} else if s.Flag != "" {
		l.Args = append(l.Args, s.Flag, s.Value+value)
	}
}

// addCodingAgent gives a squad's coding agent the settings of the first agent that has a login for it.
func (t *toolbox) addCodingAgent(a *fleet.Agent) {
	tool, wanted := registry.CodingAgents[a.CodingAgent]
	if !wanted {
		return
	}
	i := slices.IndexFunc(t.Launchers, func(l Launcher) bool { return l.Command == tool.Command })
	if i < 0 {
		i, t.Launchers = len(t.Launchers), append(t.Launchers, Launcher{Command: tool.Command})
		for _, s := range tool.Fixed {
			t.Launchers[i].set(s, "")
		}
		t.Programs = append(t.Programs, Program{
			Name: a.CodingAgent, Version: tool.Package.Version, Source: FromNPM, Ref: tool.Package.Name, Sum: tool.Package.Integrity,
			Check: []string{tool.Command, "--version"},
		})
	}
	l := &t.Launchers[i]
	if a.Login == nil || l.Key != "" {
		return
	}
	l.Key, l.KeyAs = strings.TrimPrefix(fileSecretOf(a, a.Login.KeyVariable()).ID, "/"), a.Login.As
	if a.Login.Model != "" {
		l.set(tool.Model, a.Login.Model)
	}
	// A key for another address must not go to the usual one.
	if url := cmp.Or(t.fleet.ModelProviders[a.Login.Provider].BaseURL, a.Login.BaseURL); url != "" {
		l.set(tool.BaseURL, strings.TrimSuffix(strings.TrimRight(url, "/"), tool.URLSuffix))
	}
}

// Hook is a script that runs on the host for one agent. A host's record has only its digest.
type Hook struct {
	Agent  string `json:"agent"`
	Name   string `json:"name"` // such as "identity preStart"
	Kind   string `json:"kind"` // fleet.PostProvision or fleet.PreStart
	Digest string `json:"digest"`

	Script  string   `json:"-"`
	Env     []EnvVar `json:"-"` // the agent's own, which a squad's gateway lacks
	Secrets []EnvVar `json:"-"` // with a Secret's ID for a value
}

// Once reports whether the hook runs once on a machine, and not before each start that an apply makes.
func (h Hook) Once() bool { return h.Kind == fleet.PostProvision }

func (t *toolbox) addHooks(a *fleet.Agent) {
	for _, written := range a.Hooks {
		if written.Kind != fleet.PostProvision && written.Kind != fleet.PreStart {
			continue
		}
		hook := Hook{
			Agent: a.Name, Name: written.Name, Kind: written.Kind, Digest: digest(a.Name + "\n" + written.Name + "\n" + written.Script),
			Script: written.Script, Env: variables(a.Vars),
		}
		for _, s := range a.Secrets {
			hook.Secrets = append(hook.Secrets, EnvVar{s.Variable, secretID(s, a.Name)})
		}
		t.Hooks = append(t.Hooks, hook)
	}
}
