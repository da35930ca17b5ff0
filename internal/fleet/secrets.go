package fleet

import (
	"regexp"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/yamlfile"
)

// Secret is a value that an agent needs. Exactly one of Name and Literal is set.
type Secret struct {
	Variable string // what its user calls it, such as GITHUB_TOKEN
	Name     string // what secrets.yaml or the environment calls it, such as ENG_GITHUB_TOKEN
	Literal  string
	InEnv    bool // its user reads it from the environment
	Personal bool // it belongs to a channel account, of which a host can have several
	Optional bool
}

var (
	referenceShape = regexp.MustCompile(`^\s*\$\{env:([A-Za-z_][A-Za-z0-9_]*)\}\s*$`)
	wordStart      = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	notWord        = regexp.MustCompile(`[^A-Za-z0-9]+`)
	secretWord     = regexp.MustCompile(`(?i)token|secret|passw|passphrase|credential|key|auth|cookie|dsn`)
)

// reference returns NAME if value is wholly ${env:NAME}.
func reference(value string) (string, bool) {
	if !strings.Contains(value, "${") {
		return "", false
	}
	if m := referenceShape.FindStringSubmatch(value); m != nil {
		return m[1], true
	}
	return "", false
}

// Variable turns a key such as slackBotToken, or a role, into the form of a variable: SLACK_BOT_TOKEN.
func Variable(key string) string {
	return strings.ToUpper(notWord.ReplaceAllString(wordStart.ReplaceAllString(key, "${1}_${2}"), "_"))
}

// sameKey reports whether a manifest's key, in whatever spelling, names a variable.
func sameKey(key, variable string) bool { return bare(key) == bare(variable) }

var separators = strings.NewReplacer("_", "", "-", "")

func bare(name string) string { return strings.ToUpper(separators.Replace(name)) }

