package original

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/secret"
)

// These are narrower than what a plan masks, since the user has to store each match by hand.
var (
	secretKey       = regexp.MustCompile(`(?i)token|secret|passw|passphrase|credential|cookie|dsn|authorization|(auth|keys?|pass|pwd)$`)
	secretNumberKey = regexp.MustCompile(`(?i)secret|passw`)
	longWord        = regexp.MustCompile(`[A-Za-z0-9]{20,}`)
)

func namesSecret(key string, value *yaml.Node) bool {
	if value.Tag == "!!int" {
		return secretNumberKey.MatchString(key)
	}
	return secretKey.MatchString(key)
}

func looksSecret(text string) bool {
	random := func(word string) bool { return strings.ContainsAny(word, "0123456789") }
	return secret.Redactor{}.Redact(text) != text || slices.ContainsFunc(longWord.FindAllString(text, -1), random)
}

// variable names a secret as both tools do: the role, if any, and then the key.
func variable(role, key string) string {
	return strings.Trim(fleet.Variable(strings.ToUpper(role))+"_"+fleet.Variable(key), "_")
}

// hider puts references in the place of one file's secrets, and says where each value is.
type hider struct {
	file     string
	problems *problem.List
}

func (h hider) hide(n *yaml.Node, name string, isSecret bool) {
	switch n.Kind {
	case yaml.AliasNode:
		h.hide(n.Alias, name, isSecret)
	case yaml.MappingNode:
		for key, value := range pairs(n) {
			h.hide(value, name+"_"+fleet.Variable(key.Value), isSecret || namesSecret(key.Value, value))
		}
	case yaml.SequenceNode:
		for i, item := range n.Content {
			h.hide(item, fmt.Sprint(name, "_", i+1), isSecret)
		}
	default:
		if n.Tag == "!!bool" || n.Tag == "!!null" || n.Value == "" || strings.HasPrefix(n.Value, "${env:") || !isSecret && !looksSecret(n.Value) {
			return
		}
		h.problems.Warnf(problem.Position{File: h.file, Line: n.Line, Column: n.Column},
			"this looks like a secret, so %s only refers to it; store it with `clawup secrets set %s`", fleet.ManifestName, name)
		n.Tag, n.Style, n.Value = "!!str", 0, "${env:"+name+"}"
	}
}

// hideInPlugin gives a secret that the plugin declares its usual name, under which the user's .env may have it already.
func hideInPlugin(config *yaml.Node, name string, plugin registry.Plugin, role, file string, problems *problem.List) {
	if config.Kind == yaml.AliasNode {
		config = config.Alias
	}
	h := hider{file, problems}
	for key, value := range pairs(config) {
		switch declared, ok := plugin.Secrets[key.Value]; {
		case !ok:
			h.hide(value, variable(role, name+"_"+key.Value), namesSecret(key.Value, value))
		case declared.Scope == registry.ScopeAgent:
			h.hide(value, variable(role, declared.EnvVar), declared.IsSecret || namesSecret(key.Value, value))
		default:
			h.hide(value, declared.EnvVar, declared.IsSecret || namesSecret(key.Value, value))
		}
	}
}
