// Package onboard gathers a fleet's secrets with its operator: it runs the resolve and onboard hooks, and asks for the rest.
package onboard

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/secret"
)

// Operator is the person who onboards. Text for them may come from anybody's identity.
type Operator interface {
	Tell(text string)
	// Approve asks whether the script that was just shown may run.
	Approve(ctx context.Context) (bool, error)
	// Ask reads a value without showing it. It returns "" if they give none.
	Ask(ctx context.Context, prompt string) (string, error)
}

// Store holds the fleet's secrets.
type Store interface {
	// Has reports whether a deploy from here would find the secret.
	Has(name string) bool
	// Get returns a value of secrets.yaml, or "" if it has none or the key is not at hand.
	Get(name string) (string, error)
	Set(name, value string) error
}

// Shell runs a script with these variables and no other of note. It returns the output even if the script fails.
type Shell func(ctx context.Context, script string, env map[string]string, limit time.Duration) (stdout, stderr string, err error)

// Session is one onboarding.
type Session struct {
	Operator Operator
	Store    Store
	Shell    Shell
	Getenv   func(string) string // the operator's environment, without .env
	Again    bool                // also run the hooks whose secrets have values

	values map[string]string // by name, the secrets that were stored or asked for
	hidden []string
	report Report
}

// Report is what came of a session.
type Report struct {
	Stored   []string // names of secrets
	Declined int      // hooks
	Missing  []string // required secrets that still have no value
}

// Run onboards some agents of a fleet. Each value is stored as soon as it is known, so an error loses none.
func (s *Session) Run(ctx context.Context, f *fleet.Fleet, agents []*fleet.Agent) (Report, error) {
	s.values = map[string]string{}
	err := s.run(ctx, f, agents)
	return s.report, err
}

func (s *Session) run(ctx context.Context, f *fleet.Fleet, agents []*fleet.Agent) error {
	// A plugin's resolve hook works from the plugin's other secrets, so it waits for those that are yet to come.
	var waiting []hook
	for _, h := range resolveHooks(f, agents) {
		if slices.ContainsFunc(h.inputs, func(in input) bool { return !in.optional && !s.has(in.secret) }) {
			waiting = append(waiting, h)
		} else if err := s.resolve(ctx, h); err != nil {
			return err
		}
	}
	for _, h := range onboardHooks(f, agents) {
		if err := s.onboard(ctx, h); err != nil {
			return err
		}
	}
	needed := required(agents)
	for _, name := range slices.Sorted(maps.Keys(needed)) {
		comes := slices.ContainsFunc(waiting, func(h hook) bool { return h.target.Name == name })
		if comes || s.has(needed[name].secret) {
			continue
		}
		if _, err := s.ask(ctx, needed[name]); err != nil {
			return err
		}
	}
	for _, h := range waiting {
		if err := s.resolve(ctx, h); err != nil {
			return err
		}
	}
	s.report.Missing = slices.DeleteFunc(slices.Sorted(maps.Keys(needed)), s.Store.Has)
	return nil
}

// required lists, by name, the secrets without which the agents cannot be deployed.
func required(agents []*fleet.Agent) map[string]input {
	needed := map[string]input{}
	for _, a := range agents {
		for _, need := range a.Secrets {
			if need.Name != "" && !need.Optional && needed[need.Name].instructions == "" {
				needed[need.Name] = secretInput(a, need)
			}
		}
	}
	return needed
}

func (s *Session) has(need fleet.Secret) bool { return need.Name == "" || s.Store.Has(need.Name) }

func (s *Session) store(name, value string) error {
	s.values[name], s.hidden = value, append(s.hidden, value)
	did := "Stored "
	if s.Store.Has(name) {
		did = "Replaced "
	}
	if err := s.Store.Set(name, value); err != nil {
		return err
	}
	if !slices.Contains(s.report.Stored, name) {
		s.report.Stored = append(s.report.Stored, name)
	}
	s.Operator.Tell(did + name + ".")
	return nil
}

// ask gets a value from the operator, and stores it if it is a secret that the fleet lacks.
func (s *Session) ask(ctx context.Context, in input) (string, error) {
	value, err := s.Operator.Ask(ctx, strings.TrimSpace(in.instructions+"\n"+in.prompt))
	if err != nil || value == "" {
		return "", err
	}
	if warning := CheckPrefix(in.variable, in.prefixes, value); warning != "" {
		s.Operator.Tell(warning)
	}
	if !s.has(in.secret) {
		return value, s.store(in.secret.Name, value)
	}
	if in.secret.Name != "" {
		s.values[in.secret.Name] = value
	}
	return value, nil
}

// CheckPrefix returns a warning if a value does not start as its validator says. Services change their prefixes, so it is no error.
func CheckPrefix(name string, prefixes []string, value string) string {
	if len(prefixes) == 0 || slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(value, prefix) }) {
		return ""
	}
	return fmt.Sprintf(`warning: %s usually starts with "%s", and this value does not; check that it is the right one`, name, strings.Join(prefixes, `" or "`))
}

// show passes on a script's output, without the secrets that the session has seen.
func (s *Session) show(output string) {
	if output = strings.TrimSpace(output); output != "" {
		s.Operator.Tell(secret.NewRedactor(s.hidden...).Redact(output))
	}
}
