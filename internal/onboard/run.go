package onboard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/secret"
)

const (
	resolveLimit = 30 * time.Second
	onboardLimit = 120 * time.Second
)

func (s *Session) resolve(ctx context.Context, h hook) error {
	if s.has(h.target) && !s.Again {
		return nil
	}
	env, err := s.prepare(ctx, h, "Its output is stored as "+h.target.Name+".")
	if env == nil {
		return err
	}
	stdout, stderr, err := s.Shell(ctx, h.script, env, resolveLimit)
	value := strings.TrimSpace(stdout)
	s.hidden = append(s.hidden, value)
	s.show(stderr)
	if err == nil && value == "" {
		err = errors.New("it printed no value")
	}
	switch {
	case err == nil:
		return s.store(h.target.Name, value)
	case h.ofPlugin || ctx.Err() != nil:
		return fmt.Errorf("running %s: %w", h.title, err)
	}
	s.Operator.Tell(fmt.Sprintf("warning: %s failed: %v", h.title, err))
	return nil
}

func (s *Session) onboard(ctx context.Context, h hook) error {
	needed := slices.DeleteFunc(slices.Clone(h.yields), func(need fleet.Secret) bool { return need.Optional })
	if h.runOnce && !s.Again && len(needed) > 0 && !slices.ContainsFunc(needed, func(need fleet.Secret) bool { return !s.has(need) }) {
		s.Operator.Tell("Skipped " + h.title + ": it runs once, and its secrets have values.")
		return nil
	}
	env, err := s.prepare(ctx, h, h.description)
	if env == nil {
		return err
	}
	stdout, stderr, failure := s.Shell(ctx, h.script, env, onboardLimit)
	var shown strings.Builder
	var found [][2]string
	for line := range strings.Lines(stdout) {
		name, value, isPair := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
		if need := h.yield(name); isPair && need.Name != "" && unquoted(value) != "" {
			found, s.hidden = append(found, [2]string{need.Name, unquoted(value)}), append(s.hidden, unquoted(value))
		} else {
			shown.WriteString(line)
		}
	}
	s.show(shown.String())
	s.show(stderr)
	// A service shows a new token once, so it is kept even from a script that then fails. Only success replaces a value.
	for _, pair := range found {
		if failure == nil || !s.Store.Has(pair[0]) {
			if err := s.store(pair[0], pair[1]); err != nil {
				return err
			}
		}
	}
	if failure != nil {
		return fmt.Errorf("running %s: %w", h.title, failure)
	}
	return nil
}

func unquoted(value string) string {
	if last := len(value) - 1; last > 0 && value[0] == value[last] && (value[0] == '"' || value[0] == '\'') {
		return value[1:last]
	}
	return value
}

// prepare shows a hook and, if the operator approves, returns its variables. They are nil if it is not to run.
func (s *Session) prepare(ctx context.Context, h hook, purpose string) (map[string]string, error) {
	env, gets := map[string]string{}, []string{}
	for _, in := range h.inputs {
		if !secret.ValidName(in.variable) {
			return nil, fmt.Errorf("%s has the input %q; an envVar is letters, digits and underscores", h.title, in.variable)
		}
		value, origin, err := s.find(in)
		switch {
		case err != nil:
			return nil, err
		case value != "":
			env[in.variable], gets = value, append(gets, in.variable+" ("+origin+")")
		case !in.optional:
			gets = append(gets, in.variable+" (to be asked for)")
		}
	}
	// The bar keeps a script's lines from passing for clawup's own.
	s.Operator.Tell(fmt.Sprintf("\nThis is %s.\n%s\nIt runs on this computer with your rights, and gets %s.\n\n  | %s\n",
		markdown.Line(h.title), markdown.Line(purpose), cmp.Or(strings.Join(gets, ", "), "no input"),
		strings.ReplaceAll(strings.TrimRight(h.script, "\n"), "\n", "\n  | ")))
	if approved, err := s.Operator.Approve(ctx); err != nil {
		return nil, err
	} else if !approved {
		s.report.Declined++
		return nil, nil
	}
	for _, in := range h.inputs {
		if env[in.variable] == "" && !in.optional {
			value, err := s.ask(ctx, in)
			if err != nil {
				return nil, err
			} else if value == "" {
				return nil, fmt.Errorf("%s needs %s; type it when asked%s", h.title, in.variable, orSet(in))
			}
			env[in.variable] = value
		}
		s.hidden = append(s.hidden, env[in.variable])
	}
	return env, nil
}

// usable lists the variables of the operator that an input may come from.
func (in input) usable() []string {
	return slices.DeleteFunc(slices.Clone(in.environment), fleet.ControllersOwn)
}

func orSet(in input) string {
	if names := in.usable(); len(names) > 0 {
		return ", or set " + strings.Join(names, " or ") + " in the environment"
	}
	return ""
}

// find looks an input up, and says where it is from. As in a deploy, secrets.yaml beats the environment.
func (s *Session) find(in input) (value, origin string, err error) {
	switch name := in.secret.Name; {
	case in.secret.Literal != "":
		return in.secret.Literal, "from the fleet's files", nil
	case s.values[name] != "":
		return s.values[name], "the secret " + name, nil
	case name != "":
		if value, err = s.Store.Get(name); value != "" || err != nil {
			return value, "the secret " + name, err
		}
	}
	for _, name := range in.usable() {
		if value = s.Getenv(name); value != "" {
			return value, "your variable " + name, nil
		}
	}
	return "", "", nil
}
