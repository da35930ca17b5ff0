package fleet

import (
	"maps"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/yamlfile"
)

// What a state does to a queue.
const (
	Add    = "add"
	Remove = "remove"
	Ignore = "ignore"
)

const handlerSuffix = "-queue-handler"

var usualActions = map[string]string{"backlog": Add, "unstarted": Add, "completed": Remove, "cancelled": Remove}

// stateKey evens out the name or type of a state.
func stateKey(written string) string {
	if key := lower(written); key != "canceled" {
		return key
	}
	return "cancelled"
}

// readRouting takes the rules from the config of the Linear plugin.
func (l *loading) readRouting(a *Agent, config map[string]any, at yamlfile.Place) {
	written, isMap := config["stateActions"].(map[string]any)
	if !isMap && config["stateActions"] != nil {
		l.errorf(at.In("stateActions"), "this must map states to actions, such as {backlog: add, started: remove}")
	}
	rules := map[string]string{}
	for state, action := range written {
		rules[state], _ = action.(string)
	}
	a.Queue.StateActions = l.stateActions(rules, at.In("stateActions"))

	teams, isList := config["teamIds"].([]any)
	if !isList && config["teamIds"] != nil {
		l.errorf(at.In("teamIds"), "this must be a list of teams' keys or ids, such as [ENG]")
	}
	for i, item := range teams {
		if team, _ := item.(string); lower(team) == "" {
			l.errorf(at.In("teamIds", i), "this must be a team's key or id, such as ENG")
		} else {
			a.Queue.Teams = append(a.Queue.Teams, strings.TrimSpace(team))
		}
	}
	for key := range config {
		if meant, ok := problem.Nearest(key, []string{"stateActions", "teamIds"}); ok && meant != key {
			l.errorf(at.In(key), "unknown key %q; did you mean %q?", key, meant)
		}
	}
}

func (l *loading) stateActions(written map[string]string, at yamlfile.Place) map[string]string {
	rules, actions := map[string]string{}, []string{Add, Remove, Ignore}
	for _, state := range slices.Sorted(maps.Keys(written)) {
		key, action := stateKey(state), lower(written[state])
		switch {
		case !slices.Contains(actions, action):
			l.errorf(at.In(state), "unknown action %q; %s", written[state], problem.Suggest(action, actions))
		case rules[key] != "" && rules[key] != action:
			l.errorf(at.In(state), "the state %s has two rules; keep one", key)
		default:
			rules[key] = action
		}
		// A board may call a state anything, so this is no error.
		if i := slices.IndexFunc(stateTypes, func(t string) bool { return problem.OneSlip(key, t) }); i >= 0 && !slices.Contains(stateTypes, key) {
			l.warnf(at.In(state), "this rule holds only for a state named %q; did you mean the type %s?", state, stateTypes[i])
		}
	}
	return rules
}

// settleQueue lays the entry's rules over the identity's, state by state. The plugins must have been settled.
func (l *loading) settleQueue(a *Agent) {
	q, id := &a.Queue, a.Identity
	layers := []map[string]string{q.StateActions, l.stateActions(id.StateActions, id.At.In("stateActions"))}
	if len(a.entry.Plugins[registry.LinearPlugin]) > 0 {
		slices.Reverse(layers) // the plugin's config is the entry's, not the identity's
	}
	q.StateActions = maps.Clone(usualActions)
	for _, rules := range append(layers, l.stateActions(a.entry.StateActions, a.At.In("stateActions"))) {
		maps.Copy(q.StateActions, rules)
	}
	for _, skill := range id.Bundled {
		if name := lower(skill.Name); strings.HasSuffix(name, handlerSuffix) && (q.Skill == "" || name == lower(a.Role)+handlerSuffix) {
			q.Skill = skill.Name
		}
	}
	q.Builds = lower(a.Role) == "eng" && len(l.Work.Repos) > 0
}
