package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/yamlfile"
)

// Vars returns the template variables that all agents share.
func (f *Fleet) Vars() map[string]string {
	vars := map[string]string{
		"OWNER_NAME":    cmp.Or(f.OwnerName, "Boss"),
		"TIMEZONE":      cmp.Or(f.Timezone, "PST (America/Los_Angeles)"),
		"WORKING_HOURS": cmp.Or(f.WorkingHours, "9am-6pm"),
		"USER_NOTES":    cmp.Or(f.UserNotes, "No additional notes provided yet."),
	}
	for name, value := range f.TemplateVars {
		vars[name] = cmp.Or(value, vars[name])
	}
	return vars
}

// checkOwner warns of a field that a template variable hides. The original tool writes both, so an edit can miss one.
func (l *loading) checkOwner() {
	for key, value := range map[string]string{"ownerName": l.OwnerName, "timezone": l.Timezone, "workingHours": l.WorkingHours, "userNotes": l.UserNotes} {
		if hiding := l.TemplateVars[Variable(key)]; value != "" && hiding != "" && strings.TrimSpace(hiding) != strings.TrimSpace(value) {
			l.warnf(l.At.In(key), "%s has no effect, since templateVars gives %s another value; remove that one", key, Variable(key))
		}
	}
}

func (l *loading) settleVariables(a *Agent) {
	id := a.Identity
	a.Vars = l.Vars()
	a.Vars["AGENT_NAME"], a.Vars["AGENT_ROLE"], a.Vars["AGENT_EMOJI"] = a.DisplayName, a.Role, strings.Trim(id.Emoji, ":")
	a.Env = maps.Clone(a.entry.EnvVars)
	maps.DeleteFunc(a.Env, func(_, value string) bool { _, isSecret := reference(value); return isSecret })
	maps.Copy(a.Vars, a.Env)
	for name := range a.entry.EnvVars {
		if !secret.ValidName(name) {
			l.errorf(a.At.In("envVars", name), "%q cannot name an environment variable; use letters, digits and underscores", name)
		}
		l.checkVariable(name, a.At.In("envVars", name))
	}

	for i, name := range id.TemplateVars {
		if strings.TrimSpace(a.Vars[name]) == "" {
			l.errorf(id.At.In("templateVars", i), "the variable %s has no value; set it under templateVars in %s%s", name, ManifestName, similarVariable(name, a.Vars))
		}
	}
	for _, f := range id.Files {
		var seen []string
		for _, p := range f.Placeholders {
			if _, ok := a.Vars[p.Name]; ok || len(seen) == maxUndeclared || slices.Contains(seen, p.Name) || slices.Contains(id.TemplateVars, p.Name) {
				continue
			}
			seen = append(seen, p.Name)
			if l.undeclared[placeholderIn{f.Origin, p.Name}] {
				continue
			}
			l.undeclared[placeholderIn{f.Origin, p.Name}] = true
			l.problems.Warnf(problem.At(f.Origin, f.Data, p.Offset), "{{%s}} is not declared and stays as written; to fill it in, set it under templateVars in %s%s",
				p.Name, ManifestName, similarVariable(p.Name, a.Vars))
		}
	}
}

type placeholderIn struct{ file, name string }

// A file with more undeclared names than this is a template for some other program.
const maxUndeclared = 20

func similarVariable(name string, vars map[string]string) string {
	if meant, ok := problem.Nearest(name, registry.Table[string](vars).Names()); ok && meant != name {
		return fmt.Sprintf(", or did you mean %s?", meant)
	}
	return ""
}

// The host sets these itself, and another value would take the gateway away from its state or its config.
var reservedVariables = []string{
	"HOME", "PATH", "USER", "OPENCLAW_HOME", "OPENCLAW_PROFILE", "OPENCLAW_STATE_DIR", "OPENCLAW_CONFIG_PATH", "OPENCLAW_CONFIG_READONLY",
	"OPENCLAW_SUPERVISOR_MODE", "OPENCLAW_GATEWAY_PORT", "OPENCLAW_GATEWAY_TOKEN",
}

func (l *loading) checkVariable(name string, at yamlfile.Place) {
	if slices.Contains(reservedVariables, name) {
		l.errorf(at, "clawup sets %s on the host itself; choose another name", name)
	}
}