// isControllers reports whether a key or variable names a credential that no host may have.
func isControllers(name string) bool {
	name = bare(name)
	return slices.ContainsFunc([]string{"HCLOUDTOKEN", "TAILSCALE", "TAILNETDNSNAME", "CLAWUP"}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// The controller's own environment may hold these. An agent can have its own under another name.
var controllersEnvironment = []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"}

// IsControllers reports whether a variable is one that only the controller reads.
func IsControllers(name string) bool {
	return isControllers(name) || slices.Contains(controllersEnvironment, strings.TrimSuffix(strings.ToUpper(name), "_FILE"))
}

// noteOwnedSecrets lists the secrets that go only to agents with the model, dep or plugin that needs them.
func (l *loading) noteOwnedSecrets(sources []*source) {
	l.ownedSecrets = map[string]string{}
	for _, name := range append(registry.ModelProviders.Names(), registry.Table[Endpoint](l.ModelProviders).Names()...) {
		l.own(ModelKeyVariable(name))
	}
	for _, d := range registry.Deps {
		l.own(d.Secret.EnvVar)
	}
	for _, need := range registry.TaskSystems[l.Tasks.System].All() {
		l.own(need.EnvVar)
	}
	note := func(plugins map[string]registry.Plugin) {
		for _, p := range plugins {
			for _, s := range p.Secrets {
				l.own(s.EnvVar)
			}
		}
	}
	note(registry.Plugins)
	for _, src := range sources {
		if src.identity != nil {
			note(src.identity.Described)
		}
	}
}

func (l *loading) own(variable string) { l.ownedSecrets[bare(variable)] = variable }

func (l *loading) hasOwner(key string) bool { return l.ownedSecrets[bare(key)] != "" }

// ModelKeyVariable names the API key of a model provider.
func ModelKeyVariable(provider string) string {
	if p, ok := registry.ModelProviders[provider]; ok {
		return p.KeyVariable
	}
	return Variable(provider) + "_API_KEY"
}

// secretSet gathers the secrets of one agent.
type secretSet struct {
	*loading
	agent   *Agent
	claimed map[string]bool // keys of the agent's own secrets
	account []TaskSecret    // of its own user in the task system
}

// find looks for a secret in the agent's entry, then at the top of the manifest, then takes its usual name.
// The place is the line that asks for it.
func (s *secretSet) find(need registry.Secret, at yamlfile.Place) Secret {
	for _, key := range registry.Table[string](s.agent.entry.Secrets).Names() {
		if sameKey(key, need.EnvVar) {
			s.claimed[key] = true
			return s.written(need, s.agent.entry.Secrets[key], s.agent.At.In("secrets", key))
		}
	}
	for _, key := range registry.Table[string](s.Secrets).Names() {
		if sameKey(key, need.EnvVar) {
			s.usedSecrets[key] = true
			return s.written(need, s.Secrets[key], s.At.In("secrets", key))
		}
	}
	name := need.EnvVar
	if need.Scope == registry.ScopeAgent {
		name = Variable(strings.ToUpper(s.agent.Role)) + "_" + name
	}
	if !secret.ValidName(name) {
		s.errorf(at, "%q cannot name a secret; use letters, digits and underscores, and start a role with a letter", name)
		return Secret{Variable: need.EnvVar, Name: name}
	}
	return s.written(need, "${env:"+name+"}", at)
}

// written interprets a value that the files give for a secret.
func (s *secretSet) written(need registry.Secret, value string, at yamlfile.Place) Secret {
	found := Secret{Variable: need.EnvVar, Optional: need.Required != nil && !*need.Required}
	name, isReference := reference(value)
	switch {
	case s.pasted(name, at):
	case isControllers(name) || isControllers(need.EnvVar) || slices.Contains(controllersEnvironment, name) || s.keptByController[name]:
		s.errorf(at, "this would hand an agent a credential of the controller's; make one for the agent, under another name")
	case isReference:
		found.Name = name
	case strings.TrimSpace(value) == "":
		s.errorf(at, "this secret is empty; write ${env:%s} or remove the line", need.EnvVar)
	case strings.HasPrefix(strings.TrimSpace(value), "${"):
		s.errorf(at, "this is not a valid reference; write exactly ${env:NAME}")
	default:
		found.Literal = value
		s.Sensitive = append(s.Sensitive, value)
		s.warnf(at, inTheClear, need.EnvVar)
	}
	return found
}

func (s *secretSet) add(found Secret, inEnv bool) Secret {
	found.InEnv = inEnv
	if inEnv {
		s.checkVariable(found.Variable, s.agent.At)
	}
	if !slices.Contains(s.agent.Secrets, found) {
		s.agent.Secrets = append(s.agent.Secrets, found)
	}
	return found
}

// settle adds all but the plugins' secrets, which must have been added first.
func (s *secretSet) settle() {
	a := s.agent
	for _, model := range a.Models() {
		if provider, _, ok := strings.Cut(model, "/"); ok {
			s.add(s.find(registry.Secret{EnvVar: ModelKeyVariable(provider)}, a.At), false)
		}
	}
	for _, name := range a.Deps {
		dep := registry.Deps[name]
		s.add(s.find(dep.Secret, a.At), dep.WebSearch == "")
	}
	for i, key := range a.Identity.RequiredSecrets {
		if at := a.Identity.At.In("requiredSecrets", i); !s.pasted(key, at) {
			s.add(s.find(registry.Secret{EnvVar: Variable(key), Scope: registry.ScopeAgent}, at), true)
		}
	}
	for _, name := range registry.Table[string](a.entry.EnvVars).Names() {
		if _, isSecret := reference(a.entry.EnvVars[name]); isSecret {
			s.add(s.written(registry.Secret{EnvVar: name}, a.entry.EnvVars[name], a.At.In("envVars", name)), true)
		} else if strings.Contains(a.entry.EnvVars[name], "${env:") {
			s.errorf(a.At.In("envVars", name), "a reference must be the whole value; store all of it as one secret and write exactly ${env:NAME}")
		} else if secret.IsToken(a.entry.EnvVars[name]) {
			s.warnf(a.At.In("envVars", name), inTheClear, name)
		}
	}
	custom := func(key string, at yamlfile.Place) {
		if s.pasted(key, at) || s.misspelt(key, at) {
			return
		}
		if !secret.ValidName(Variable(key)) {
			s.errorf(at, "%q cannot name a secret; start it with a letter", key)
		} else {
			s.add(s.find(registry.Secret{EnvVar: Variable(key)}, at), true)
		}
	}
	for _, key := range registry.Table[string](a.entry.Secrets).Names() {
		if at := a.At.In("secrets", key); s.claimed[key] || isControllers(key) {
			continue
		} else if s.hasOwner(key) {
			s.warnf(at, "nothing that this agent uses needs %s, so it stays off the host; to deliver it anyway, list it under envVars", key)
		} else {
			custom(key, at)
		}
	}
	for _, key := range registry.Table[string](s.Secrets).Names() {
		if !isControllers(key) && !s.hasOwner(key) {
			custom(key, s.At.In("secrets", key))
		}
	}
}

func (l *loading) checkUnusedSecrets() {
	for key := range l.Secrets {
		if at := l.At.In("secrets", key); !l.usedSecrets[key] && l.hasOwner(key) && !l.problems.Failed() {
			l.warnf(at, "no agent needs %s, so it goes to no host; remove it", key)
		}
	}
}

// noteSensitive lists what a plan must mask, before any error can keep an entry from being read further.
func (l *loading) noteSensitive() {
	note := func(values map[string]string, sensitive func(name, value string) bool) {
		for name, value := range values {
			if _, isReference := reference(value); !isReference && sensitive(name, value) {
				l.Sensitive = append(l.Sensitive, value)
			}
		}
	}
	always := func(string, string) bool { return true }
	note(l.Secrets, always)
	note(l.TemplateVars, func(name, _ string) bool { return secretWord.MatchString(name) })
	for _, e := range l.Agents {
		note(e.Secrets, always)
		note(e.EnvVars, MayBeSecret)
	}
}

// MayBeSecret judges an environment variable or a config value by its name and its looks.
func MayBeSecret(name, value string) bool {
	const shortestToken = 12
	return len(value) >= shortestToken && !strings.ContainsAny(strings.TrimSpace(value), " \t") || secretWord.MatchString(name)
}
