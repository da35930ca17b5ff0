package fleet

import (
	"cmp"
	"strings"

	"github.com/clawup/clawup/identities"
	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/yamlfile"
)

// settle lays the i-th entry over its identity. It returns nil if the identity could not be read.
func (l *loading) settle(i int, src *source) *Agent {
	e, at := &l.Agents[i], l.At.In("agents", i)
	id := l.identityOf(e, at, src)
	readable := id != nil
	if !readable {
		id = &identity.Identity{} // the entry's own faults are still worth reporting
	}
	a := &Agent{
		At: at, Identity: id, entry: e,
		DisplayName: strings.TrimSpace(cmp.Or(e.DisplayName, id.DisplayName)),
		Role:        strings.TrimSpace(cmp.Or(e.Role, id.Role)),
		Enabled:     e.Enabled == nil || *e.Enabled,
		MaxRuns:     cmp.Or(e.MaxRuns, DefaultMaxRuns),
		DailyTokens: l.tokens(e.Budget.DailyTokens, l.Budget.DailyTokens, at.In("budget", "dailyTokens")),
	}
	if remote, ok := e.remote(); ok {
		a.Remote = &remote
	} else if e.IdentityVersion != "" {
		l.warnf(at.In("identityVersion"), "identityVersion has no effect on an identity that is not a Git URL; remove it")
	}
	if e.Name != "" {
		a.Name = l.name(e.Name, "the name", at.In("name"))
	} else if id.Name != "" {
		a.Name = l.name("agent-"+id.Name, "the agent's default name", at)
	}
	a.RenamedFrom = l.name(e.RenamedFrom, "renamedFrom", at.In("renamedFrom"))

	a.Model = l.model(first(setting{e.Model, at.In("model")}, setting{id.Model, id.At.In("model")},
		setting{l.DefaultModel, l.At.In("defaultModel")}, setting{value: registry.DefaultModel}))
	a.BackupModel = l.model(first(setting{e.BackupModel, at.In("backupModel")}, setting{id.BackupModel, id.At.In("backupModel")}))
	l.settleHeartbeat(a)
	a.Personality = l.personality(e.Personality, at.In("personality"))
	if !readable {
		return nil
	}
	l.settleVariables(a)
	secrets := &secretSet{loading: l, agent: a, claimed: map[string]bool{}}
	l.settleTools(a, secrets)
	l.settlePlugins(a, secrets)
	l.settleQueue(a)
	secrets.settleAccount()
	secrets.settle()
	l.settleHooks(a)
	return a
}

// identityOf returns the entry's identity with the files that the entry writes itself, or nil.
func (l *loading) identityOf(e *Entry, at yamlfile.Place, src *source) *identity.Identity {
	switch {
	case e.Identity != "" && e.Preset != "":
		l.errorf(at.In("preset"), "an agent has a preset or an identity, not both; remove one")
	case e.Identity == "" && e.Preset == "" && (e.SoulContent == "" || e.Name == ""):
		l.errorf(at, "this agent has no identity; add identity: ./folder, a preset, or a name and soulContent")
		return nil
	case src.err != nil && e.Identity != "":
		l.errorf(at.In("identity"), "%v", src.err)
	case src.err != nil:
		l.errorf(at.In("preset"), "%v", src.err)
	}
	id := src.identity
	if id == nil {
		return nil
	}
	if e.Identity == "" && e.Preset == "" {
		id = withRole(id, lower(e.Role))
	}
	var written []identity.File
	for name, text := range map[string]string{"SOUL.md": e.SoulContent, "IDENTITY.md": e.IdentityContent} {
		if text != "" {
			written = append(written, identity.File{Path: name, Origin: at.Position().File, Data: text})
		}
	}
	if written == nil {
		return id
	}
	changed := *id
	changed.Files = written
	return changed.Over(id.Files)
}

func (l *loading) personality(written string, at yamlfile.Place) string {
	text, known := identities.Personality(written)
	if !known && written != "" {
		l.errorf(at, "unknown personality %q; %s", written, problem.Suggest(lower(written), identities.Personalities))
	}
	return text
}

// Models lists the models that the agent's gateway may call for it. Some are empty.
func (a *Agent) Models() []string { return []string{a.Model, a.BackupModel, a.HeartbeatModel} }

func (l *loading) settleHooks(a *Agent) {
	add := func(owner string, hooks registry.Hooks, vars map[string]string) {
		hook := func(kind, script string) {
			if script != "" {
				template := identity.File{Data: script, Placeholders: identity.FindPlaceholders(script)}
				if template.FilledSize(vars) > identity.MaxFileSize {
					l.errorf(a.At, "the %s %s hook is larger than the limit of %d MiB once its variables are filled in", owner, kind, identity.MaxFileSize>>20)
					return
				}
				a.Hooks = append(a.Hooks, Hook{Name: owner + " " + kind, Kind: kind, Script: template.Fill(vars)})
			}
		}
		for _, name := range registry.Table[string](hooks.Resolve).Names() {
			hook("resolve "+name, hooks.Resolve[name])
		}
		if hooks.Onboard != nil {
			hook("onboard", hooks.Onboard.Script)
		}
		hook(PostProvision, hooks.PostProvision)
		hook(PreStart, hooks.PreStart)
	}
	add("fleet", l.Hooks, a.Vars)
	add("identity", a.Identity.Hooks, a.Vars)
	for _, p := range a.Plugins {
		add(p.Name, p.Hooks, nil)
	}
}
