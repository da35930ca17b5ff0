package original

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/yamlfile"
)

// upgrading is one run of Upgrade.
type upgrading struct {
	file, dir string
	problems  problem.List
}

// Upgrade rewrites an older manifest in today's form, for the absolute folder dir. It returns nil with an error.
// What needs no change is passed on as it is, for the loader to judge.
func Upgrade(old File, dir string) ([]byte, problem.List) {
	u := &upgrading{file: old.Name, dir: dir}
	if yamlfile.Parse(old.Name, old.Data, &u.problems) == nil {
		return nil, u.problems
	}
	text, _ := yamlfile.Text(old.Name, old.Data, &u.problems)
	doc := parse(text)
	top := doc.Content[0]
	agents := get(top, "agents")
	if get(top, "stackName") == nil || agents == nil || agents.Kind != yaml.SequenceNode {
		u.problems.Errorf(problem.Start(old.Name), "this is not a manifest of the original, which has a stackName and a list of agents; name another file")
		return nil, u.problems
	}
	if top.Style == yaml.FlowStyle {
		unquote(top)
	}
	agents.Style = 0
	u.settings(top)
	for _, agent := range agents.Content {
		if agent.Kind == yaml.MappingNode {
			u.agent(agent)
		}
	}
	return []byte(encode(doc)), u.problems.Sorted()
}

// Stack is the stackName of a manifest of any age, in lower case, or empty.
func Stack(manifest File) string {
	text, _ := yamlfile.Text(manifest.Name, manifest.Data, new(problem.List))
	return strings.ToLower(value(parse(text).Content[0], "stackName"))
}

func (u *upgrading) at(n *yaml.Node) problem.Position {
	return problem.Position{File: u.file, Line: n.Line, Column: n.Column}
}

func (u *upgrading) settings(top *yaml.Node) {
	dropNulls(top)
	if get(top, "provider") == nil {
		insert(top, "provider", scalar("aws"), "region")
	}
	if provider := get(top, "provider"); provider.Value == registry.LocalProvider {
		u.problems.Warnf(u.at(provider), "local meant Docker, and now means this computer with the agent's shell off; see docs/migrating.md")
	} else if get(top, "network") == nil {
		// The original's servers had no open port, and these files have no Tailscale secret that would say so.
		insert(top, "network", scalar(fleet.NetworkTailscale), "ownerName")
	}
	for _, key := range []string{"linearTeam", "githubRepo"} {
		if written := take(top, key); written != nil && written.Value != "" {
			if get(top, "templateVars") == nil {
				insert(top, "templateVars", &yaml.Node{Kind: yaml.MappingNode}, "agents")
			}
			if vars := get(top, "templateVars"); vars.Kind == yaml.MappingNode && get(vars, fleet.Variable(key)) == nil {
				insert(vars, fleet.Variable(key), written, "")
			}
		}
	}
	if list := take(top, "codingClis"); list != nil && slices.ContainsFunc(list.Content, func(n *yaml.Node) bool { return n.Value != registry.DefaultCodingAgent }) {
		u.problems.Warnf(u.at(list), "codingClis is left out: an agent has one coding agent, %s unless its entry sets codingAgent", registry.DefaultCodingAgent)
	}
	u.hide(get(top, "secrets"), "", true)
}

func (u *upgrading) agent(agent *yaml.Node) {
	dropNulls(agent)
	agent.Style = 0 // so that lines can be added to it
	if preset := get(agent, "preset"); preset != nil {
		u.problems.Warnf(u.at(preset), "clawup's presets are not the original's files and bring no plugin or dep; list those under plugins and deps, or name an identity")
	}
	if get(agent, "preset") != nil || get(agent, "identity") != nil {
		// The original used these only for an agent with neither.
		take(agent, "soulContent")
		take(agent, "identityContent")
	}
	if source := get(agent, "identity"); source != nil && filepath.IsAbs(source.Value) {
		if inside, err := filepath.Rel(u.dir, source.Value); err == nil && filepath.IsLocal(inside) {
			source.Value = "./" + filepath.ToSlash(inside)
		}
	}
	role := cmp.Or(value(agent, "role"), value(agent, "name"))
	plugins := get(agent, "plugins")
	if plugins != nil && plugins.Kind == yaml.SequenceNode {
		var selection []*yaml.Node
		for _, name := range plugins.Content {
			selection = append(selection, name, &yaml.Node{Kind: yaml.MappingNode})
		}
		plugins.Kind, plugins.Tag, plugins.Style, plugins.Content = yaml.MappingNode, "", 0, selection
	}
	for name, config := range pairs(plugins) {
		hideInPlugin(config, name.Value, registry.Plugins[name.Value], role, u.file, &u.problems)
	}
	u.hide(get(agent, "envVars"), role, false)
	u.hide(get(agent, "secrets"), role, true)
}

// hide takes the secrets out of a map of variables: the file was private, and clawup.yaml is committed.
func (u *upgrading) hide(variables *yaml.Node, role string, all bool) {
	for key, written := range pairs(variables) {
		hider{u.file, &u.problems}.hide(written, variable(role, key.Value), all || namesSecret(key.Value, written))
	}
}

func dropNulls(n *yaml.Node) {
	for key, written := range maps.Collect(pairs(n)) {
		if written.Tag == "!!null" {
			take(n, key.Value)
		}
	}
}
