package fleet

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/clawup/clawup/internal/identity"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/yamlfile"
)

var (
	pluginName     = regexp.MustCompile(`^(@[\w.-]+/)?\w[\w.-]*$`)
	integrityShape = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^sha512-[A-Za-z0-9+/]{86}==$`) })
)

// settlePlugins takes the agent's plugins map as the selection, if it has one, and otherwise the identity's list.
func (l *loading) settlePlugins(a *Agent, secrets *secretSet) {
	id := a.Identity
	selected := map[string]yamlfile.Place{}
	for name := range a.entry.Plugins {
		selected[name] = a.At.In("plugins", name)
	}
	if a.entry.Plugins == nil {
		for i, name := range id.Plugins {
			selected[name] = id.At.In("plugins", i)
		}
	}
	for name := range id.PluginDefaults {
		if meant, ok := problem.Nearest(name, id.Plugins); ok && !slices.Contains(id.Plugins, name) {
			l.errorf(id.At.In("pluginDefaults", name), "the identity has no plugin %q; did you mean %q?", name, meant)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(selected)) {
		described, ok := l.findPlugin(name, id, selected[name])
		if !ok {
			continue
		}
		config, at := a.entry.Plugins[name], selected[name]
		if len(config) == 0 && len(id.PluginDefaults[name]) > 0 {
			config, at = id.PluginDefaults[name], id.At.In("pluginDefaults", name)
		}
		if name == registry.LinearPlugin {
			l.readRouting(a, config, at)
		}
		a.Plugins = append(a.Plugins, Plugin{described, secrets.configure(described, config, at)})
	}
}

func (l *loading) findPlugin(name string, id *identity.Identity, at yamlfile.Place) (registry.Plugin, bool) {
	builtIn, isBuiltIn := registry.Plugins[name]
	if described, ok := id.Described[name]; ok && !builtIn.ControllerOnly {
		described.FileSecrets, described.Accounts = builtIn.FileSecrets, builtIn.Accounts
		if isBuiltIn && described.Package == "" {
			described.Installable, described.Package = builtIn.Installable, builtIn.Package
			if described.Version == "" {
				described.Version, described.Integrity, described.WithOpenClaw = builtIn.Version, builtIn.Integrity, builtIn.WithOpenClaw
			}
		}
		l.checkPackage(described, at)
		if described.NeedsFunnel {
			l.warnf(at, "the plugin %s needs to be called from the internet, and a host takes no such call; set it to poll, if it can", name)
		}
		return described, true
	}
	if isBuiltIn {
		return builtIn, true
	}
	known := append(registry.Plugins.Names(), registry.Table[registry.Plugin](id.Described).Names()...)
	if meant, ok := problem.Nearest(name, known); ok {
		l.errorf(at, "unknown plugin %q; did you mean %q?", name, meant)
		return builtIn, false
	}
	if !pluginName.MatchString(name) {
		l.errorf(at, "%q is not a plugin's name; use the name of its npm package", name)
		return builtIn, false
	}
	l.warnf(at, "clawup does not know the plugin %q and passes its config on as written; describe it in the identity's plugins/ folder to give it secrets", name)
	return registry.Plugin{Name: name, Installable: true, ConfigPath: registry.InPlugins}, true
}

func (l *loading) checkPackage(p registry.Plugin, at yamlfile.Place) {
	switch {
	case !pluginName.MatchString(p.Name) || p.Package != "" && !pluginName.MatchString(p.Package):
		l.errorf(at, "the name and the package of the plugin %q must each look like the name of an npm package; mend its file in plugins/", p.Name)
	case p.Version != "" && !versionShape.MatchString(p.Version):
		l.errorf(at, "the plugin %s needs one exact version, such as 1.2.0; mend its file in plugins/", p.Name)
	case p.Integrity != "" && (p.Version == "" || !integrityShape().MatchString(p.Integrity)):
		l.errorf(at, "the integrity of the plugin %s goes with a version, and is what `npm view NAME@VERSION dist.integrity` prints; mend its file in plugins/", p.Name)
	}
}

// configure lays a config over the plugin's defaults, reshapes it for OpenClaw, and adds the plugin's secrets.
func (s *secretSet) configure(p registry.Plugin, written map[string]any, at yamlfile.Place) map[string]any {
	config := map[string]any{}
	maps.Copy(config, p.DefaultConfig)
	maps.Copy(config, written)
	if p.ConfigPath == registry.InChannels {
		transform(config, p.ConfigTransforms)
		// OpenClaw would drop every direct message. Only on Slack does anyone mean no more than a workspace.
		if p.Name == "slack" && config["dmPolicy"] == "open" && config["allowFrom"] == nil {
			config["allowFrom"] = []any{"*"}
		}
	}
	secrets := map[string]any{}
	for _, key := range registry.Table[registry.Secret](p.Secrets).Names() {
		need := p.Secrets[key]
		var found Secret
		if value, inline := config[key].(string); inline {
			found = s.written(need, value, at.In(key))
		} else {
			found = s.find(need, at)
		}
		delete(config, key)
		if found.Personal = p.Accounts; !p.ControllerOnly {
			secrets[key] = s.add(found, !p.FileSecrets)
		} else if need.Required == nil {
			s.keep(found)
		}
	}
	if p.ControllerOnly {
		return config
	}
	config = s.withReferences(config, "", at).(map[string]any)
	maps.Copy(config, secrets)
	for _, key := range p.InternalKeys {
		delete(config, key)
	}
	return config
}

func transform(config map[string]any, transforms []registry.Transform) {
	for _, t := range transforms {
		nested, ok := config[t.SourceKey].(map[string]any)
		if !ok {
			continue
		}
		rest := maps.Clone(nested)
		for from, to := range t.TargetKeys {
			if value, ok := nested[from]; ok {
				config[to] = value
				delete(rest, from)
			}
		}
		// Dropping a switch that is off would open what its author closed.
		if config[t.SourceKey] = rest; (t.RemoveSource == nil || *t.RemoveSource) && rest["enabled"] != false {
			delete(config, t.SourceKey)
		}
	}
}

// withReferences copies a config value, with a Secret in place of each ${env:NAME}.
func (s *secretSet) withReferences(value any, key string, at yamlfile.Place) any {
	switch value := value.(type) {
	case map[string]any:
		out := make(map[string]any, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if key == "$include" {
				s.errorf(at.In(key), "$include would read a file on the host; write the config here instead")
			}
			out[key] = s.withReferences(value[key], key, at.In(key))
		}
		return out
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			out[i] = s.withReferences(item, key, at.In(i))
		}
		return out
	case string:
		if name, ok := reference(value); ok {
			return s.add(s.written(registry.Secret{EnvVar: strings.ToUpper(name)}, value, at), true)
		}
		if secretWord.MatchString(key) {
			s.Sensitive = append(s.Sensitive, value)
		}
	}
	return value
}
