package fleet

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/yamlfile"
)

var (
	toolVersionShape = regexp.MustCompile(`^\d+\.\d+(\.\d+|(\.\d+)?(rc|beta)\d+)$`)
	buildShape       = regexp.MustCompile(`^\d{8}$`)
	// To apt, a hyphen at the end of a name asks to remove the package.
	packageShape = regexp.MustCompile(`^[a-z0-9][a-z0-9+.-]*[a-z0-9+](=[\w.+:~-]*\w)?$`)
)

// Version is the version of a dep that is a program.
type Version struct {
	Number, Build string
	At            yamlfile.Place
}

// Login is how an agent's coding agent reaches a model.
type Login struct {
	registry.Login
	Model string // without its provider; empty leaves the choice to the coding agent
}

// KeyVariable names the secret that it takes.
func (l Login) KeyVariable() string { return cmp.Or(l.Key, ModelKeyVariable(l.Provider)) }

// AllDeps lists the agent's deps, sorted.
func (a *Agent) AllDeps() []string {
	return sortedSet(append(registry.Table[Version](a.Versions).Names(), a.Deps...))
}

// HasShell reports whether the agent can run programs.
func (a *Agent) HasShell() bool { return !a.local || slices.Contains(a.Allow, registry.AllowShell) }

func (l *loading) settleTools(a *Agent, secrets *secretSet) {
	l.settleAllow(a)
	l.settleCodingAgent(a, secrets)
	l.settleDeps(a)

	packages, at := a.Identity.Packages, a.Identity.At.In("packages")
	if a.entry.Packages != nil {
		packages, at = a.entry.Packages, a.At.In("packages")
	}
	for i, name := range packages {
		if !packageShape.MatchString(lower(name)) {
			l.errorf(at.In(i), "%q is not a system package; write its name as apt knows it, or name=version", name)
		}
		a.Packages = append(a.Packages, lower(name))
	}
	a.Packages = sortedSet(a.Packages)
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

func (l *loading) settleAllow(a *Agent) {
	a.local = cmp.Or(lower(a.entry.Provider), l.Provider) == registry.LocalProvider
	if len(a.entry.Allow) > 0 && !a.local {
		l.errorf(a.At.In("allow"), "allow is for the provider local; on a machine of its own an agent has the shell and the files already, so remove it")
		return
	}
	for i, what := range a.entry.Allow {
		if !slices.Contains(registry.Allowances, lower(what)) {
			l.errorf(a.At.In("allow", i), "%q cannot be allowed; %s", what, problem.Suggest(what, registry.Allowances))
		}
		a.Allow = append(a.Allow, lower(what))
	}
	a.Allow = sortedSet(a.Allow)
}

func (l *loading) settleCodingAgent(a *Agent, secrets *secretSet) {
	for _, tool := range registry.CodingAgents {
		l.own(Login{Login: tool.Logins[0]}.KeyVariable())
	}
	named := first(setting{a.entry.CodingAgent, a.At.In("codingAgent")}, setting{a.Identity.CodingAgent, a.Identity.At.In("codingAgent")})
	name := cmp.Or(lower(named.value), registry.DefaultCodingAgent)
	tool, known := registry.CodingAgents[name]
	if !known && name != registry.NoCodingAgent {
		choices := append(registry.CodingAgents.Names(), registry.NoCodingAgent)
		if meant, slip := problem.Nearest(name, choices); slip {
			l.errorf(named.at, "unknown coding agent %q; did you mean %q?", name, meant)
		} else {
			l.warnf(named.at, "unknown coding agent %q, so none is installed; %s", name, problem.Suggest(name, choices))
		}
	}
	if !known || !a.HasShell() {
		return
	}
	a.CodingAgent = name
	for _, model := range []string{a.Model, a.BackupModel} {
		provider, id, _ := strings.Cut(model, "/")
		if i := slices.IndexFunc(tool.Logins, func(login registry.Login) bool { return login.Provider == provider }); i >= 0 && model != "" {
			a.Login = &Login{tool.Logins[i], id}
			return
		}
	}
	// A default is no reason to hand a host one more key.
	if named.value != "" {
		a.Login = &Login{Login: tool.Logins[0]}
		secrets.add(secrets.find(registry.Secret{EnvVar: a.Login.KeyVariable()}, named.at), false)
	}
}

func (l *loading) settleDeps(a *Agent) {
	deps, list := a.Identity.Deps, a.Identity.At.In("deps")
	if a.entry.Deps != nil {
		deps, list = a.entry.Deps, a.At.In("deps")
	}
	for i, written := range deps {
		at := list.In(i)
		name, version, versioned := strings.Cut(lower(written), "@")
		dep, known := registry.Deps[name]
		switch {
		case !known:
			l.errorf(at, "unknown dep %q; %s", name, problem.Suggest(name, registry.Deps.Names()))
			continue
		case dep.Archive != nil:
			l.settleVersion(a, name, cmp.Or(strings.TrimPrefix(version, "v"), dep.Archive.Version), at)
		case versioned:
			l.errorf(at, "%s takes no version; write only its name", name)
		}
		if dep.Secret.EnvVar != "" {
			a.Deps = append(a.Deps, name)
		}
	}
	a.Deps = sortedSet(a.Deps)
}

func (l *loading) settleVersion(a *Agent, name, written string, at yamlfile.Place) {
	archive := registry.Deps[name].Archive
	number, build, _ := strings.Cut(written, "+")
	v := Version{number, cmp.Or(build, archive.Builds[number]), at}
	switch earlier, twice := a.Versions[name]; {
	case !toolVersionShape.MatchString(number) || build != "" && archive.Builds == nil:
		l.errorf(at, "%s needs one exact version, such as %[1]s@%s", name, archive.Version)
	case archive.Builds != nil && !buildShape.MatchString(v.Build):
		l.errorf(at, "clawup knows %s %s; for another, add the date of its release at %s, as in %[1]s@%[4]s+%[5]s",
			name, strings.Join(archive.Builds.Names(), " and "), strings.TrimSuffix(archive.Site, "/download"), archive.Version, archive.Builds[archive.Version])
	case twice && earlier.Number != v.Number:
		l.errorf(at, "%s is listed with two versions; keep one of them", name)
	}
	if a.Versions == nil {
		a.Versions = map[string]Version{}
	}
	a.Versions[name] = v
}
